#include "src/ops/quantized_matmul/tiles.h"

#include "src/ops/shared/bytes.h"

namespace autokernel::ops {

View ByteRows::rows(int64_t uses) const {
  View view(place);
  view.offset = start;
  return view.dimension(width(), 1)
      .dimension(count, width())
      .dimension(uses, batches > 1 ? width() * count : 0);
}

View ByteRows::sums(int64_t uses) const {
  View view(place);
  view.offset = (start + width() * count * batches) / 4;
  return view.dimension(count, 1).dimension(uses, batches > 1 ? count : 0);
}

void ByteRows::fill(Planner& planner, const View& source, DLDataType type,
                    DLDataType wanted) const {
  if (start + bytes() > AK_MAX_ELEMENTS)
    fail(AK_TOO_LARGE, "the factors, padded to whole vectors, are past the limit of ",
         AK_MAX_ELEMENTS, " elements");
  Launch launch{"u8"};
  launch.prepares = place == AK_VIEW_TEMPORARY;
  launch.bind("input", source).bind("rows", rows(batches)).bind("sums", sums(batches));
  launch.set("depth", depth)
      .set("flip", flip_of(type) ^ flip_of(wanted))
      .set("sign_bit", flip_of(wanted));
  planner.launch({"rows"}, launch);
}

void launch_byte_tiles(Planner& planner, Launch launch, int64_t depth, const ByteFactor& input,
                       const ByteFactor& weights, const ByteRows* packed) {
  const int64_t rows = input.view.extents[1], batches = input.view.extents[2],
                columns = weights.view.extents[1];
  const bool has_tensor_cores = planner.capability() >= 75 && columns > 1;
  const bool is_signed =
      has_tensor_cores && same_type(input.type, AK_I8) && launch.types == "u8_f32";
  std::vector<std::string> variants{"wgmma_large", "mma_large", "wgmma_small", "mma_small"};
  if (2 * divide_up(rows, 128) * divide_up(columns, 128) * batches < planner.parallelism())
    std::rotate(variants.begin(), variants.end() - 2, variants.end());
  variants.emplace_back("turing_mma_small");
  for (std::string& each : variants) each += is_signed ? "_signed" : "";
  if (!is_signed) variants.emplace_back("small");

  // A factor that changes its type gets a zero point, and a zero point needs the other's sums.
  const DLDataType input_type = is_signed ? AK_I8 : AK_U8;
  const bool input_has_zero = input.has_zero_points || !same_type(input.type, input_type);
  const bool weights_have_zeros = weights.has_zero_points || !same_type(weights.type, AK_I8);
  launch.set("depth", depth)
      .set("has_input_sums", weights_have_zeros)
      .set("has_weight_sums", input_has_zero);
  const ByteRows own_weights =
      packed != nullptr ? *packed
                        : ByteRows{depth, columns, weights.view.extents[2], AK_VIEW_TEMPORARY};
  const ByteRows own_input{depth, rows, batches, AK_VIEW_TEMPORARY,
                           packed != nullptr ? 0 : own_weights.bytes()};
  const auto suits = [&](const ByteFactor& factor, DLDataType type, bool needs_sums) {
    return depth == own_input.width() && factor.view.strides[0] == 1 &&
           same_type(factor.type, type) && !needs_sums;
  };
  bool copies_input = false, copies_weights = packed != nullptr;
  // The kernels may refuse a factor where it lies, for its alignment.
  for (const bool must_copy : {false, true}) {
    if ((must_copy || !suits(weights, AK_I8, input_has_zero)) &&
        !std::exchange(copies_weights, true))
      own_weights.fill(planner, weights.view, weights.type, AK_I8);
    if ((must_copy || !suits(input, input_type, weights_have_zeros)) &&
        !std::exchange(copies_input, true))
      own_input.fill(planner, input.view, input.type, input_type);
    View matrices = copies_weights ? own_weights.rows(batches) : weights.view;
    std::swap(matrices.extents[0], matrices.extents[1]),
        std::swap(matrices.strides[0], matrices.strides[1]);
    matrices.extents[2] = batches;
    const auto no_sums = [&](int64_t count) {
      return View(AK_VIEW_UNUSED).dimension(count, 0).dimension(batches, 0);
    };
    launch.bind("input", copies_input ? own_input.rows(batches) : input.view)
        .bind("input_sums", copies_input ? own_input.sums(batches) : no_sums(rows))
        .bind("weights", matrices)
        .bind("weight_sums", copies_weights ? own_weights.sums(batches) : no_sums(columns));
    for (const std::string& variant : variants) {
      const bool is_last_resort = variant == "small" && has_tensor_cores;
      if ((must_copy || !is_last_resort) && planner.try_launch(variant.c_str(), launch)) return;
    }
  }
  Planner::give_up();
}

}  // namespace autokernel::ops
