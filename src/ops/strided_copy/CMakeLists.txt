add_builtin_op(
  GENERATORS transposing_copy
  SCHEDULES transpose
  TYPES u8 u16 i32
  VARIANT rows ON cpu
  VARIANT transposing ON cpu TYPES i32 GENERATOR transposing_copy
  VARIANT strided ON gpu PARAMS wide=false)
