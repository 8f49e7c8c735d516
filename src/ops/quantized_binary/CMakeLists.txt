add_builtin_op(
  TYPES u8
  VARIANT rows ON cpu)
