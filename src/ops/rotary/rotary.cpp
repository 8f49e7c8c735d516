#include "schemas/rotary.h"
#include "src/ops/rotary/reference.h"
#include "src/ops/shared/halves.h"

namespace autokernel::ops {
namespace {

using namespace schema::rotary;

struct Rotary : Declaration {
  static constexpr auto reference = reference::rotary;

  static bool pairs_neighbours(const ak_op_call& call) {
    return choice_of(call.attributes[kPairing], {"halves", "neighbours"}) == 1;
  }

  // With the input's other axes.
  static Tensor table(const ak_op_call& call, Operand which) {
    const ak_tensor& cosines = *call.inputs[kCosines];
    Shape shape = shape_of(*call.inputs[kInput]);
    if (shape.empty() || cosines.rank == 0 || 2 * cosines.shape[cosines.rank - 1] > shape.back()) {
      reject("cosines has shape ", shape_text(cosines),
             "; expected at most one for each two features of the input, ", shape_text(shape));
    }
    shape.back() = cosines.shape[cosines.rank - 1];
    return addend_for(inputs[which].name, *call.inputs[which], shape);
  }

  static Tensor infer(const ak_op_call& call) {
    require_type("input", *call.inputs[kInput], {AK_F32});
    pairs_neighbours(call);
    for (const Operand which : {kCosines, kSines}) table(call, which);
    return {nullptr, AK_F32, shape_of(*call.inputs[kInput])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const Tensor cosines = table(call, kCosines), sines = table(call, kSines);
    const std::vector<const ak_tensor*> tensors{call.inputs[kInput], &cosines, &sines,
                                                call.outputs[0]};
    const int last = cosines.rank - 1;
    const int64_t pairs = cosines.shape[last], features = tensors[kInput]->shape[last];
    for_each_part(
        merged_axes(tensors, last), 3, [&](const std::vector<Axis>& rows, const Offsets& offsets) {
          // A pair's members are `apart`, and the pairs `step` apart. A copy reads no table.
          const auto turn = [&](int64_t first, int64_t count, int64_t apart, int64_t step) {
            if (count == 0) return;
            const bool only_copies = apart == 0;
            Launch launch{"f32",
                          {},
                          {},
                          planner.threads_for(points_in(rows) * static_cast<double>(count), 6e3)};
            for (int32_t place = kInput; place <= kOutput; ++place) {
              const bool is_table = place == kCosines || place == kSines;
              const int32_t from = is_table && only_copies ? kInput : place;
              const int64_t stride = tensors[from]->strides[last];
              View view(from);
              view.offset = offsets[from] + first * stride;
              if (!is_table) view.dimension(2, apart * stride);
              launch.views.push_back(
                  view.dimension(count, (is_table ? 1 : step) * stride).dimensions(rows, from));
            }
            planner.launch({"dense_pairs", "pairs"}, launch.set("only_copies", only_copies));
          };
          pairs_neighbours(call) ? turn(0, pairs, 1, 2) : turn(0, pairs, pairs, 1);
          turn(2 * pairs, features - 2 * pairs, 0, 1);
        });
  }

  static void samples(Samples& samples) {
    const auto dense = [](const Shape& shape) { return Samples::dense(AK_F32, shape); };
    for (const char* pairing : {"halves", "neighbours"}) {
      for (const int64_t pairs : {32, 5}) {
        samples.add({dense({5, 3, 64}), dense({5, 1, pairs}), dense({5, 1, pairs})},
                    dense({5, 3, 64}), {string_attribute("pairing", pairing)});
      }
    }
  }
};

struct AnyRotary : WithHalves<Rotary> {
  // A copy of features that are not turned gives the kernel its input for tables.
  static void plan(const ak_op_call& call, Planner& planner) {
    const bool turns_all =
        2 * shape_of(*call.inputs[kCosines]).back() == shape_of(*call.inputs[kInput]).back();
    turns_all ? WithWideInputs<Rotary, 1U << kCosines | 1U << kSines>::plan(call, planner)
              : WithHalves::plan(call, planner);
  }

  static void samples(Samples& samples) {
    WithHalves::samples(samples);
    const Tensor angles = Samples::dense(AK_F32, {5, 1, 32});
    for (const DLDataType type : {AK_F16, AK_BF16})
      samples.add({Samples::dense(type, {5, 3, 64}), angles, angles},
                  Samples::dense(type, {5, 3, 64}));
  }
};

constexpr ak_op kRotary = define_op<AnyRotary>(ak_rotary_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_rotary_op() { return &autokernel::ops::kRotary; }
