add_builtin_op(
  GENERATORS check_indices
  SCHEDULES reduction
  TYPES f32 u8
  VARIANT channels ON cpu
  VARIANT channels ON gpu TYPES f32
  VARIANT check ON gpu TYPES f32 GENERATOR check_indices)
