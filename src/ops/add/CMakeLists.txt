add_builtin_op(
  TYPES f32 f16 bf16 i32 u8
  VARIANT rows ON cpu gpu
  VARIANT strided ON gpu PARAMS wide=false
  VARIANT any_rank ON cpu gpu PARAMS rank=8 wide=false)
