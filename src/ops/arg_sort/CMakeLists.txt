add_builtin_op(
  SCHEDULES merge
  TYPES i32
  VARIANT merge ON cpu gpu
  VARIANT records ON cpu gpu GENERATOR arg_sort_records
  VARIANT first ON cpu gpu GENERATOR arg_sort_first)
