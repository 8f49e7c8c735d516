set(variants "")
foreach(encoding IN ITEMS q4_0 q5_0 q8_0 q4_k q5_k q6_k)
  list(APPEND variants
    VARIANT ${encoding}_rows ON fma dot PARAMS encoding=${encoding}
    VARIANT ${encoding}_row ON cpu dot PARAMS encoding=${encoding} one_row=true
    VARIANT ${encoding}_floats ON gpu GENERATOR gguf_floats PARAMS encoding=${encoding})
endforeach()

# The input's form depends on the level, so its kernels are built for the same ones.
add_builtin_op(
  GENERATORS gguf_floats gguf_pack gguf_quantize
  SCHEDULES gguf panel
  TYPES f32
  ${variants}
  VARIANT pack ON cpu gpu GENERATOR gguf_pack
  VARIANT pack_input16 ON cpu dot GENERATOR gguf_quantize PARAMS length=16
  VARIANT pack_input32 ON cpu dot GENERATOR gguf_quantize)
