add_builtin_op(
  TYPES f32 i32
  VARIANT rows ON cpu
  VARIANT strided ON gpu PARAMS wide=false)
