add_builtin_op(
  GENERATORS quantized_depthwise quantized_pack
  SCHEDULES dots panel quantized
  TYPES u8 u8_f32
  VARIANT dots ON cpu dot
  VARIANT tiles ON tiles
  VARIANT depthwise ON cpu GENERATOR quantized_depthwise
  VARIANT depthwise_words ON dot TYPES u8 GENERATOR quantized_depthwise PARAMS in_words=true
  VARIANT pack ON cpu TYPES u8 GENERATOR quantized_pack)
