add_builtin_op(
  SCHEDULES interpreter
  TYPES f32 f32_u8
  VARIANT rows ON cpu gpu)
