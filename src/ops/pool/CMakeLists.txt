add_builtin_op(
  SCHEDULES reduction
  TYPES f32
  VARIANT channels ON cpu gpu
  VARIANT dense_channels ON fma PARAMS dense=true)
