add_builtin_op(
  GENERATORS preprocess_bar preprocess_pairs preprocess_rows
  SCHEDULES preprocess
  TYPES u8_f32 u8_f16 u8
  VARIANT pairs ON cpu GENERATOR preprocess_pairs
  VARIANT yuv_pairs ON cpu GENERATOR preprocess_pairs PARAMS is_yuv=true
  VARIANT turned_pairs ON cpu GENERATOR preprocess_pairs PARAMS is_turned=true
  VARIANT turned_yuv_pairs ON cpu GENERATOR preprocess_pairs PARAMS is_yuv=true is_turned=true
  VARIANT rows ON cpu GENERATOR preprocess_rows
  VARIANT yuv_rows ON cpu GENERATOR preprocess_rows PARAMS is_yuv=true
  VARIANT bar ON cpu GENERATOR preprocess_bar
  VARIANT pixels ON cpu gpu)
