add_builtin_op(
  SCHEDULES reduction
  TYPES f32
  VARIANT along ON cpu gpu
  VARIANT across ON cpu gpu PARAMS across=true)
