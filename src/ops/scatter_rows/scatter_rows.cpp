#include "schemas/scatter_rows.h"
#include "src/ops/scatter_rows/reference.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using namespace schema::scatter_rows;

struct ScatterRows : Declaration {
  static constexpr auto reference = reference::scatter_rows;

  // One for each row.
  static Tensor positions_of(const ak_op_call& call) {
    const ak_tensor &rows = *call.inputs[kRows], &positions = *call.inputs[kPositions];
    require_type("rows", rows, {AK_F32, AK_F16, AK_BF16});
    require_type("positions", positions, {AK_I32, AK_I64});
    if (rows.rank < 2) reject("rows has shape ", shape_text(rows), "; expected matrices");
    return addend_for("positions", positions, {rows.shape, rows.shape + rows.rank - 1},
                      positions.dtype);
  }

  static Tensor infer(const ak_op_call& call) {
    const int axis = positions_of(call).rank - 1;
    Shape shape = shape_of(*call.inputs[kRows]);
    shape[axis] = count_of(call.attributes[kCapacity], 1);
    const DLDataType type = std::array{
        AK_F32, AK_F16, AK_BF16}[choice_of(call.attributes[kTo], {"f32", "f16", "bf16"})];
    if (same_type(type, AK_F16)) {
      require_type("rows", *call.inputs[kRows], {AK_F32, AK_F16});
    } else {
      require_type("rows", *call.inputs[kRows], {type});
    }
    return {nullptr, type, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Tensor positions = Stream(kPositions, positions_of(call)).tensor;
    const std::vector<const ak_tensor*> tensors{call.inputs[kRows], &positions, call.outputs[0]};
    const int axis = positions.rank - 1;
    planner.reads_output(0);
    if (is_empty(*tensors[kRows])) return;
    require_indices(planner, kPositions, *call.inputs[kPositions], tensors[kCache]->shape[axis],
                    "f32");
    for_each_part(
        merged_axes(tensors, axis), 2, [&](const std::vector<Axis>& batch, const Offsets& offsets) {
          Launch launch{
              tensors[kRows]->dtype.bits == 16    ? "u16"
              : tensors[kCache]->dtype.bits == 16 ? "f32_f16"
                                                  : "f32",
              {},
              {},
              planner.threads_for(static_cast<double>(element_count(*tensors[kRows])), 24e3)};
          for (int32_t place = kRows; place <= kCache; ++place) {
            View view(place);
            view.offset = offsets[place];
            for (int own = tensors[place]->rank - 1; own >= axis; --own)
              view.dimension(tensors[place]->shape[own], tensors[place]->strides[own]);
            launch.views.push_back(view.dimensions(batch, place));
          }
          planner.launch({"rows"}, launch);
        });
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
      const std::string name = type_name(type);
      samples.add({Samples::dense(same_type(type, AK_BF16) ? type : AK_F32, {2, 3, 5, 70}),
                   Samples::dense(AK_I64, {2, 1, 5})},
                  Samples::dense(type, {2, 3, 11, 70}),
                  {int_attribute("capacity", 11), string_attribute("to", name.c_str())});
    }
  }
};

constexpr ak_op kScatterRows = define_op<ScatterRows>(ak_scatter_rows_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_scatter_rows_op() { return &autokernel::ops::kScatterRows; }
