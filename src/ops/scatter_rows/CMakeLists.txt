add_builtin_op(
  GENERATORS check_indices
  SCHEDULES reduction
  TYPES f32 f32_f16 u16
  VARIANT rows ON cpu gpu
  VARIANT check ON gpu TYPES f32 GENERATOR check_indices)
