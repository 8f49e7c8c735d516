add_builtin_op(
  SCHEDULES attention panel
  TYPES f32
  VARIANT rows ON cpu gpu
  VARIANT row ON gpu PARAMS rows=1)
