#include "runtime/call/derived/operands.h"

namespace autokernel::derived {
namespace {

constexpr double kElementsPerThread = 64 * 1024;
constexpr int64_t kMostItems = 65536, kMostStridedLaunches = 4096;

Shape broadcast_shape(const Operands& operands) {
  Shape shape;
  for (int i = 0; i < operands.op.input_count; ++i) {
    const Shape so_far = shape;
    if (!broadcast_shapes(so_far, shape_of(operands.tensors[i]), shape)) {
      reject(operands.op.operands[i].name, " has shape ", shape_text(operands.tensors[i]),
             "; expected one that broadcasts with ", shape_text(so_far));
    }
  }
  return shape;
}

std::vector<Shape> checked_shapes(const Operands& operands) {
  const Description& op = operands.op;
  std::vector<Shape> shapes = operands.stated_shapes();
  for (int i = 0; i < op.input_count + op.output_count; ++i) {
    Shape leading = i < op.input_count ? shape_of(operands.tensors[i]) : operands.batch;
    if (i < op.input_count) leading.resize(leading.size() - shapes[i].size());
    shapes[i].insert(shapes[i].begin(), leading.begin(), leading.end());
    if (shapes[i].size() > AK_MAX_RANK)
      reject(op.operands[i].name, " would have more than ", AK_MAX_RANK, " axes");
    if (i < op.input_count && shapes[i] != shape_of(operands.tensors[i])) {
      reject(op.operands[i].name, " has shape ", shape_text(operands.tensors[i]), "; expected ",
             shape_text(shapes[i]));
    }
    if (std::any_of(shapes[i].begin(), shapes[i].end(),
                    [](int64_t extent) { return extent < 0; })) {
      reject("the inputs are too small: ", op.operands[i].name, " would have shape ",
             shape_text(shapes[i]));
    }
  }
  return {shapes.begin() + op.input_count, shapes.end()};
}

bool is_within_limit(const Tensor& tensor) {
  double count = 1;
  for (const int64_t extent : shape_of(tensor)) count *= static_cast<double>(extent);
  return count <= AK_MAX_ELEMENTS;
}

void require_few_launches(const Operands& operands, const Shape& counts, int64_t most,
                          const char* cause) {
  if (element_count(Samples::dense(AK_U8, counts)) <= most) return;
  fail(AK_UNSUPPORTED, cause, " would take more than ", most, " launches of a kernel of rank ",
       operands.rank(0), "; give the generator more dimensions");
}

void launch_items(const Operands& operands, Launch launch, Planner& planner) {
  const Shape& batch = operands.batch;
  require_few_launches(operands, batch, kMostItems, "this batch");
  for_each_index(batch.data(), static_cast<int>(batch.size()), [&](const Index& index) {
    launch.views.clear();
    for (int operand = 0; operand < static_cast<int>(operands.tensors.size()); ++operand) {
      const Tensor item = operands.item(operand);
      View view(operand);
      view.offset = operands.item_offset(operand, index);
      for (int axis = item.rank - 1; axis >= 0; --axis)
        view.dimension(item.shape[axis], item.strides[axis]);
      launch.views.push_back(view);
    }
    planner.launch({"fast", "general"}, launch);
  });
}

// The kernel takes the longest axes, and launches cover the others.
void launch_merged(const Operands& operands, Launch launch, Planner& planner) {
  std::vector<const ak_tensor*> tensors;
  tensors.reserve(operands.tensors.size());
  for (const Tensor& tensor : operands.tensors) tensors.push_back(&tensor);
  std::vector<Axis> axes = merged_axes(tensors, tensors[0]->rank);
  std::vector<Axis> outer;
  Shape counts;
  while (static_cast<int>(axes.size()) > operands.rank(0)) {
    const auto shortest = std::min_element(
        axes.begin(), axes.end(), [](const Axis& a, const Axis& b) { return a.extent < b.extent; });
    outer.push_back(*shortest);
    counts.push_back(shortest->extent);
    axes.erase(shortest);
  }
  require_few_launches(operands, counts, kMostStridedLaunches, "these strides");
  for_each_index(counts.data(), static_cast<int>(counts.size()), [&](const Index& index) {
    launch.views.clear();
    for (size_t which = 0; which < tensors.size(); ++which) {
      View view = View(static_cast<int32_t>(which)).dimensions(axes, which);
      for (size_t i = 0; i < outer.size(); ++i) view.offset += index[i] * outer[i].strides[which];
      launch.views.push_back(view);
    }
    planner.launch({"fast", "general"}, launch);
  });
}

}  // namespace

ak_status infer(const Description& op, const ak_op_call& call, ak_tensor* outputs) {
  return capture(call.message, [&] {
    Operands operands(op, call);
    const std::vector<Shape> shapes = op.elementwise
                                          ? std::vector(op.output_count, broadcast_shape(operands))
                                          : checked_shapes(operands);
    bool computes = true;
    for (int i = 0; i < op.output_count; ++i) {
      const Tensor output(nullptr, operands.signature->types[op.input_count + i], shapes[i]);
      outputs[i] = operands.tensors.emplace_back(output);
      computes &= !is_empty(output) && is_within_limit(output);
    }
    if (op.elementwise) {  // Only its attributes can be wrong.
      for (Tensor& tensor : operands.tensors)
        tensor = Samples::dense(tensor.dtype, Shape(operands.rank(0), 1));
    }
    if (computes) operands.dry_run_reference();
  });
}

ak_status plan(const Description& op, const ak_op_call& call, ak_planner& raw) {
  return capture(call.message, [&] {
    Planner planner(raw);
    Operands operands(op, call);
    operands.add_outputs(call);
    double elements = 0;
    for (size_t i = 0; i < operands.tensors.size(); ++i) {
      if (is_empty(operands.tensors[i])) {
        fail(AK_UNSUPPORTED, op.operands[i].name, " is empty, and an output is not");
      }
      elements += static_cast<double>(
          element_count(op.elementwise ? operands.tensors[i] : operands.item(static_cast<int>(i))));
    }
    Launch launch{operands.signature->reference->types,
                  {},
                  operands.scalars,
                  planner.threads_for(elements, kElementsPerThread)};
    // A schedule of the op's own is written for the axes that the caller has.
    if (op.elementwise && (!op.scheduled || operands.tensors[0].rank != operands.rank(0))) {
      return launch_merged(operands, launch, planner);
    }
    launch_items(operands, launch, planner);
  });
}

}  // namespace autokernel::derived
