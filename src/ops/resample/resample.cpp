#include "schemas/resample.h"
#include "src/ops/resample/reference.h"
#include "src/ops/shared/bytes.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/halves.h"
#include "src/ops/shared/window.h"

namespace autokernel::ops {
namespace {

struct Resample : schema::resample::Declaration {
  static constexpr auto reference = reference::resample;

  static Tensor infer(const ak_op_call& call) {
    require_images("input", *call.inputs[0], {AK_F32, AK_U8, AK_I8});
    Shape shape = shape_of(*call.inputs[0]);
    for (const int i : {1, 3}) {
      const ak_tensor &sources = *call.inputs[i], &weights = *call.inputs[i + 1];
      require_type(inputs[i].name, sources, {AK_I32});
      require_type(inputs[i + 1].name, weights, {AK_F32});
      if (sources.rank != 2 || sources.shape[1] == 0 || !same_shape(sources, weights)) {
        reject(inputs[i].name, " and ", inputs[i + 1].name, " have shapes ", shape_text(sources),
               " and ", shape_text(weights),
               "; expected one shape (outputs, taps), with at least one tap");
      }
      shape[2 + i / 2] = sources.shape[0];
    }
    return {nullptr, call.inputs[0]->dtype, shape};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    for (const int i : {1, 3})
      require_indices(planner, i, *call.inputs[i], call.inputs[0]->shape[2 + i / 2], "f32");
    const double work = static_cast<double>(element_count(*call.outputs[0])) *
                        static_cast<double>(call.inputs[1]->shape[1] * call.inputs[3]->shape[1]);
    const DLDataType type = call.inputs[0]->dtype;
    Launch launch{is_real(type) ? "f32" : "u8",
                  {image_view(0, *call.inputs[0])},
                  {scalar(flip_of(type))},
                  planner.threads_for(work, 32e3)};
    for (int i = 1; i < 5; ++i) {
      const ak_tensor& table = *call.inputs[i];
      launch.views.push_back(View(i)
                                 .dimension(table.shape[1], table.strides[1])
                                 .dimension(table.shape[0], table.strides[0]));
    }
    launch.views.push_back(image_view(5, *call.outputs[0]));
    planner.launch({"channels"}, launch);
  }

  static void samples(Samples& samples) {
    const auto dense = Samples::dense;
    for (const Tensor& image :
         {dense(AK_F32, {2, 19, 5, 6}), channels_last(2, 19, 5, 6),
          retyped(channels_last(2, 19, 5, 6), AK_I8), retyped(channels_last(2, 19, 5, 6), AK_F16),
          retyped(channels_last(2, 19, 5, 6), AK_BF16)}) {
      samples.add({image, dense(AK_I32, {7, 2}), dense(AK_F32, {7, 2}), dense(AK_I32, {4, 3}),
                   dense(AK_F32, {4, 3})},
                  retyped(channels_last(2, 19, 7, 4), image.dtype));
    }
  }
};

constexpr ak_op kResample = define_op<WithWideInputs<Resample, 0b10100>>(ak_resample_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_resample_op() { return &autokernel::ops::kResample; }
