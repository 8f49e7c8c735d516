#include "schemas/attention.h"
#include "src/ops/attention/reference.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace schema::attention;

// A thread pays for itself from about this many multiply-adds on.
constexpr double kWorkPerThread = 60e3;

// Below this, packing a head's keys again costs more than a thread gains.
constexpr int64_t kFewestTaskRows = 24;

// A call, checked, with each operand broadcast over the batch axes.
struct Problem {
  explicit Problem(const ak_op_call& call) {
    const auto matrices = [&](Operand which, const char* name) {
      const ak_tensor& tensor = *call.inputs[which];
      require_type(name, tensor, {AK_F32});
      if (tensor.rank < 2 ||
          !broadcast_shapes(Shape(batch), {tensor.shape, tensor.shape + tensor.rank - 2}, batch)) {
        reject(name, " has shape ", shape_text(tensor),
               "; expected matrices whose batch axes broadcast");
      }
      return std::pair(tensor.shape[tensor.rank - 2], tensor.shape[tensor.rank - 1]);
    };
    std::tie(queries, features) = matrices(kQuery, "query");
    const auto [key_rows, key_columns] = matrices(kKey, "key");
    const auto [value_rows, value_columns] = matrices(kValue, "value");
    keys = key_rows;
    results = value_columns;
    if (keys == 0 || features == 0 || key_columns != features) {
      reject("key has shape ", shape_text(*call.inputs[kKey]),
             "; expected rows that are as long as those of query, ",
             shape_text(*call.inputs[kQuery]), ", and not to be empty");
    }
    if (value_rows != keys)
      reject("value has shape ", shape_text(*call.inputs[kValue]), "; expected ", keys, " rows");
    if (call.inputs[kMask] != nullptr)
      mask = addend_for("mask", *call.inputs[kMask], shape(queries, keys));
    scale = number_of(call.attributes[0]);
  }

  Shape shape(int64_t rows, int64_t columns) const {
    Shape result = batch;
    result.insert(result.end(), {rows, columns});
    return result;
  }

  Shape batch;
  int64_t queries = 0, keys = 0, features = 0, results = 0;
  std::optional<Tensor> mask;
  float scale = 1;
};

struct Attention : schema::attention::Declaration {
  static constexpr auto reference = reference::attention;

  static Tensor infer(const ak_op_call& call) {
    const Problem problem(call);
    return {nullptr, AK_F32, problem.shape(problem.queries, problem.results)};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Problem problem(call);
    const int rows = static_cast<int>(problem.batch.size()), columns = rows + 1;
    const Tensor query =
        broadcast_to(*call.inputs[kQuery], problem.shape(problem.queries, problem.features));
    const Tensor key =
        broadcast_to(*call.inputs[kKey], problem.shape(problem.keys, problem.features))
            .transposed(rows, columns);
    const Tensor value =
        broadcast_to(*call.inputs[kValue], problem.shape(problem.keys, problem.results));
    // A mask that is never read is described by one row of the keys.
    const Tensor mask = problem.mask ? *problem.mask
                                     : broadcast_to(key.sliced(rows, 0, 1),
                                                    problem.shape(problem.queries, problem.keys));
    const std::vector<const ak_tensor*> tensors{&query, &key, &value, &mask, call.outputs[0]};
    for_each_part(
        merged_axes(tensors, rows), 2, [&](const std::vector<Axis>& batch, const Offsets& offsets) {
          const double work = points_in(batch) *
                              static_cast<double>(problem.queries * problem.keys) *
                              static_cast<double>(problem.features + problem.results + 16);
          Launch launch{"f32", {}, {}, planner.threads_for(work, kWorkPerThread)};
          for (int32_t place = kQuery; place <= kOutput; ++place) {
            View view(place == kMask && !problem.mask ? kKey : place);
            for (const int axis : {columns, rows})
              view.dimension(tensors[place]->shape[axis], tensors[place]->strides[axis]);
            view.offset = offsets[place];
            launch.views.push_back(view.dimensions(batch, place));
          }
          const int64_t parts =
              divide_up(2 * int64_t{launch.threads} - 1, batch[0].extent * batch[1].extent);
          const int64_t task_rows = std::max(divide_up(problem.queries, parts), kFewestTaskRows);
          launch.set("has_mask", problem.mask.has_value()).set("scale", problem.scale);
          launch.set("zero_empty_rows", call.attributes[kZeroEmptyRows].integer != 0)
              .set("task_rows", task_rows);
          planner.launch(
              problem.queries > 1 ? std::vector{"rows", "row"} : std::vector{"row", "rows"},
              launch);
        });
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    samples.add({dense({1, 1}), dense({1, 1}), dense({1, 1})}, dense({1, 1}));
    samples.add(
        {dense({2, 3, 19, 16}), dense({2, 1, 37, 16}), dense({2, 1, 37, 20}), dense({2, 1, 1, 37})},
        dense({2, 3, 19, 20}), {float_attribute("scale", 0.25)});
  }
};

constexpr ak_op kAttention = define_op<WithHalves<Attention>>(ak_attention_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_attention_op() { return &autokernel::ops::kAttention; }
