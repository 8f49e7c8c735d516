// Brings a matmul into the kernels' form.
#include "src/ops/gemm/problem.h"
#include "src/ops/gemm/variants.h"
#include "src/ops/shared/strided_pack.h"

namespace autokernel::ops::gemm {
namespace {

// A thread pays for itself from about this many multiply-adds on.
constexpr double kWorkPerThread = 140e3;

// The kernels loop over this many batch axes; launches cover any others.
constexpr size_t kKernelBatchAxes = 2;

// Which of an Axis's strides is whose.
enum Role : uint8_t { kLeft, kRight, kBiasRole, kResidualRole, kOutput };

// The loops of a matmul. Left times right is a times b, or b times a when C is transposed.
struct Loops {
  Loops(const Problem& problem, const ak_tensor& c) {
    const Tensor& bias = problem.epilogue.bias ? *problem.epilogue.bias : Tensor(c);
    const Tensor& residual = problem.epilogue.residual ? *problem.epilogue.residual : Tensor(c);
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

void launch_first(const std::vector<Choice>& choices, Launch& launch, Planner& planner) {
  for (const Choice& choice : choices) {
    launch.set("row_tasks", choice.cut.rows)
        .set("column_tasks", choice.cut.columns)
        .set("slices", choice.cut.slices);
    if (planner.try_launch(choice.variant.c_str(), launch)) return;
  }
  Planner::give_up();
}

// The same matmul of packed weights, for some of C's columns, from the start of a panel on.
Launch for_columns(Launch launch, int64_t first, int64_t count) {
  for (size_t i = 0; i < launch.views.size(); ++i) {
    const std::string_view name = launch.view_names[i];
    if (name == "a" || name == "row_bias") continue;
    const int axis = name == "b" ? 1 : 0;
    const int64_t unit = name == "b" ? kPanelWidth : 1;
    launch.views[i].offset += first / unit * launch.views[i].strides[axis];
    launch.views[i].extents[axis] = divide_up(count, unit);
  }
  return launch;
}

}  // namespace

void plan(const ak_op_call& call, Planner& planner) {
  const Problem problem(call);
  Loops loops(problem, *call.outputs[0]);
  const bool multiplies = problem.k > 0 && problem.alpha != 0;
  const bool packed = multiplies && problem.b.layout >= kPanels;
  const bool row_bias_repeats = problem.epilogue.bias && loops.rows.strides[kBiasRole] == 0;
  if (!problem.epilogue.bias || (row_bias_repeats && loops.columns.extent > 1))
    loops.fold_batch_into_rows();
  // Kernels write along C's rows, and a vector times a matrix has one row.
  const bool column_major =
      std::abs(loops.rows.strides[kOutput]) < std::abs(loops.columns.strides[kOutput]);
  const bool has_columns = problem.epilogue.scales || problem.epilogue.slopes;
  if (!packed && same_type(problem.a.dtype, problem.b.dtype) && loops.rows.extent > 1 &&
      (loops.columns.extent == 1 || (column_major && !has_columns)))
    loops.transpose();
  const bool has_column_bias = problem.epilogue.bias && loops.columns.strides[kBiasRole] != 0;
  const bool has_row_bias = problem.epilogue.bias && !has_column_bias;
  if (problem.beta != 0) planner.reads_output(0);

  const size_t inner_count = std::min(loops.batches.size(), kKernelBatchAxes);
  const auto inner_end = loops.batches.begin() + static_cast<std::ptrdiff_t>(inner_count);
  const std::vector<Axis> outer(inner_end, loops.batches.end());
  loops.batches.resize(inner_count);

  const double work = static_cast<double>(loops.batch_count()) *
                      static_cast<double>(std::max<int64_t>(loops.rows.extent, 4)) *
                      static_cast<double>(loops.columns.extent) *
                      static_cast<double>(problem.k + 8);
  // With nothing to multiply, C stands in for both factors.
  const std::string types = multiplies ? problem.types : type_name(call.outputs[0]->dtype);
  Launch launch{types, {}, {}, planner.threads_for(work, kWorkPerThread)};
  launch.set("depth", multiplies ? problem.k : 0).set("alpha", multiplies ? problem.alpha : 0.0F);
  launch.set("units", planner.parallelism())
      .set("beta", problem.beta)
      .set("has_row_bias", has_row_bias);
  const auto dense_along_k = [&](const Axis& across, Role role) {
    return across.extent == 1 ||
           std::abs(loops.depth.strides[role]) < std::abs(across.strides[role]);
  };
  const Outline outline{loops.rows.extent,
                        loops.columns.extent,
                        multiplies ? problem.k : 0,
                        loops.batch_count(),
                        (multiplies ? problem.a : *call.outputs[0]).dtype.bits,
                        dense_along_k(loops.rows, kLeft),
                        dense_along_k(loops.columns, kRight),
                        packed,
                        problem.allow_tf32,
                        (element_count(*call.inputs[kA]) + element_count(*call.inputs[kB]) +
                         element_count(*call.outputs[0])) *
                            element_bytes(problem.a)};
  classify(outline, planner, launch.threads);
  const int64_t thin_columns = planner.on_cpu() ? columns_apart(outline) : 0;
  const std::vector<Choice> choices = choices_for(outline, types, planner, launch.threads);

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
    launch.bind("a", view(multiplies, loops.left, kLeft, {depth, loops.rows}))
        .bind("b", packed ? panels : view(multiplies, loops.right, kRight, {loops.columns, depth}))
        .bind("c_before", c)
        .bind("residual", view(problem.epilogue.residual.has_value(), kResidual, kResidualRole,
                               {loops.columns, loops.rows}))
        .bind("row_bias", view(has_row_bias, kBias, kBiasRole, {loops.rows}))
        .bind("c", c);
    // If C was transposed with these, it has one column, so they repeat.
    problem.epilogue.describe(launch, *call.outputs[0], [&](int32_t operand, const Tensor& vector) {
      if (operand == kC || operand == kBias)
        return view(operand == kBias && has_column_bias, kBias, kBiasRole, {loops.columns});
      return View(operand).dimension(loops.columns.extent, vector.strides[vector.rank - 1]);
    });
    launch.set("has_bias", has_column_bias);
    if (thin_columns > 0) {
      Outline rest = outline;
      rest.n -= thin_columns;
      launch.set("row_tasks", launch.threads).set("column_tasks", 1).set("slices", 1);
      if (planner.try_launch("thin_packed", for_columns(launch, rest.n, thin_columns))) {
        Launch others = for_columns(launch, 0, rest.n);
        return launch_first(choices_for(rest, types, planner, launch.threads), others, planner);
      }
    }
    launch_first(choices, launch, planner);
  });
}

Tensor pack(const ak_op_call& call, Planner& planner) {
  const Tensor b = right_operand(call);
  if (b.rank != 2) reject("b has shape ", shape_text(b), "; only one matrix can be packed");
  const int64_t k = b.shape[0];
  const int64_t n = b.shape[1];
  if (!planner.on_cpu()) {
    // Tensor cores read TF32 only along the depth.
    const bool is_tf32 =
        call.attributes[kAllowTf32].integer != 0 && planner.capability() > 0 && b.dtype.bits == 32;
    const bool is_transposed = call.attributes[kTransposeB].integer != 0;
    if (!is_tf32) return b;
    return pack_strided(planner, kB, *call.inputs[kB], kC,
                        is_transposed ? std::vector{0, 1} : std::vector{1, 0}, true);
  }
  Tensor panels(nullptr, b.dtype, {divide_up(n, kPanelWidth), k, kPanelWidth});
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
