#include "schemas/grid_sample.h"

#include "src/ops/grid_sample/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace schema::grid_sample;

struct GridSample : Declaration {
  static constexpr auto reference = reference::grid_sample;

  static Tensor infer(const ak_op_call& call) {
    const Tensor input = *call.inputs[kInput], grid = *call.inputs[kGrid];
    require_type("input", input, {AK_F32});
    require_type("grid", grid, {AK_F32});
    choice_in(call.attributes[kMode], contract::kInterpolations);
    choice_in(call.attributes[kPadding], contract::kPaddings);
    const auto is_extent = [](int64_t extent) { return extent > 0 && extent < (1 << 29); };
    if (input.rank < 4 || input.rank > 5 ||
        !std::all_of(input.shape + 2, input.shape + input.rank, is_extent))
      reject("input has shape ", shape_text(input),
             "; expected 4 or 5 axes, and 1 to 2^29 pixels along each");
    if (grid.rank != input.rank || grid.shape[0] != input.shape[0] ||
        grid.shape[grid.rank - 1] != input.rank - 2) {
      reject("grid has shape ", shape_text(grid), "; expected ", input.rank,
             " axes, from a batch of ", input.shape[0], " to ", input.rank - 2, " coordinates");
    }
    Shape shape{input.shape[0], input.shape[1]};
    shape.insert(shape.end(), grid.shape + 1, grid.shape + grid.rank - 1);
    return {nullptr, AK_F32, shape};
  }

  // A volume of points takes two launches for each of its planes.
  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor &input = *call.inputs[kInput], &grid = *call.inputs[kGrid],
                    &output = *call.outputs[0];
    const int rank = input.rank;
    const auto with = [](View view, const ak_tensor& tensor, std::initializer_list<int> axes) {
      for (const int axis : axes) view.dimension(tensor.shape[axis], tensor.strides[axis]);
      return view;
    };
    const int64_t depth = rank == 5 ? input.shape[2] : 1;
    const int64_t count = 1 << choice_in(call.attributes[kMode], contract::kInterpolations);
    View taps(AK_VIEW_TEMPORARY);
    int64_t size = 1;
    for (const int64_t extent : {output.shape[rank - 1], output.shape[rank - 2], output.shape[0],
                                 count, int64_t{2} * (rank - 2)})
      taps.dimension(extent, std::exchange(size, size * extent));
    if (size > AK_MAX_ELEMENTS)
      fail(AK_TOO_LARGE, "grid, with its taps, is past the limit of ", AK_MAX_ELEMENTS,
           " elements");
    Launch find{"f32", {}, {}, planner.threads_for(static_cast<double>(size), 16e3)};
    find.set("width", input.shape[rank - 1])
        .set("height", input.shape[rank - 2])
        .set("depth", depth);
    find.set("padding", choice_in(call.attributes[kPadding], contract::kPaddings));
    find.set("aligns_corners", call.attributes[kAlignCorners].integer != 0);
    find.prepares = true;
    const View pixels =
        with(with(View(kInput), input, {1, rank - 1, rank - 2}).dimension(depth, input.strides[2]),
             input, {0});
    for (int64_t plane = 0; plane < (rank == 5 ? output.shape[2] : 1); ++plane) {
      View points = with(View(kGrid), grid, {rank - 2, rank - 3, 0, rank - 1});
      View results = with(View(kOutput), output, {1, rank - 1, rank - 2, 0});
      points.offset = plane * grid.strides[1];
      results.offset = plane * output.strides[2];
      find.views = {points, taps};
      planner.launch({"taps"}, find);
      planner.launch({"channels"},
                     {"f32",
                      {pixels, taps, results},
                      {},
                      planner.threads_for(static_cast<double>(size * input.shape[1]), 32e3)});
    }
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    for (size_t i = 0; i < 3; ++i) {
      const ak_attribute mode = string_attribute("mode", contract::kInterpolations[i]);
      const ak_attribute padding = string_attribute("padding", contract::kPaddings[2 - i]);
      samples.add({dense({2, 19, 5, 6}), dense({2, 3, 21, 2})}, dense({2, 19, 3, 21}),
                  {mode, padding});
      samples.add({dense({1, 2, 4, 5, 6}), dense({1, 2, 3, 4, 3})}, dense({1, 2, 2, 3, 4}),
                  {mode, int_attribute("align_corners", 1)});
    }
  }
};

constexpr ak_op kGridSample = define_op<GridSample>(ak_grid_sample_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_grid_sample_op() { return &autokernel::ops::kGridSample; }
