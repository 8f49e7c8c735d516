add_builtin_op(
  TYPES u8_f32 u16_f32 i32_f32 f32_u8 f32_u16 f32_i32
  VARIANT rows ON cpu
  VARIANT rows ON cuda TYPES u16_f32 f32_u16
  VARIANT strided ON gpu PARAMS wide=false)
