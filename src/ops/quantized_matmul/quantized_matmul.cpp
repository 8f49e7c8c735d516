#include "src/ops/quantized_matmul/reference.h"
#include "src/ops/quantized_matmul/tiles.h"
#include "src/ops/shared/quantized.h"

namespace autokernel::ops {
namespace {

struct QuantizedMatmul : schema::quantized_matmul::Declaration {
  using Operand = quantized::Operand;

  // Past any of conv's.
  static constexpr uint32_t kPanels = 1U << 31, kRows = kPanels + 1;

  static constexpr auto reference = reference::quantized_matmul;

  static const ak_tensor& matrices(const ak_op_call& call, Operand operand) {
    const ak_tensor& given = *call.inputs[operand];
    require_type(inputs[operand].name, given, {AK_U8, AK_I8});
    if (given.rank < 2)
      reject(inputs[operand].name, " has shape ", shape_text(given),
             "; expected a matrix or a batch of them");
    if (given.layout >= AK_LAYOUT_FIRST_OP_DEFINED && given.layout != kPanels &&
        given.layout != kRows)
      reject("weights was not packed by quantized_matmul");
    return given;
  }

  static quantized::Epilogue epilogue_of(const ak_op_call& call) {
    const ak_tensor &a = matrices(call, Operand::kInput), &b = matrices(call, Operand::kWeights);
    const int64_t depth = a.shape[a.rank - 1];
    Shape shape;
    if (b.shape[b.rank - 2] != depth || !broadcast_shapes({a.shape, a.shape + a.rank - 2},
                                                          {b.shape, b.shape + b.rank - 2}, shape)) {
      reject("weights has shape ", shape_text(b), "; expected ", depth,
             " rows, and batch axes that broadcast with those of the input's ", shape_text(a));
    }
    shape.insert(shape.end(), {a.shape[a.rank - 2], b.shape[b.rank - 1]});
    return {call, call.attributes, shape, static_cast<int>(shape.size()) - 1, depth};
  }

  static Tensor infer(const ak_op_call& call) { return epilogue_of(call).output; }

  // (k, 1, 1, column, batch)
  static View weights_view(const ak_tensor& b, int64_t offset, int64_t batches, int64_t stride) {
    View view(is_empty(b) ? AK_VIEW_UNUSED : Operand::kWeights);
    view.offset = offset;
    view.dimension(std::max<int64_t>(b.shape[b.rank - 2], 1), b.strides[b.rank - 2])
        .dimension(1, 0)
        .dimension(1, 0);
    return view.dimension(b.shape[b.rank - 1], b.strides[b.rank - 1]).dimension(batches, stride);
  }

