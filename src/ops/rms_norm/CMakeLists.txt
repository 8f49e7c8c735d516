add_builtin_op(
  SCHEDULES reduction
  TYPES f32 f16 bf16 f16_f32 bf16_f32
  VARIANT rows ON cpu gpu TYPES f32
  VARIANT rows ON gpu TYPES f16
  VARIANT rows ON cuda TYPES bf16 f16_f32 bf16_f32)
