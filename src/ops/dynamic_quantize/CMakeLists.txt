add_builtin_op(
  GENERATORS range
  SCHEDULES quantized
  TYPES f32_u8
  VARIANT rows ON cpu
  VARIANT range ON cpu GENERATOR range)
