add_builtin_op(
  SCHEDULES rotary
  TYPES f32
  VARIANT pairs ON cpu gpu)
