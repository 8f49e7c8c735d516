add_builtin_op(
  GENERATORS group_norm_in_parts
  SCHEDULES norm
  TYPES f32 f16 bf16
  VARIANT groups ON cpu gpu TYPES f32
  VARIANT channels_last ON cuda GENERATOR group_norm_in_parts)
