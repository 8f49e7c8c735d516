add_builtin_op(
  TYPES f32 f16 bf16
  VARIANT rows ON cpu gpu TYPES f32
  VARIANT strided ON gpu TYPES f32 PARAMS wide=false
  VARIANT rows ON gpu TYPES f16
  VARIANT rows ON cuda TYPES bf16)
