add_builtin_op(
  SCHEDULES transpose
  TYPES u8 u16 i32
  VARIANT rows ON cpu
  VARIANT rows ON cuda TYPES u16 i32
  VARIANT transposing ON cpu TYPES i32 PARAMS transposing=true
  VARIANT strided ON gpu PARAMS wide=false)
