# The GPU tiles of gemm and conv. Each list is a variant's PARAMS, and then what the tuner may vary.
# Planners read them from the kernels' descriptors. The rate is thousands of multiply-adds a
# microsecond, on one of an H200's multiprocessors.
set(small_tile ak.rate=105 tile_rows=32 tile_columns=32)
set(deep_tile ak.rate=90 tile_rows=32 tile_columns=32 deep=true)
set(huge_tile ak.rate=190 tile_rows=128 tile_columns=128 tile_depth=8 thread_rows=16
    thread_columns=8 TUNE whole_steps=true thread_rows=8)
set(large_tile ak.rate=175 tile_rows=64 tile_columns=128 tile_depth=16 thread_rows=8
    thread_columns=8 TUNE whole_steps=true tile_depth=8)
set(medium_tile ak.rate=145 tile_rows=64 tile_columns=64 tile_depth=16 thread_rows=4
    thread_columns=4 TUNE whole_steps=true tile_depth=32)
set(square_tile ak.rate=152 tile_rows=64 tile_columns=64 tile_depth=16 thread_rows=8 thread_columns=4
    resident_blocks=3)
set(upright_tile ak.rate=160 tile_rows=128 tile_columns=64 tile_depth=16 thread_rows=8 thread_columns=4
    resident_blocks=1)
set(short_tile ak.rate=125 tile_rows=32 tile_columns=128 tile_depth=16 thread_rows=8 thread_columns=4
    resident_blocks=4 sliced=true)
set(thin_tile ak.rate=80 tile_rows=16 tile_columns=128 tile_depth=32 thread_rows=4 thread_columns=4
    sliced=true)
set(mma_large ak.rate=1400 kind=mma tile_rows=128 tile_columns=128 thread_rows=64 thread_columns=64
    slots=3 TUNE thread_columns=32 slots=4)
set(mma_huge ak.rate=1500 kind=mma tile_rows=128 tile_columns=256 thread_rows=64 thread_columns=64
    slots=3 resident_blocks=1 TUNE slots=4)
set(mma_small ak.rate=1050 kind=mma tile_rows=64 tile_columns=64 thread_rows=32 thread_columns=32
    slots=4 TUNE slots=3,6)
set(mma_thin ak.rate=900 kind=mma tile_rows=128 tile_columns=32 thread_rows=32 thread_columns=32
    slots=3 resident_blocks=3)
# Turing has 64 KB of shared memory. Their rates only rank these between mma.sync's and the FMAs'.
set(turing_mma_large ak.rate=700 ak.turing=true kind=mma tile_rows=96 tile_columns=128 thread_rows=48
    thread_columns=32 slots=2 resident_blocks=1)
set(turing_mma_small ak.rate=500 ak.turing=true kind=mma tile_rows=64 tile_columns=64 thread_rows=32
    thread_columns=32 slots=2)
set(wgmma_large ak.rate=2550 kind=wgmma tile_rows=128 tile_columns=128 slots=6 bulk=true resident_blocks=1 TUNE tile_columns=256 slots=4)
set(wgmma_large_by_threads ak.rate=2400 kind=wgmma tile_rows=128 tile_columns=128 slots=3)
set(wgmma_wide ak.rate=2700 kind=wgmma tile_rows=128 tile_columns=192 slots=4 bulk=true resident_blocks=1)
set(wgmma_square ak.rate=2850 kind=wgmma tile_rows=192 tile_columns=192 slots=3 bulk=true resident_blocks=1)
set(wgmma_huge ak.rate=2800 kind=wgmma tile_rows=128 tile_columns=256 slots=3 bulk=true resident_blocks=1)
set(wgmma_medium ak.rate=1650 kind=wgmma tile_rows=64 tile_columns=128 slots=4 TUNE bulk=true
    slots=3,6)
set(wgmma_small ak.rate=1400 kind=wgmma tile_rows=64 tile_columns=64 slots=6 TUNE bulk=true
    slots=4,8)
set(wgmma_sliced ak.rate=1750 kind=wgmma tile_rows=64 tile_columns=128 slots=4 sliced=true TUNE bulk=true
    slots=3,6)

# On tensor cores f32 is TF32, which can be read only along K.
set(tensor_variants)
function(add_tensor_variants layout types)
  foreach(family IN LISTS ARGN)
    list(APPEND tensor_variants
         VARIANT ${family}_${layout} ON cuda TYPES ${types} PARAMS wide=${layout} ${${family}})
  endforeach()
  set(tensor_variants ${tensor_variants} PARENT_SCOPE)
endfunction()
