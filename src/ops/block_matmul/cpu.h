// What block_matmul launches on a CPU.
#pragma once

#include "src/ops/shared/blocks.h"

namespace autokernel::ops {

// Packed weights: all the words, then the scales, then the zero points.
class BlockPanels {
 public:
  explicit BlockPanels(const Blocks& blocks)
      : blocks_(blocks),
        panels_(divide_up(blocks.rows, kWidth)),
        words_(blocks.size * blocks.bits / 32) {}

  uint32_t layout() const { return 0xffff0000U + blocks_.bits; }

  Tensor storage() const {
    const int64_t bytes =
        4 * start_of_zeros() + (blocks_.zero_points ? panels_ * blocks_.count : 1) * kWidth;
    if (bytes > AK_MAX_ELEMENTS)
      fail(AK_TOO_LARGE, "weights, padded to whole panels, is past the limit of ", AK_MAX_ELEMENTS,
           " elements");
    Tensor packed(nullptr, AK_U8, {bytes});
    packed.layout = layout();
    return packed;
  }

  // With no zero points, one vector of them serves all blocks.
  void bind(Launch& launch, int32_t place, bool writes, int64_t first_byte) const {
    View words(place);
    words.offset = first_byte / 4;
    const bool has_zeros = blocks_.zero_points.has_value();
    const auto by_block = [&](int64_t offset, bool varies) {
      View view(place);
      view.offset = offset;
      return view.dimension(kWidth, 1)
          .dimension(varies || !writes ? blocks_.count : 1, varies ? kWidth : 0)
          .dimension(varies || !writes ? panels_ : 1, varies ? kWidth * blocks_.count : 0);
    };
    launch
        .bind("words", words.dimension(kWidth, 1)
                           .dimension(words_, kWidth)
                           .dimension(blocks_.count, kWidth * words_)
                           .dimension(panels_, kWidth * words_ * blocks_.count))
        .bind("steps", by_block(words.offset + panels_ * blocks_.count * words_ * kWidth, true))
        .bind("zeros", by_block(first_byte + 4 * start_of_zeros(), has_zeros));
  }

  void pack(Planner& planner, int32_t place, int64_t first_byte = 0) const {
    Launch launch{
        "f32", {}, {}, planner.threads_for(static_cast<double>(storage().shape[0]), 64e3)};
    blocks_.describe(launch);
    bind(launch, place, true, first_byte);
    launch.prepares = place == AK_VIEW_TEMPORARY;
    planner.launch({"pack"}, launch);
  }

 private:
  static constexpr int64_t kWidth = contract::kPanelWidth;

  int64_t start_of_zeros() const { return panels_ * blocks_.count * (words_ + 1) * kWidth; }

  const Blocks& blocks_;
  int64_t panels_, words_;
};

// Both take a launch that lacks only its tasks.
void launch_in_f32(Planner& planner, Launch launch, const Blocks& blocks, int64_t rows);

// False if this CPU has no kernels for it. `used` bytes of the temporary are taken.
bool launch_in_int8(Planner& planner, Launch launch, const Blocks& blocks, const View& input,
                    int64_t used);

}  // namespace autokernel::ops
