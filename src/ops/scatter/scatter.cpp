#include "schemas/scatter.h"

#include "src/ops/scatter/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace schema::scatter;

struct Scatter : Declaration {
  static constexpr auto reference = reference::scatter;

  // One for each update.
  static Tensor indices_of(const ak_op_call& call) {
    const ak_tensor& indices = *call.inputs[kIndices];
    require_type("indices", indices, {AK_I32, AK_I64});
    return addend_for("indices", indices, shape_of(*call.inputs[kUpdates]), indices.dtype);
  }

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& updates = *call.inputs[kUpdates];
    bits_name("updates", updates);
    if (choice_in(call.attributes[kFunction], contract::kScatters) != 0)
      require_type("updates", updates, {AK_F32});
    Shape shape = shape_of(indices_of(call));
    shape[axis_of(call.attributes[kAxis], updates)] =
        count_of(call.attributes[kExtent], is_empty(updates) ? 0 : 1);
    return {nullptr, updates.dtype, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    planner.reads_output(0);
    if (is_empty(*call.inputs[kUpdates])) return;
    const std::array<Tensor, 3> tensors{Stream(kUpdates, *call.inputs[kUpdates]).tensor,
                                        Stream(kIndices, indices_of(call)).tensor,
                                        Stream(kOutput, *call.outputs[0]).tensor};
    const Tensor& updates = tensors[kUpdates];
    const int axis = axis_of(call.attributes[kAxis], updates);
    const int function = choice_in(call.attributes[kFunction], contract::kScatters);
    require_indices(planner, kIndices, *call.inputs[kIndices], tensors[kOutput].shape[axis], "i32");
    const Tensor slice = tensors[kOutput].sliced(axis, 0, 1);
    std::vector<Axis> others = merged_axes({&updates, &tensors[kIndices], &slice}, slice.rank);
    // The kernel's first loop is inside that along the axis.
    if (planner.on_cpu() && !others.empty() &&
        std::abs(others[0].strides[kOutput]) > std::abs(slice.strides[axis]))
      others.insert(others.begin(), Axis{});
    for (int word = 0; word < words_in(updates.dtype); ++word) {
      for_each_part(others, 3, [&](const std::vector<Axis>& axes, const Offsets& offsets) {
        Launch launch{function != 0 ? "f32" : bits_name("updates", updates),
                      {},
                      {scalar(function)},
                      planner.threads_for(static_cast<double>(element_count(updates)), 24e3)};
        for (int32_t place = kUpdates; place <= kOutput; ++place) {
          View view = view_of(place, {axes[0]}, offsets, place);
          view.offset += place == kIndices ? 0 : word;
          launch.views.push_back(
              view.dimension(tensors[place].shape[axis], tensors[place].strides[axis])
                  .dimensions({axes[1], axes[2]}, place));
        }
        planner.launch({"rows"}, launch);
      });
    }
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    const ak_attribute extent = int_attribute("extent", 11), axis = int_attribute("axis", 1);
    for (const DLDataType type : {AK_U8, AK_F16, AK_F32, AK_I64}) {
      for (const Shape& indices : {Shape{2, 5, 70}, Shape{5, 1}})
        samples.add({dense(type, {2, 5, 70}), dense(AK_I64, indices)}, dense(type, {2, 11, 70}),
                    {extent, axis});
    }
    for (const char* function : contract::kScatters) {
      samples.add({dense(AK_F32, {3, 20}), dense(AK_I32, {3, 20})}, dense(AK_F32, {3, 11}),
                  {extent, axis, string_attribute("function", function)});
    }
  }
};

constexpr ak_op kScatter = define_op<Scatter>(ak_scatter_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_scatter_op() { return &autokernel::ops::kScatter; }
