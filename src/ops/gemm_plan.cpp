// Brings a product into the kernels' form.
#include "src/ops/gemm_problem.h"
#include "src/ops/gemm_variants.h"

namespace autokernel::ops::gemm {
namespace {

// A thread pays for itself from about this many multiply-adds on.
constexpr double kWorkPerThread = 140e3;

// The kernels loop over this many batch axes; launches cover any others.
constexpr size_t kKernelBatchAxes = 2;

// Which of an Axis's strides is whose.
enum Role : uint8_t { kLeft, kRight, kBiasRole, kResidualRole, kOutput };

// The loops of a product. Left times right is a times b, or b times a when C is transposed.
struct Loops {
  Loops(const Problem& problem, const ak_tensor& c) {
    const Tensor& bias = problem.bias ? *problem.bias : Tensor(c);
    const Tensor& residual = problem.residual ? *problem.residual : Tensor(c);
    const int row = c.rank - 2;
    const int column = c.rank - 1;
    rows = {problem.m,
            {problem.a.strides[row], 0, bias.strides[row], residual.strides[row], c.strides[row]}};
    columns = {problem.n,
               {0, problem.b.strides[column], bias.strides[column], residual.strides[column],
                c.strides[column]}};
    depth = {problem.k, {problem.a.strides[column], problem.b.strides[row]}};
    batches = merged_axes({&problem.a, &problem.b, &bias, &residual, &c}, c.rank - 2);
  }

  // A batch that shares one right operand is just more rows.
  void fold_batch_into_rows() {
    if (batches.empty() || batches[0].strides[kRight] != 0) return;
    const auto continues = [&](int64_t step, int64_t next) { return step * rows.extent == next; };
    if (rows.extent == 1) {
      rows = batches[0];
    } else if (std::equal(rows.strides.begin(), rows.strides.end(), batches[0].strides.begin(),
                          continues)) {
      rows.extent *= batches[0].extent;
    } else {
      return;
    }
    batches.erase(batches.begin());
  }

  void transpose() {
    std::swap(rows, columns);
    std::swap(left, right);
    for (Axis* axis : {&rows, &columns, &depth})
      std::swap(axis->strides[kLeft], axis->strides[kRight]);
    for (Axis& axis : batches) std::swap(axis.strides[kLeft], axis.strides[kRight]);
  }

  int64_t batch_count() const {
    int64_t count = 1;
    for (const Axis& axis : batches) count *= axis.extent;
    return count;
  }

