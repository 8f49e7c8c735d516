add_builtin_op(
  TYPES u8 u8_f32 u16
  VARIANT rows ON cpu gpu
  VARIANT rows ON vbmi TYPES u8
  VARIANT strided ON gpu PARAMS wide=false
  VARIANT any_rank ON cpu gpu PARAMS rank=8 wide=false)
