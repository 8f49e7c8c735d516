#include "tests/support/on_target.h"

namespace autokernel::testing {
namespace {

// Every tensor here is a view of one block, which no refused call may change.
class BadInput : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_THAT(memory_, ::testing::Each(7)); }

  Tensor fresh(DLDataType type, const Shape& shape) {
    used_ += 4096;
    return {&memory_.at(used_), type, shape};
  }

  Context context_{ContextOptions(AK_BACKEND_CPU)};
  std::vector<uint8_t> memory_ = std::vector<uint8_t>(1 << 18, 7);
  size_t used_ = 0;
  Tensor x_ = fresh(AK_F32, {4, 6});
  Tensor y_ = fresh(AK_F32, {4, 6});
  Tensor z_ = fresh(AK_F32, {4, 6});
};

#define EXPECT_INVALID(work, text) EXPECT_REFUSED(work, AK_INVALID_ARGUMENT, text)

TEST_F(BadInput, NamesTheOpTheArgumentWhatCameAndWhatWasExpected) {
  EXPECT_INVALID(add(context_, x_, fresh(AK_F16, {4, 6}), z_), "add: y has type f16; expected f32");
  EXPECT_INVALID(add(context_, x_, y_, fresh(AK_I32, {4, 6})), "add: z has type i32; expected f32");
  EXPECT_INVALID(add(context_, fresh(dtype_of<double>(), {2}), y_, z_),
                 "x has type f64; expected f32 or f16");
  EXPECT_INVALID(add(context_, x_, fresh(AK_F32, {4}), z_),
                 "y has shape (4); expected one that broadcasts with x's (4, 6)");
  EXPECT_INVALID(add(context_, x_, y_, fresh(AK_F32, {6, 4})),
                 "z has shape (6, 4); expected (4, 6)");
}

TEST_F(BadInput, NullPointers) {
  EXPECT_INVALID(check(ak_add(nullptr, &x_, &y_, &z_, nullptr)), "context is null");
  EXPECT_INVALID(check(ak_add(context_.get(), &x_, nullptr, &z_, nullptr)), "y is null");
  EXPECT_INVALID(check(ak_add(context_.get(), &x_, &y_, nullptr, nullptr)), "z is null");
  EXPECT_INVALID(add(context_, Tensor(nullptr, AK_F32, {4, 6}), y_, z_),
                 "x has a null data pointer");
  EXPECT_INVALID(check(ak_call(context_.get(), nullptr, nullptr, nullptr)), "op is null");
  EXPECT_INVALID(check(ak_call(context_.get(), ak_add_op(), nullptr, nullptr)),
                 "arguments is null");
  EXPECT_INVALID(check(ak_run(nullptr, nullptr, 0, nullptr, 0, nullptr)), "plan is null");
}

TEST_F(BadInput, MalformedTensors) {
  const auto with_x = [&](auto change) {
    Tensor x = x_;
    change(x);
    add(context_, x, y_, z_);
  };
  EXPECT_INVALID(with_x([](Tensor& x) { x.struct_size = 0; }), "x has struct_size 0");
  EXPECT_INVALID(with_x([](Tensor& x) { x.rank = 9; }), "x has rank 9; expected 0 to 8");
  EXPECT_INVALID(with_x([](Tensor& x) { x.shape[0] = -4; }), "extents cannot be negative");
  EXPECT_INVALID(with_x([](Tensor& x) { x.dtype.lanes = 4; }), "x has type f32x4");
  EXPECT_INVALID(with_x([](Tensor& x) { x.byte_offset = 2; }), "x is not aligned");
  EXPECT_INVALID(with_x([](Tensor& x) { x.layout = 9; }), "x has layout 9");
  EXPECT_INVALID(with_x([](Tensor& x) { x.device.device_type = kDLCUDA; }),
                 "x is on cuda device 0");
  ak_report unsized{};
  EXPECT_INVALID(check(ak_add(context_.get(), &x_, &y_, &z_, &unsized)),
                 "report has struct_size 0");
}

