add_builtin_op(
  GENERATORS check_indices
  SCHEDULES reduction
  TYPES u8 u16 i32 f32
  VARIANT rows ON cpu gpu
  VARIANT check ON gpu TYPES i32 GENERATOR check_indices)
