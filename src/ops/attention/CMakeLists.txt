# Tensor cores. A variant's name ends with the most features that it takes.
set(tiles "")
set(types f16 bf16)
function(add_tiles name features)
  set(tiles ${tiles} VARIANT ${name}${features} ON cuda TYPES ${types} GENERATOR attention_tiles
            PARAMS features=${features} ${ARGN} PARENT_SCOPE)
endfunction()
add_tiles(short_wgmma 64 ak.rate=1450 wgmma=true rows=64 span=128 resident_blocks=2)
add_tiles(wgmma 64 ak.rate=1550 wgmma=true rows=128 span=64 slots=4 resident_blocks=2)
add_tiles(tall_wgmma 64 ak.rate=1700 wgmma=true rows=192 span=128 resident_blocks=1)
add_tiles(wgmma 128 ak.rate=2150 wgmma=true rows=128 span=128 resident_blocks=1)
add_tiles(tall_wgmma 128 ak.rate=2350 wgmma=true rows=192 span=128 resident_blocks=1)
add_tiles(wgmma 256 ak.rate=1900 wgmma=true rows=64 span=64 resident_blocks=1)
add_tiles(mma 64 ak.rate=1150 rows=128 warp_rows=32 span=64 slots=3 resident_blocks=2)
add_tiles(mma 128 ak.rate=1000 rows=64 span=64 resident_blocks=2)
add_tiles(mma 256 ak.rate=800 rows=64 span=32 resident_blocks=2)
add_tiles(sliced_mma 256 ak.rate=250 rows=16 span=32 resident_blocks=2 sliced=true)
foreach(features IN ITEMS 64 128)
  add_tiles(sliced_mma ${features} ak.rate=250 rows=16 span=32 slots=3 resident_blocks=4 sliced=true)
endforeach()
set(types f16)  # Turing's rates are low enough for later GPUs never to choose these.
add_tiles(turing_mma 64 ak.rate=200 ak.turing=true rows=64 span=64 resident_blocks=1)
add_tiles(turing_mma 128 ak.rate=180 ak.turing=true rows=64 span=32 resident_blocks=1)
add_tiles(turing_mma 256 ak.rate=100 ak.turing=true rows=32 span=16 resident_blocks=1)
add_tiles(sliced_turing_mma 128 ak.rate=45 ak.turing=true rows=16 span=32 resident_blocks=4 sliced=true)

add_builtin_op(
  GENERATORS attention_tiles check_indices mask_bounds
  SCHEDULES attention panel reduction
  TYPES f32 f16 bf16
  VARIANT rows ON cpu gpu TYPES f32
  VARIANT split ON fma TYPES f32 PARAMS split=true
  VARIANT row ON gpu TYPES f32 PARAMS rows=1
  VARIANT check ON gpu TYPES f32 GENERATOR check_indices
  VARIANT mask_bounds ON cuda TYPES f16 GENERATOR mask_bounds
  ${tiles})
