add_builtin_op(
  SCHEDULES reduction
  TYPES f32 u8 f16 bf16
  VARIANT channels ON cpu TYPES f32 u8
  VARIANT channels ON gpu TYPES f32
  VARIANT channels ON gpu TYPES f16
  VARIANT channels ON cuda TYPES bf16
  VARIANT dense_channels ON fma TYPES f32 u8 PARAMS dense=true
  VARIANT dense_channels ON cuda TYPES f32 f16 bf16 PARAMS dense=true)
