#include "schemas/gather.h"
#include "src/ops/gather/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace schema::gather;

struct Gather : schema::gather::Declaration {
  static constexpr auto reference = reference::gather;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor &data = *call.inputs[kData], &indices = *call.inputs[kIndices];
    bits_name("data", data);
    require_type("indices", indices, {AK_I32, AK_I64});
    const int axis = axis_of(call.attributes[0], data);
    if (data.shape[axis] == 0 && !is_empty(indices))
      reject("data has shape ", shape_text(data), ", so no index is valid");
    Shape shape = shape_of(data);
    if (call.attributes[kElements].integer != 0) {
      shape[axis] = indices.rank == data.rank ? indices.shape[axis] : 0;
      if (shape != shape_of(indices))
        reject("shapes ", shape_text(data), " and ", shape_text(indices), " differ off axis ",
               axis);
      return {nullptr, data.dtype, shape};
    }
    shape.insert(shape.erase(shape.begin() + axis), indices.shape, indices.shape + indices.rank);
    return {nullptr, data.dtype, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Tensor data = Stream(kData, *call.inputs[kData]).tensor;
    const Tensor indices = Stream(kIndices, *call.inputs[kIndices]).tensor;
    const Tensor result = Stream(kOutput, *call.outputs[0]).tensor;
    const int axis = axis_of(call.attributes[0], data);
    require_indices(planner, kIndices, *call.inputs[kIndices], data.shape[axis], "i32");
    // Both inputs with the output's axes, repeating along those that are the other's.
    Tensor slices = result;
    std::fill_n(slices.strides, slices.rank, 0);
    Tensor places = slices;
    const bool by_element = call.attributes[kElements].integer != 0;
    std::copy_n(data.strides, axis, slices.strides);
    std::copy(data.strides + axis + 1, data.strides + data.rank,
              slices.strides + axis + (by_element ? 1 : indices.rank));
    std::copy_n(indices.strides, indices.rank, places.strides + (by_element ? 0 : axis));
    std::vector<Axis> all = merged_axes({&slices, &places, &result}, result.rank);
    if (!all.empty() && all[0].strides[kIndices] != 0) all.insert(all.begin(), Axis{});
    for (int word = 0; word < words_in(data.dtype); ++word) {
      for_each_part(all, 4, [&](const std::vector<Axis>& axes, Offsets offsets) {
        offsets[kData] += word;
        offsets[kOutput] += word;
        planner.launch(
            {"rows"},
            {bits_name("data", data),
             {view_of(kData, axes, offsets, kData).dimension(data.shape[axis], data.strides[axis]),
              view_of(kIndices, {axes.begin() + 1, axes.end()}, offsets, kIndices),
              view_of(kOutput, axes, offsets, kOutput)},
             {},
             planner.threads_for(points_in(axes), 24e3)});
      });
    }
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_U8, AK_F16, AK_F32, AK_I64}) {
      const auto dense = [type](const Shape& shape) { return Samples::dense(type, shape); };
      samples.add({dense({11, 70}), Samples::dense(AK_I64, {2, 9})}, dense({2, 9, 70}));
      samples.add({dense({3, 5, 7}), Samples::dense(AK_I32, {20})}, dense({3, 5, 20}),
                  {int_attribute("axis", -1)});
      samples.add({dense({3, 5, 7}), Samples::dense(AK_I64, {3, 9, 7})}, dense({3, 9, 7}),
                  {int_attribute("axis", 1), int_attribute("elements", 1)});
    }
  }
};

constexpr ak_op kGather = define_op<Gather>(ak_gather_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_gather_op() { return &autokernel::ops::kGather; }
