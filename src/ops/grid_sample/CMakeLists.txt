add_builtin_op(
  SCHEDULES reduction
  TYPES f32
  VARIANT channels ON cpu gpu
  VARIANT taps ON cpu gpu GENERATOR grid_taps)