TEST_F(BadInput, Overlaps) {
  const Tensor row = fresh(AK_F32, {25});
  EXPECT_INVALID(add(context_, row.sliced(0, 0, 24), row.sliced(0, 0, 24), row.sliced(0, 1, 24)),
                 "z partly overlaps x");
  EXPECT_INVALID(add(context_, x_, z_.sliced(0, 0, 1), z_), "z partly overlaps y");
  const Tensor square = fresh(AK_F32, {4, 4});
  EXPECT_INVALID(add(context_, square.transposed(0, 1), square, square), "z partly overlaps x");
  EXPECT_INVALID(sharpen(context_, x_, x_),
                 "output overlaps input, which cannot be overwritten in place");
  EXPECT_INVALID(gemm(context_, square, fresh(AK_F32, {4, 4}), square), "c overlaps a");
  const Tensor table = fresh(AK_U8, {256});
  EXPECT_INVALID(lut(context_, fresh(AK_U8, {256}), table, table), "output overlaps table");
  z_.strides[0] = 0;
  EXPECT_INVALID(add(context_, x_, y_, z_), "so its elements overlap");
}

TEST_F(BadInput, SizesPastTheLimitAreRefusedBeforeAnythingIsTouched) {
  const Tensor image = fresh(AK_U8, {40960, 81920, 3});
  EXPECT_REFUSED(sharpen(context_, image, image), AK_TOO_LARGE, "limit of 2000000000 elements");
  const int64_t huge = int64_t{1} << 32;
  for (const Shape& shape : {Shape{huge, huge}, {INT64_MAX, INT64_MAX, 2}, {0, huge, huge}}) {
    const Tensor overflowing = fresh(AK_F32, shape);
    EXPECT_REFUSED(add(context_, overflowing, overflowing, overflowing), AK_TOO_LARGE, "limit");
    EXPECT_REFUSED(DeviceTensor(context_, AK_F32, shape), AK_TOO_LARGE, "limit");
  }
  EXPECT_REFUSED(add(context_, fresh(AK_U8, {50000, 1}), fresh(AK_U8, {50000}), z_), AK_TOO_LARGE,
                 "z has shape (50000, 50000)");
  x_.strides[0] = INT64_MIN;
  EXPECT_REFUSED(add(context_, x_, y_, z_), AK_TOO_LARGE, "x has strides that span");
}

TEST_F(BadInput, AttributesAndOperandCounts) {
  const auto run_sharpen = [&](ak_attribute attribute) {
    call(context_, ak_sharpen_op(), {{x_}, {z_}, {attribute}});
  };
  EXPECT_INVALID(run_sharpen(int_attribute("radius", 2)), "no attribute \"radius\"; expected axes");
  EXPECT_INVALID(run_sharpen(int_attribute("axes", 2)), "axes is an integer; expected a string");
  EXPECT_INVALID(run_sharpen(string_attribute("axes", "whc")),
                 "axes is \"whc\"; expected hwc or chw");
  EXPECT_INVALID(call(context_, ak_add_op(), {{x_}, {z_}}), "input y is missing");
  EXPECT_INVALID(call(context_, ak_add_op(), {{x_, y_, x_}, {z_}}), "got 3 inputs");
  EXPECT_INVALID(call(context_, ak_add_op(), {{x_, y_}}), "got 0 outputs");
  EXPECT_REFUSED(call(context_, ak_add_op(), {{x_, y_}, {z_}, {}, "fastest"}), AK_UNSUPPORTED,
                 "as variant fastest");
}

