add_builtin_op(
  TYPES f32_u8
  VARIANT rows ON cpu
  VARIANT strided ON gpu PARAMS wide=false)
