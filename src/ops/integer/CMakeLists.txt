add_builtin_op(
  TYPES i32 i32_u8
  VARIANT rows ON cpu
  VARIANT strided ON gpu PARAMS wide=false)
