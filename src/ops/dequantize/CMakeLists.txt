add_builtin_op(
  TYPES u8_f32 i32_f32
  VARIANT rows ON cpu
  VARIANT strided ON gpu PARAMS wide=false)
