#include "schemas/arg_sort.h"

#include "src/ops/arg_sort/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace schema::arg_sort;

// Sorts some rows, to and fro between two halves of the call's temporary memory.
class MergeSort {
 public:
  MergeSort(const View& input, int words, int64_t count, Planner& planner)
      : input_(input), fields_(1 + words), count_(count), planner_(planner) {
    for (Runs runs = unsorted(); runs.count > 1; runs = after(runs))
      half_ = std::max({half_, size_of(runs), size_of(after(runs))});
    if (2 * half_ > AK_MAX_ELEMENTS)
      fail(AK_TOO_LARGE, "input, with its indices, is past the limit of ", AK_MAX_ELEMENTS / 2,
           " words");
  }

  void launch(Launch ordering, const View& result) const {
    Runs runs = unsorted();
    View high = input_;
    high.offset += fields_ - 2;
    ordering.views = {input_, high,
                      View(AK_VIEW_TEMPORARY)
                          .dimension(runs.count, fields_)
                          .dimension(fields_, 1)
                          .dimension(rows(), runs.count * fields_)};
    ordering.prepares = true;
    planner_.launch({"records"}, ordering);
    for (; runs.count > 2; runs = after(runs)) {
      const Runs next = after(runs);
      const int64_t chunk = std::min<int64_t>(next.room, contract::kMergeChunk);
      merge(runs, start_of(next)
                      .dimension(chunk, fields_)
                      .dimension(fields_, 1)
                      .dimension(next.room / chunk, chunk * fields_)
                      .dimension(next.count, next.room * fields_)
                      .dimension(rows(), next.count * next.room * fields_));
    }
    // The last merge writes indices alone, and nothing past the last.
    View indices(kIndices);
    indices.offset = result.offset;
    merge(runs, indices.dimension(1, 0)
                    .dimension(1, 0)
                    .dimension(count_, result.strides[0])
                    .dimension(1, 0)
                    .dimension(rows(), result.strides[1]));
  }

 private:
  struct Runs {
    int64_t count, length, last_length, room;
    bool is_in_second_half;
  };

  int64_t rows() const { return input_.extents[1]; }
  Runs unsorted() const { return {input_.extents[0], 1, 1, 1, false}; }
  int64_t size_of(const Runs& runs) const { return runs.count * runs.room * fields_ * rows(); }

  Runs after(const Runs& runs) const {
    const int64_t length = std::min(2 * runs.length, count_);
    const int64_t chunk = std::min<int64_t>(length, contract::kMergeChunk);
    return {divide_up(runs.count, 2), length,
            std::min(runs.last_length + (runs.count % 2 == 0 ? runs.length : 0), length),
            divide_up(length, chunk) * chunk, !runs.is_in_second_half};
  }

  View start_of(const Runs& runs) const {
    View view(AK_VIEW_TEMPORARY);
    view.offset = runs.is_in_second_half ? half_ : 0;
    return view;
  }

  void merge(const Runs& runs, const View& merged) const {
    int32_t bisections = 0;
    while (merged.extents[2] > 1 && (runs.length >> bisections) > 0) ++bisections;
    const View source = start_of(runs)
                            .dimension(runs.length, fields_)
                            .dimension(fields_, 1)
                            .dimension(runs.count, runs.room * fields_)
                            .dimension(rows(), runs.count * runs.room * fields_);
    Launch launch{
        "i32", {source, merged}, {}, planner_.threads_for(static_cast<double>(size_of(runs)), 8e3)};
    launch.prepares = merged.operand == AK_VIEW_TEMPORARY;
    planner_.launch({"merge"},
                    launch.set("last_length", runs.last_length).set("bisections", bisections));
  }

  View input_;
  int64_t fields_, count_, half_ = 0;
  Planner& planner_;
};

struct ArgSort : Declaration {
  static constexpr auto reference = reference::arg_sort;

  static Tensor infer(const ak_op_call& call) {
    const ak_tensor& input = *call.inputs[kInput];
    if (!same_type(input.dtype, AK_F32)) require_wide_integers("input", input);
    Shape shape = shape_of(input);
    int64_t& extent = shape[axis_of(call.attributes[kAxis], input)];
    const int64_t count = call.attributes[kCount].integer;
    if (count < -1 || count > extent) reject("count is ", count, "; expected -1 to ", extent);
    if (count >= 0) extent = count;
    return {nullptr, AK_I32, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Tensor input = Stream(kInput, *call.inputs[kInput]).tensor, result = *call.outputs[0];
    const int axis = axis_of(call.attributes[kAxis], input), words = words_in(input.dtype);
    Launch launch{
        "i32", {}, {}, planner.threads_for(static_cast<double>(element_count(input)), 24e3)};
    launch.set("kind", is_real(input.dtype)         ? contract::kFloatKey
                       : input.dtype.code == kDLInt ? contract::kSignedKey
                                                    : contract::kUnsignedKey);
    launch.set("flip", call.attributes[kDescending].integer != 0 ? -1 : 0);
    const bool wants_one = result.shape[axis] == 1 && words == 1;
    const Tensor firsts = result.sliced(axis, 0, 1);
    for_each_part(merged_axes({&input, &firsts}, input.rank), wants_one ? 3 : 1,
                  [&](const std::vector<Axis>& rows, const Offsets& offsets) {
                    const auto along = [&](int32_t place, const Tensor& tensor) {
                      return view_of(place, {}, offsets, place)
                          .dimension(tensor.shape[axis], tensor.strides[axis])
                          .dimensions(rows, place);
                    };
                    if (!wants_one) {
                      return MergeSort(along(kInput, input), words, result.shape[axis], planner)
                          .launch(launch, along(kIndices, result));
                    }
                    launch.views = {along(kInput, input),
                                    view_of(kIndices, rows, offsets, kIndices)};
                    planner.launch({"first"}, launch);
                  });
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_I64, dtype_of<uint32_t>()}) {
      for (const int64_t count : {1, 40, 301}) {
        samples.add({Samples::dense(type, {2, 301, 3})}, Samples::dense(AK_I32, {2, count, 3}),
                    {int_attribute("axis", 1), int_attribute("count", count),
                     int_attribute("descending", count % 2)});
      }
    }
  }
};

constexpr ak_op kArgSort = define_op<ArgSort>(ak_arg_sort_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_arg_sort_op() { return &autokernel::ops::kArgSort; }
