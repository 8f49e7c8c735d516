add_builtin_op(
  TYPES f32
  VARIANT rows ON cpu gpu
  VARIANT strided ON gpu PARAMS wide=false)
