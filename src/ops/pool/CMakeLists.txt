add_builtin_op(
  SCHEDULES reduction
  TYPES f32 u8
  VARIANT channels ON cpu
  VARIANT channels ON gpu TYPES f32
  VARIANT dense_channels ON fma PARAMS dense=true)
