set(variants "")
foreach(bits IN ITEMS 4 8)
  list(APPEND variants
    VARIANT rows${bits} ON cpu PARAMS bits=${bits}
    VARIANT row${bits} ON fma PARAMS bits=${bits} one_row=true
    VARIANT int8_rows${bits} ON fma dot PARAMS bits=${bits} int8=true
    VARIANT int8_row${bits} ON fma dot PARAMS bits=${bits} int8=true one_row=true)
endforeach()

add_builtin_op(
  GENERATORS block_matmul_plain block_pack
  SCHEDULES blocks panel
  TYPES f32
  ${variants}
  VARIANT pack ON cpu GENERATOR block_pack
  VARIANT plain ON gpu GENERATOR block_matmul_plain)
