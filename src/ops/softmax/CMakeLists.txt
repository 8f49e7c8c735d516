add_builtin_op(
  TYPES f32
  VARIANT rows ON cpu gpu)