TEST_F(BadInput, ImagesAndTables) {
  const Tensor image = fresh(AK_U8, {5, 6, 3});
  const Tensor output = fresh(AK_U8, {5, 6, 3});
  EXPECT_INVALID(sharpen(context_, image, output, AK_AXES_CHW),
                 "5 channels with axes chw; expected 1 to 4");
  EXPECT_INVALID(sharpen(context_, fresh(AK_U8, {5}), output), "rank 2, 3 or 4");
  EXPECT_INVALID(lut(context_, image, fresh(AK_U8, {255}), output),
                 "table has shape (255); expected (256)");
  EXPECT_INVALID(lut(context_, image, fresh(AK_U8, {2, 256}), output), "or (3, 256)");
  EXPECT_INVALID(lut(context_, image, fresh(AK_U16, {256}), output), "table has type u16");
  EXPECT_INVALID(lut(context_, image, fresh(AK_U8, {256}), output, 3),
                 "channel_axis is 3; expected -3 to 2");
  EXPECT_INVALID(sharpen_lut(context_, x_, fresh(AK_U8, {256}), z_), "input has type f32");
}

TEST_F(BadInput, Products) {
  const Tensor b = fresh(AK_F32, {6, 6});
  EXPECT_INVALID(gemm(context_, x_, y_, z_), "op(b) has shape (4, 6); expected 6 rows");
  EXPECT_INVALID(gemm(context_, fresh(AK_F32, {6}), b, z_), "expected a matrix");
  EXPECT_INVALID(gemm(context_, fresh(AK_F32, {2, 4, 6}), fresh(AK_F32, {3, 6, 6}), z_),
                 "b has batch shape (3)");
  const auto with = [&](auto change) {
    GemmOptions options;
    change(options);
    gemm(context_, x_, b, z_, options);
  };
  EXPECT_INVALID(with([&](GemmOptions& o) { o.bias = &y_; }),
                 "bias has shape (4, 6); expected (6), (1, 6) or (4, 1)");
  EXPECT_INVALID(with([&](GemmOptions& o) { o.residual = &b; }), "residual has shape (6, 6)");
  EXPECT_INVALID(with([](GemmOptions& o) { o.alpha = NAN; }), "alpha is NaN");
  EXPECT_INVALID(with([](GemmOptions& o) {
                   o.activation = AK_ACTIVATION_CLAMP;
                   o.clamp_max = -1;
                 }),
                 "clamp_min is 0; expected at most clamp_max, -1");
}

TEST_F(BadInput, PackedWeights) {
  const PackedWeights packed(context_, ak_gemm_op(), fresh(AK_F32, {6, 6}));
  GemmOptions transposed;
  transposed.transpose_b = 1;
  EXPECT_INVALID(gemm(context_, x_, packed.tensor(), z_, transposed),
                 "not packed by gemm with transpose_b = 1");
  EXPECT_INVALID(gemm(context_, packed.tensor(), packed.tensor(), z_), "a has layout");
  EXPECT_INVALID(PackedWeights(context_, ak_gemm_op(), packed.tensor()), "packed already");
  EXPECT_INVALID(PackedWeights(context_, ak_gemm_op(), fresh(AK_F32, {2, 6, 6})),
                 "only one matrix");
  EXPECT_REFUSED(PackedWeights(context_, ak_add_op(), x_), AK_UNSUPPORTED, "no weights");
}

TEST_F(BadInput, APlanRechecksEachRunsAddressesAndScratch) {
  const Arguments arguments{{x_, fresh(AK_F32, {6, 6})}, {z_}};
  const Plan plan(context_, ak_gemm_op(), arguments);
  const std::vector<ak_address> good = arguments.addresses();
  EXPECT_INVALID(plan.run({good[0], good[1]}), "got 2 addresses; expected 3");
  EXPECT_INVALID(plan.run({good[0], good[1], {x_.data, 8}}), "c overlaps a");
  EXPECT_INVALID(plan.run({good[0], {good[1].data, 1}, good[2]}), "b is not aligned");
  EXPECT_INVALID(check(ak_run(plan.get(), good.data(), 3, y_.data, 1, nullptr)),
                 "scratch has 1 bytes");
}

}  // namespace
}  // namespace autokernel::testing
