add_builtin_op(
  GENERATORS quantized_pack
  SCHEDULES dots panel quantized
  TYPES u8 u8_f32
  VARIANT dots ON cpu dot
  VARIANT tiles ON tiles
  VARIANT pack ON cpu TYPES u8 GENERATOR quantized_pack)
