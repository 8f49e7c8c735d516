add_builtin_op(
  GENERATORS check_indices
  SCHEDULES blocks panel reduction
  TYPES f32
  VARIANT rows ON cpu gpu
  VARIANT check ON gpu GENERATOR check_indices PARAMS op=block_gather)
