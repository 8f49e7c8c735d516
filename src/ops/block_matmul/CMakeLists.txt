set(variants "")
foreach(bits IN ITEMS 4 8)
  list(APPEND variants
    VARIANT rows${bits} ON cpu PARAMS bits=${bits}
    VARIANT row${bits} ON fma PARAMS bits=${bits} one_row=true
    VARIANT int8_tiles${bits} ON amx GENERATOR block_dots PARAMS bits=${bits}
    VARIANT int8_rows${bits} ON fma dot GENERATOR block_dots PARAMS bits=${bits}
    VARIANT int8_row${bits} ON fma dot GENERATOR block_dots PARAMS bits=${bits} one_row=true)
endforeach()

add_builtin_op(
  GENERATORS block_dots block_matmul_plain block_pack block_quantize
  SCHEDULES blocks panel
  TYPES f32
  ${variants}
  VARIANT pack ON cpu GENERATOR block_pack
  VARIANT pack_input ON fma GENERATOR block_quantize
  VARIANT plain ON gpu GENERATOR block_matmul_plain)
