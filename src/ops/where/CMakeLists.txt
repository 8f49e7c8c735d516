add_builtin_op(
  TYPES i32
  VARIANT rows ON cpu
  VARIANT strided ON gpu PARAMS wide=false)
