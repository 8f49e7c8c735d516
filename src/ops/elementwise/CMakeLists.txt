add_builtin_op(
  GENERATORS accumulator multiply_add
  SCHEDULES interpreter
  TYPES f32 f32_u8 f16 bf16 f16_f32 bf16_f32
  VARIANT rows ON cpu gpu TYPES f32 f32_u8
  VARIANT rows ON gpu TYPES f16
  VARIANT rows ON cuda TYPES bf16
  VARIANT multiply_add ON cuda TYPES f16 bf16 GENERATOR multiply_add
  VARIANT accumulator ON cuda TYPES f32 f16 bf16 f16_f32 bf16_f32 GENERATOR accumulator)
