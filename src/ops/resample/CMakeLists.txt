add_builtin_op(
  GENERATORS check_indices
  SCHEDULES reduction
  TYPES f32
  VARIANT channels ON cpu gpu
  VARIANT check ON gpu GENERATOR check_indices)