  Axis rows;
  Axis columns;
  Axis depth;
  std::vector<Axis> batches;
  Operand left = kA;
  Operand right = kB;
};

}  // namespace

void plan(const ak_op_call& call, Planner& planner) {
  const Problem problem(call);
  Loops loops(problem, *call.outputs[0]);
  const bool multiplies = problem.k > 0 && problem.alpha != 0;
  const bool packed = multiplies && problem.b.layout >= kPanels;
  const bool row_bias_repeats = problem.bias && loops.rows.strides[kBiasRole] == 0;
  if (!problem.bias || (row_bias_repeats && loops.columns.extent > 1)) loops.fold_batch_into_rows();
  // Kernels write along C's rows, and a vector product has one row.
  const bool column_major =
      std::abs(loops.rows.strides[kOutput]) < std::abs(loops.columns.strides[kOutput]);
  if (!packed && loops.rows.extent > 1 && (loops.columns.extent == 1 || column_major)) {
    loops.transpose();
  }
  const bool has_column_bias = problem.bias && loops.columns.strides[kBiasRole] != 0;
  const bool has_row_bias = problem.bias && !has_column_bias;
  if (problem.beta != 0) planner.reads_output(0);

  const size_t inner_count = std::min(loops.batches.size(), kKernelBatchAxes);
  const auto inner_end = loops.batches.begin() + static_cast<std::ptrdiff_t>(inner_count);
  const std::vector<Axis> outer(inner_end, loops.batches.end());
  loops.batches.resize(inner_count);

  const double work = static_cast<double>(loops.batch_count()) *
                      static_cast<double>(std::max<int64_t>(loops.rows.extent, 4)) *
                      static_cast<double>(loops.columns.extent) *
                      static_cast<double>(problem.k + 8);
  Launch launch{type_name(problem.a.dtype), {}, {}, planner.threads_for(work, kWorkPerThread)};
  launch.scalars = {scalar(multiplies ? static_cast<int32_t>(problem.k) : 0),
                    scalar(multiplies ? problem.alpha : 0.0F),
                    scalar(problem.beta),
                    scalar(problem.residual ? 1 : 0),
                    scalar(has_column_bias ? 1 : 0),
                    scalar(has_row_bias ? 1 : 0),
                    scalar(problem.activation.is_gelu ? 1 : 0),
                    scalar(problem.activation.low),
                    scalar(problem.activation.high),
                    scalar(1),
                    scalar(1),
                    scalar(1)};
  const auto dense_along_k = [&](const Axis& across, Role role) {
    return across.extent == 1 ||
           std::abs(loops.depth.strides[role]) < std::abs(across.strides[role]);
  };
  const Outline outline{loops.rows.extent,
                        loops.columns.extent,
                        multiplies ? problem.k : 0,
                        loops.batch_count(),
                        problem.a.dtype.bits,
                        dense_along_k(loops.rows, kLeft),
                        dense_along_k(loops.columns, kRight),
                        packed,
                        problem.allow_tf32,
                        (element_count(*call.inputs[kA]) + element_count(*call.inputs[kB]) +
                         element_count(*call.outputs[0])) *
                            element_bytes(problem.a)};
  classify(outline, planner, launch.threads);
  const std::vector<Choice> choices = choices_for(outline, planner, launch.threads);

  Index outer_extents{};
  std::transform(outer.begin(), outer.end(), outer_extents.begin(),
                 [](const Axis& axis) { return axis.extent; });
  for_each_index(outer_extents.data(), static_cast<int>(outer.size()), [&](const Index& index) {
    // What is never read is described by C, which has the right extents and is always there.
    const auto view = [&](bool present, Operand operand, Role role, std::vector<Axis> axes) {
      if (axes.size() == 2) axes.insert(axes.end(), loops.batches.begin(), loops.batches.end());
      if (!present) role = kOutput;
      View result = View(present ? operand : kC).dimensions(axes, role);
      for (size_t i = 0; i < outer.size(); ++i) result.offset += index[i] * outer[i].strides[role];
      return result;
    };
    const Axis depth = multiplies ? loops.depth : Axis{};
    const View panels = View(kB)
                            .dimension(problem.k * kPanelWidth, 1)
                            .dimension(divide_up(problem.n, kPanelWidth), problem.k * kPanelWidth);
    const View c = view(true, kC, kOutput, {loops.columns, loops.rows});
    launch.views = {
        view(multiplies, loops.left, kLeft, {depth, loops.rows}),
        packed ? panels : view(multiplies, loops.right, kRight, {loops.columns, depth}),
        c,
        view(problem.residual.has_value(), kResidual, kResidualRole, {loops.columns, loops.rows}),
        view(has_column_bias, kBias, kBiasRole, {loops.columns}),
        view(has_row_bias, kBias, kBiasRole, {loops.rows}),
        c};
    for (const Choice& choice : choices) {
      const ak_scalar cut[] = {scalar(choice.cut.rows), scalar(choice.cut.columns),
                               scalar(choice.cut.slices)};
      std::copy_backward(cut, cut + 3, launch.scalars.end());
      if (planner.try_launch(choice.variant.c_str(), launch)) return;
    }
    Planner::give_up();
  });
}

Tensor pack(const ak_op_call& call, Planner& planner) {
  const Tensor b = right_operand(call);
  if (b.rank != 2) reject("b has shape ", shape_text(b), "; only one matrix can be packed");
  const int64_t k = b.shape[0];
  const int64_t n = b.shape[1];
  Tensor panels(nullptr, AK_F32, {divide_up(n, kPanelWidth), k, kPanelWidth});
  panels.layout = call.attributes[kTransposeB].integer != 0 ? kPanelsOfTranspose : kPanels;
  if (is_empty(b)) return panels;
  if (element_count(panels) > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, "b, padded to whole panels, is past the limit of ", AK_MAX_ELEMENTS,
         " elements");
  }
  planner.launch({"pack"}, {type_name(b.dtype),
                            {View(kB).dimension(n, b.strides[1]).dimension(k, b.strides[0]),
                             View(kC)
                                 .dimension(kPanelWidth, 1)
                                 .dimension(k, kPanelWidth)
                                 .dimension(panels.shape[0], panels.strides[0])},
                            {},
                            planner.threads_for(static_cast<double>(k * n), 64e3)});
  return panels;
}

}  // namespace autokernel::ops::gemm
