add_builtin_op(
  SCHEDULES sharpen
  TYPES u8 u16 f32
  VARIANT rows ON cpu
  VARIANT rows ON gpu TUNE lanes=8,16 rows=1,8
  VARIANT wide_rows ON cuda TYPES u8 PARAMS lanes=16 rows=8 TUNE rows=2,4,16
  VARIANT strided ON gpu PARAMS lanes=1)
