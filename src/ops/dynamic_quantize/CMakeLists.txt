add_builtin_op(
  GENERATORS range
  SCHEDULES quantized
  TYPES f32_u8
  VARIANT rows ON cpu
  VARIANT rows ON gpu PARAMS wide=false
  VARIANT range ON cpu gpu GENERATOR range)
