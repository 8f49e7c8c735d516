add_builtin_op(
  SCHEDULES interpreter
  TYPES f32 f32_u8 f16 bf16
  VARIANT rows ON cpu gpu TYPES f32 f32_u8
  VARIANT rows ON cuda TYPES f16 bf16)
