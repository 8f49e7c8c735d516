add_builtin_op(
  GENERATORS gguf_decode gguf_pack
  SCHEDULES blocks gguf panel
  TYPES u8
  VARIANT bytes ON cpu gpu
  VARIANT numbers ON cpu gpu GENERATOR gguf_decode
  VARIANT pack ON cpu gpu GENERATOR gguf_pack)
