add_builtin_op(
  SCHEDULES rotary
  TYPES f32 f16 bf16
  VARIANT pairs ON cpu gpu TYPES f32
  VARIANT pairs ON cuda TYPES f16 bf16)
