add_builtin_op(
  GENERATORS gguf_pack
  SCHEDULES blocks gguf panel
  TYPES u8
  VARIANT bytes ON cpu
  VARIANT pack ON cpu GENERATOR gguf_pack)
