add_builtin_op(
  SCHEDULES reduction
  TYPES f32
  VARIANT rows ON cpu gpu)
