add_builtin_op(
  GENERATORS sums_of_columns
  SCHEDULES reduction
  TYPES f32 f16 bf16
  VARIANT along ON cpu gpu TYPES f32
  VARIANT across ON cpu gpu TYPES f32 PARAMS across=true
  VARIANT along ON gpu TYPES f16
  VARIANT along ON cuda TYPES bf16
  VARIANT columns ON cuda GENERATOR sums_of_columns)
