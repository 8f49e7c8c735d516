add_builtin_op(
  GENERATORS preprocess_rows
  SCHEDULES preprocess
  TYPES u8_f32 u8_f16 u8
  VARIANT packed_rows ON cpu GENERATOR preprocess_rows
  VARIANT yuv_rows ON cpu GENERATOR preprocess_rows PARAMS is_yuv=true
  VARIANT pixels ON cpu gpu)