  // The same as (k, column, batch).
  static View as_rows(const View& weights) {
    View view(weights.operand);
    view.offset = weights.offset;
    for (const int axis : {0, 3, 4}) view.dimension(weights.extents[axis], weights.strides[axis]);
    return view;
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    enum Stream : uint8_t { kA, kB, kAddend, kC };
    const quantized::Epilogue epilogue = epilogue_of(call);
    const Tensor a = *call.inputs[Operand::kInput], b = *call.inputs[Operand::kWeights],
                 c = *call.outputs[0];
    const Tensor residual = epilogue.residual.value_or(c);
    const int last = c.rank - 1;
    const int64_t depth = a.shape[a.rank - 1], columns = c.shape[last];
    // Each operand's first element of a row of the output.
    const Shape rows_shape = shape_of(c.sliced(last, 0, 1));
    const Tensor a_rows = broadcast_to(a, rows_shape);
    Tensor b_rows = broadcast_to(b, rows_shape);
    b_rows.strides[last - 1] = 0;
    const bool is_packed = b.layout >= kPanels;
    if (is_packed && (b.layout == kPanels) != planner.on_cpu())
      fail(AK_UNSUPPORTED, "weights was packed for another kind of device");
    std::vector<Axis> axes = merged_axes({&a_rows, &b_rows, &residual, &c}, last);
    const auto shares_b =
        std::max_element(axes.begin(), axes.end(), [](const Axis& x, const Axis& y) {
          return (x.strides[kB] == 0 ? x.extent : 0) < (y.strides[kB] == 0 ? y.extent : 0);
        });
    if (shares_b != axes.end() && shares_b->strides[kB] == 0) {
      std::rotate(axes.begin(), shares_b, shares_b + 1);
    } else {
      axes.insert(axes.begin(), Axis{});
    }
    for_each_part(axes, 2, [&](const std::vector<Axis>& part, const Offsets& offsets) {
      const int64_t batches = part[1].extent, distinct = part[1].strides[kB] != 0 ? batches : 1;
      const auto view = [&](int32_t place, int64_t width, int64_t stride, Stream which) {
        View whole = View(place).dimension(width, stride).dimensions(part, which);
        whole.offset = offsets[which];
        return whole;
      };
      const View input = view(depth > 0 ? Operand::kInput : AK_VIEW_UNUSED,
                              std::max<int64_t>(depth, 1), a.strides[a.rank - 1], kA);
      const View weights = weights_view(b, offsets[kB], distinct, part[1].strides[kB]);
      const int32_t place = is_packed ? Operand::kWeights : AK_VIEW_TEMPORARY;
      Launch launch = epilogue.launch(columns, batches, 0);
      launch
          .bind("residual", view(epilogue.residual ? Operand::kResidual : Operand::kOutput, columns,
                                 residual.strides[last], kAddend))
          .bind("output", view(Operand::kOutput, columns, c.strides[last], kC));
      if (!planner.on_cpu()) {
        const ByteRows rows{depth, columns, distinct, place};
        const auto has = [&](Operand operand) { return call.inputs[operand] != nullptr; };
        return launch_byte_tiles(planner, launch, depth,
                                 {input, a.dtype, has(Operand::kInputZeroPoint)},
                                 {as_rows(weights), b.dtype, has(Operand::kWeightZeroPoints)},
                                 is_packed ? &rows : nullptr);
      }
      const WordPanels panels{depth, 1, columns, distinct};
      if (!is_packed) quantized::pack_bytes(planner, panels, weights, b.dtype, place);
      quantized::bind_packed(launch, panels, place, batches);
      launch_dots(planner, launch.bind("input", input).set("depth", depth), quantized::kVariants,
                  panels, part[0].extent, batches, depth);
    });
  }

  static Tensor pack(const ak_op_call& call, Planner& planner) {
    const ak_tensor& b = matrices(call, Operand::kWeights);
    if (b.rank != 2 || is_empty(b)) return b;
    if (!planner.on_cpu()) {
      const ByteRows rows{b.shape[0], b.shape[1], 1, Operand::kOutput};
      rows.fill(planner, as_rows(weights_view(b, 0, 1, 0)), b.dtype, AK_I8);
      Tensor storage(nullptr, AK_U8, {rows.bytes()});
      storage.layout = kRows;
      return storage;
    }
    const WordPanels panels{b.shape[0], 1, b.shape[1], 1};
    quantized::pack_bytes(planner, panels, weights_view(b, 0, 1, 0), b.dtype, Operand::kOutput);
    return panels.storage(kPanels);
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    const Tensor one = dense(AK_F32, {});
    const auto to = [](const char* type) { return string_attribute("to", type); };
    samples.add({dense(AK_I8, {2, 5, 7}),
                 dense(AK_U8, {2, 19, 7}).transposed(1, 2),
                 {},
                 dense(AK_I8, {}),
                 {},
                 dense(AK_U8, {19}),
                 dense(AK_I32, {19})},
                dense(AK_I32, {2, 5, 19}), {to("i32")});
    samples.add({dense(AK_U8, {37, 70}),
                 dense(AK_I8, {70, 72}),
                 one,
                 dense(AK_U8, {}),
                 dense(AK_F32, {72}),
                 {},
                 dense(AK_F32, {72})},
                dense(AK_F32, {37, 72}), {string_attribute("activation", "gelu")});
    samples.add({dense(AK_I8, {37, 144}), dense(AK_I8, {40, 144}).transposed(0, 1), one, {}, one},
                dense(AK_F32, {37, 40}));
    samples.add({dense(AK_U8, {35, 130}),
                 dense(AK_I8, {130, 40}),
                 one,
                 dense(AK_U8, {}),
                 dense(AK_F32, {40}),
                 {},
                 {},
                 dense(AK_U8, {35, 40})},
                dense(AK_U8, {35, 40}),
                {to("u8"), float_attribute("output_scale", 700),
                 int_attribute("output_zero_point", 99), float_attribute("residual_scale", 200),
                 float_attribute("sum_scale", 500), int_attribute("sum_zero_point", 131)});
  }
};

constexpr ak_op kQuantizedMatmul = define_op<QuantizedMatmul>(ak_quantized_matmul_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_quantized_matmul_op() { return &autokernel::ops::kQuantizedMatmul; }
