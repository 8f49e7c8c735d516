add_builtin_op(
  GENERATORS check_indices
  SCHEDULES reduction
  TYPES f32 u8 f16_f32 bf16_f32
  VARIANT channels ON cpu TYPES f32 u8
  VARIANT channels ON gpu TYPES f32 f16_f32
  VARIANT channels ON cuda TYPES bf16_f32
  VARIANT check ON gpu TYPES f32 GENERATOR check_indices)
