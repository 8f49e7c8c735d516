add_builtin_op(
  GENERATORS check_indices
  SCHEDULES attention panel reduction
  TYPES f32
  VARIANT rows ON cpu gpu
  VARIANT split ON fma PARAMS split=true
  VARIANT row ON gpu PARAMS rows=1
  VARIANT check ON gpu GENERATOR check_indices)
