add_builtin_op(
  SCHEDULES sharpen
  TYPES u8 u16
  VARIANT rows ON cpu
  VARIANT rows ON vbmi TYPES u8
  VARIANT rows ON gpu TUNE lanes=8,16 rows=1,8
  VARIANT wide_rows ON cuda TYPES u8 PARAMS lanes=16 one_table=true TUNE rows=8
  VARIANT wide_channels ON cuda TYPES u8 PARAMS lanes=16
  VARIANT strided ON gpu PARAMS lanes=1)
