add_builtin_op(
  SCHEDULES rotary
  TYPES f32 f16 bf16 f16_f32 bf16_f32
  VARIANT pairs ON cpu gpu TYPES f32
  VARIANT pairs ON gpu TYPES f16
  VARIANT pairs ON cuda TYPES bf16 f16_f32 bf16_f32
  VARIANT dense_pairs ON cuda PARAMS dense=true)
