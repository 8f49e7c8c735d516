add_builtin_op(
  TYPES f32 i32
  VARIANT sums ON cpu gpu TYPES f32
  VARIANT products ON cpu gpu TYPES f32 PARAMS multiplies=true
  VARIANT word_sums ON gpu TYPES i32 GENERATOR word_sums
  VARIANT words ON cpu gpu TYPES i32 GENERATOR integer_scan)
