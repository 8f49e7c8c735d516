add_builtin_op(
  TYPES u8 u16 i32
  VARIANT rows ON cpu
  VARIANT strided ON gpu PARAMS wide=false)
