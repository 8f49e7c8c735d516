#include "tests/support/events.h"
#include "tests/support/references.h"

namespace autokernel::testing {
namespace {

class Gemm : public OnTarget {
 protected:
  void check_product(const Product& product) { check_call(product.call(), product); }

  Product random_product() {
    const DLDataType type = random_.pick({AK_F32, AK_F16, AK_BF16});
    // Half of the cases suit the variants that need whole, aligned vectors.
    const bool aligned = random_.one_in(2);
    const auto extent = [&](int64_t most) {
      const int64_t value = random_.one_in(6) ? 1 : random_.between(1, most);
      return aligned ? (value + 7) / 8 * 8 : value;
    };
    Shape batch(random_.pick({0, 0, 0, 1, 2, 4}));
    for (int64_t& count : batch) count = random_.between(1, batch.size() > 2 ? 2 : 3);
    const int64_t m = extent(batch.empty() ? 80 : 14);
    const int64_t n = extent(batch.empty() ? 150 : 40);
    const int64_t k = random_.one_in(15) ? 0 : extent(random_.one_in(6) ? 530 : 40);

    // f16 weights may meet f32 data, or give f32 sums.
    const bool is_mixed = type.bits == 16 && random_.one_in(same_type(type, AK_F16) ? 2 : 3);
    const DLDataType a_type = is_mixed && (same_type(type, AK_BF16) || random_.one_in(2)) ? AK_F32
                                                                                          : type,
                     c_type = is_mixed ? AK_F32 : type;
    const auto operand = [&](DLDataType own, Shape shape, int64_t rows, int64_t columns,
                             bool transposed = false) {
      shape.insert(shape.end(), {transposed ? columns : rows, transposed ? rows : columns});
      const Layout layout =
          aligned ? random_.pick({Layout::kDense, Layout::kAlignedRows}) : any_layout(random_);
      return Operand(own, shape, layout, random_).fill(random_);
    };
    Shape a_batch = batch;
    Shape b_batch = batch;
    for (size_t axis = 0; axis < batch.size(); ++axis) {
      if (random_.one_in(2)) (random_.one_in(2) ? a_batch : b_batch)[axis] = 1;
    }
    const bool packed = random_.one_in(3);
    if (packed || random_.one_in(5)) std::tie(a_batch, b_batch) = std::pair{batch, Shape{}};
    const bool transpose_a = random_.one_in(3);
    const bool transpose_b = random_.one_in(3);
    Product product{operand(a_type, a_batch, m, k, transpose_a),
                    operand(type, b_batch, k, n, transpose_b), operand(c_type, batch, m, n)};
    product.transpose_a = transpose_a;
    product.transpose_b = transpose_b;
    product.packed = packed;
    if (random_.one_in(2))
      product.bias = random_.one_in(2) ? operand(c_type, {}, 1, n) : operand(c_type, {}, m, 1);
    if (random_.one_in(3)) {
      product.residual = random_.one_in(3)
                             ? product.c
                             : operand(c_type, random_.one_in(2) ? batch : Shape{}, m, n);
    }
    product.alpha = random_.pick({1.0F, 1.0F, -0.75F, 2.5F});
    product.beta = random_.pick({0.0F, 0.0F, 1.0F, -0.5F});
    product.activation = random_.pick({"none", "none", "none", "clamp", "gelu", "gelu_tanh",
                                       "quick_gelu", "silu", "hard_swish", "leaky_relu"});
    const auto vector = [&] {
      return Operand(c_type, {n}, any_layout(random_), random_).fill(random_);
    };
    if (random_.one_in(4)) product.scales = vector();
    if (product.activation[0] == 'l' && random_.one_in(2)) product.slopes = vector();
    product.high = random_.pick({HUGE_VALF, 0.5F});
    if (type.bits == 32 && random_.one_in(2)) product.use_tf32();
    return product;
  }

  Random random_{6};
};

TEST_P(Gemm, MatchesTheReferenceForAnyShapeLayoutAndPostOp) {
  for (int round = 0; round < 600 && !HasFailure(); ++round) check_product(random_product());
  expect_every_kernel_ran(ak_gemm_op());
}

TEST_P(Gemm, IsRightOnBothSidesOfEachTileBlockAndVariantThreshold) {
  for (const int64_t threshold : {2, 16, 32, 64, 128, 256, 512, 1024, 1152, 4096}) {
    for (const int64_t size : {threshold - 1, threshold, threshold + 1}) {
      for (const auto& [m, n, k] :
           {std::array<int64_t, 3>{size, 8, 4}, {8, size, 4}, {1, size, 4}, {8, 4, size}}) {
        Product product = plain_product(AK_F32, m, n, k, random_);
        check_product(product);
        product.packed = true;
        if (on_cpu()) check_product(product);
      }
    }
  }
}

TEST_P(Gemm, IsRightAcrossSeveralTasksAndDepthBlocks) {
  Product product = plain_product(AK_F32, 132, 292, 520, random_);
  product.beta = 2;
  product.c.fill(random_);
  check_product(product);
  product.packed = true;
  check_product(product);
}

TEST_P(Gemm, IsRightWhenEachBlockTakesSeveralTiles) {
  if (GetParam().backend != AK_BACKEND_CUDA) GTEST_SKIP() << "only CUDA's blocks do";
  for (const int64_t k : {8, 136}) {
    Product product = plain_product(AK_F16, 192 * 300 + 5, 8, k, random_);
    check_product(product);
    product.residual =
        Operand(AK_F16, shape_of(product.c.view), Layout::kDense, random_).fill(random_);
    check_product(product);
  }
}

TEST_P(Gemm, IsRightWhenBlocksShareTheSumOfATallTile) {
  if (GetParam().backend != AK_BACKEND_CUDA) GTEST_SKIP() << "only CUDA's blocks do";
  for (const int64_t k : {1024, 1608}) {
    Product product = plain_product(AK_F16, 100, 136, k, random_);
    product.b = Operand(AK_F16, {136, k}, Layout::kDense, random_).fill(random_);
    product.transpose_b = true;
    product.bias = Operand(AK_F16, {1, 136}, Layout::kDense, random_).fill(random_);
    check_product(product);
  }
}

TEST_P(Gemm, IsRightForEveryHeightOfTileAndAcrossBlocksOfC) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU has such tiles";
  std::vector<std::array<int64_t, 3>> shapes{{3400, 16, 270}, {7, 3312, 270}};
  for (int64_t m = 1; m <= 13; ++m) shapes.push_back({m, 96, 300});
  for (const auto& [m, n, k] : shapes) {
    Product product = plain_product(AK_F32, m, n, k, random_);
    check_product(product);
    product.b = Operand(AK_F32, {n, k}, Layout::kDense, random_).fill(random_);
    product.transpose_b = true;
    product.bias = Operand(AK_F32, {1, n}, Layout::kDense, random_).fill(random_);
    check_product(product);
  }
}

TEST_P(Gemm, IsRightForFewRowsOfPackedWeights) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU packs them";
  for (int64_t m = 7; m <= 17; ++m) {
    Product product = plain_product(AK_F32, m, 18 + m, m % 8 == 0 ? 2100 + m : 70, random_);
    product.bias = Operand(AK_F32, {1, 18 + m}, Layout::kDense, random_).fill(random_);
    product.packed = true;
    check_product(product);
  }
}

TEST_P(Gemm, IsRightWhenTheLastPanelOfPackedWeightsIsTakenApart) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU packs them";
  for (const int64_t n : {33, 40, 48, 49, 112, 225}) {
    Product product = plain_product(AK_F32, 67, n, 35, random_);
    const auto filled = [&](const Shape& shape) {
      return Operand(AK_F32, shape, any_layout(random_), random_).fill(random_);
    };
    product.bias = filled(n % 2 == 0 ? Shape{1, n} : Shape{67, 1});
    product.residual = filled({67, n});
    product.scales = filled({n});
    product.slopes = filled({n});
    product.activation = "leaky_relu";
    product.beta = 0.5F;
    product.packed = true;
    check_product(product);
  }
}

TEST_P(Gemm, SharesALongSumOutAmongTheCpusThreads) {
  NEEDS_KERNELS(ak_gemm_op(), AK_F32);
  if (!has_fma()) GTEST_SKIP() << "only CPUs with FMA do";
  for (const int64_t m : {5, 20}) {
    Product product = plain_product(AK_F32, m, 48, 9000, random_);
    product.c.fill(random_);
    product.beta = 2;
    check_product(product);
    EXPECT_THAT(gemm(context(), product.a.view, product.b.view, product.c.view).variant,
                ::testing::StartsWith("sliced"));
  }
}

TEST_P(Gemm, IsRightAcrossSeveralTensorCoreTilesForEveryTranspose) {
  if (GetParam().backend != AK_BACKEND_CUDA) GTEST_SKIP() << "only CUDA has tensor-core kernels";
  for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
    // Each pair of transposes, then ragged throughout, and then only in its columns.
    for (int layout = 0; layout < 6; ++layout) {
      const bool transpose_a = layout / 2 == 1, transpose_b = layout % 2 == 1;
      const int64_t ragged = layout == 4 ? 3 : 0, m = 136 + ragged, n = layout >= 4 ? 267 : 264,
                    k = 456 + ragged;
      const auto matrix = [&](int64_t rows, int64_t columns, bool transposed) {
        return Operand(type, transposed ? Shape{columns, rows} : Shape{rows, columns},
                       Layout::kDense, random_)
            .fill(random_);
      };
      Product product{matrix(m, k, transpose_a),
                      matrix(k, n, transpose_b),
                      matrix(m, n, false),
                      matrix(1, n, false),
                      matrix(m, n, false),
                      transpose_a,
                      transpose_b,
                      0.5F,
                      -1,
                      "gelu"};
      if (type.bits == 32) product.use_tf32();
      check_product(product);
    }
  }
}

TEST_P(Gemm, UsesTensorCoresForHalvesAndForF32OnlyOnRequest) {
  NEEDS_KERNELS(ak_gemm_op(), AK_F32);
  NEEDS_KERNELS(ak_gemm_op(), AK_F16);
  NEEDS_KERNELS(ak_gemm_op(), AK_BF16);
  const int capability = context().device().capability;
  const auto uses_them = [&](DLDataType type, bool allow_tf32) {
    const Product product = plain_product(type, capability > 0 ? 1024 : 8, 1024, 256, random_);
    GemmOptions options;
    options.allow_tf32 = allow_tf32 ? 1 : 0;
    return std::strstr(
               gemm(context(), product.a.view, product.b.view, product.c.view, options).variant,
               "mma") != nullptr;
  };
  EXPECT_EQ(uses_them(AK_F16, false), capability >= 75);
  EXPECT_EQ(uses_them(AK_BF16, false), capability >= 80);
  EXPECT_EQ(uses_them(AK_F32, true), capability >= 80);
  EXPECT_FALSE(uses_them(AK_F32, false));
}

TEST_P(Gemm, MultipliesOneRowByARaggedMatrixAsAVector) {
  NEEDS_KERNELS(ak_gemm_op(), AK_F32);
  const Product product = plain_product(AK_F32, 1, 1000, 1024, random_);
  check_product(product);
  const char* wanted = on_opencl_cpu() ? "items" : "columns";
  EXPECT_EQ(base_variant(gemm(context(), product.a.view, product.b.view, product.c.view).variant),
            wanted);
  // The same memory as a matrix times a column.
  EXPECT_EQ(base_variant(gemm(context(), product.b.view.transposed(0, 1),
                              product.a.view.transposed(0, 1), product.c.view.transposed(0, 1))
                             .variant),
            wanted);
}

TEST_P(Gemm, ReadsALinearLayersHalvesInVectorsForOneRow) {
  if (GetParam().backend != AK_BACKEND_CUDA) GTEST_SKIP() << "only CUDA has that kernel";
  for (const DLDataType type : {AK_F16, AK_BF16}) {
    NEEDS_KERNELS(ak_gemm_op(), type);
    Product product = plain_product(type, 1, 259, 4104, random_);
    const Operand stored = Operand(type, {259, 4104}, Layout::kDense, random_).fill(random_);
    product.b = stored.with_view(stored.view.transposed(0, 1));
    check_product(product);
    EXPECT_EQ(base_variant(gemm(context(), product.a.view, product.b.view, product.c.view).variant),
              "wide_dots");
  }
}

TEST_P(Gemm, ReadsBOnceForEightRows) {
  if (GetParam().backend == AK_BACKEND_CUDA) GTEST_SKIP() << "its rows have blocks of their own";
  NEEDS_KERNELS(ak_gemm_op(), AK_F32);
  Events events;
  ContextOptions alone = options();
  alone.threads = 1;
  const Context traced(events.attached_to(alone));
  const Product product = plain_product(AK_F32, 8, 320, 640, random_);
  EXPECT_EQ(base_variant(gemm(traced, product.a.view, product.b.view, product.c.view).variant),
            on_opencl_cpu() ? "items"
            : !on_cpu()     ? "columns8"
            : has_fma()     ? "unpacked8"
                            : "blocked");
  EXPECT_EQ(events.count(AK_EVENT_LAUNCH), 1U);
  check_product(product);
}

TEST_P(Gemm, IgnoresNaNInWhatAZeroBetaOrAlphaLeavesOut) {
  for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
    Product product = plain_product(type, 20, 36, 12, random_);
    product.c.fill([] { return NAN; });
    check_product(product);
    product.a.fill([] { return NAN; });
    product.c.fill(random_);
    product.alpha = 0;
    product.beta = 3;
    check_product(product);
  }
}

TEST_P(Gemm, KeepsNaNAndInfinityInTheirOwnRowsAndColumns) {
  for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
    for (const char* activation :
         {"none", "clamp", "gelu", "gelu_tanh", "quick_gelu", "silu", "hard_swish", "leaky_relu"}) {
      // The last row, column and step are the ones that a padded tile repeats.
      Product product = plain_product(type, 20, 40, 24, random_);
      product.activation = activation;
      product.a.set({19, 23}, HUGE_VAL);
      product.b.set({23, 39}, NAN);
      check_product(product);
    }
  }
}

TEST_P(Gemm, GeluOfAHugeSumDoesNotOverflow) {
  Product product = plain_product(AK_F32, 20, 40, 1, random_);
  product.a.fill([] { return 1; });
  product.b.fill([&] { return random_.pick({-3e38, -1e13, 1e13, 3e38}); });
  product.activation = "gelu";
  check_product(product);
}

TEST_P(Gemm, SumsHalvesInSinglePrecision) {
  // The mean of 65,536 values above 1: a sum in f16 would overflow, and stall long before that.
  Product product = plain_product(AK_F16, 1, 4, 65536, random_);
  product.a.fill([] { return 1; });
  product.b.fill([&] { return 1.5 + random_.real() / 2; });
  product.alpha = 0x1p-16;
  check_product(product);
}

TEST_P(Gemm, IsRightForABatchOrHeightPastAGridsLimits) {
  const auto batch = [&](int64_t rows, int64_t columns) {
    return Operand(AK_F32, {70000, rows, columns}, Layout::kDense, random_).fill(random_);
  };
  check_product({batch(1, 2), batch(2, 2), batch(1, 2)});
  check_product(plain_product(AK_F32, 70000, 2, 2, random_));
}

TEST_P(Gemm, SharesPackedWeightsBetweenBatchSizesAfterTheOriginalIsGone) {
  NEEDS_KERNELS(ak_gemm_op(), AK_F32);
  std::vector<float> weights{1, 2, 3, 4, 5, 6};
  const PackedWeights packed(context(), ak_gemm_op(), Tensor(weights.data(), {2, 3}));
  weights.assign(6, NAN);
  const std::array<float, 4> a{1, 0, 1, 1};
  std::array<float, 6> c{};
  gemm(context(), Tensor(a.data(), {1, 2}), packed.tensor(), Tensor(c.data(), {1, 3}));
  EXPECT_THAT(c, ::testing::ElementsAre(1, 2, 3, 0, 0, 0));
  gemm(context(), Tensor(a.data(), {2, 2}), packed.tensor(), Tensor(c.data(), {2, 3}));
  EXPECT_THAT(c, ::testing::ElementsAre(1, 2, 3, 5, 7, 9));
}

TEST_P(Gemm, NeedsLittleScratchHoweverLargeTheProduct) {
  NEEDS_KERNELS(ak_gemm_op(), AK_F32);
  NEEDS_KERNELS(ak_gemm_op(), AK_F16);
  for (const auto& [batch, m, n, k] : {std::array<int64_t, 4>{1, 20000, 20000, 20000},
                                       {1, 4097, 4097, 4097},
                                       {1, 20000000, 9, 17},
                                       {1, 49, 512, 46080},
                                       {5000, 300, 300, 300},
                                       {5000, 300, 300, 30},
                                       {5000, 1, 9000, 30}}) {
    for (const DLDataType type : {AK_F32, AK_F16}) {
      const auto matrices = [&, batch = batch](int64_t rows, int64_t columns) {
        return context().wrap(nullptr, type, {batch, rows, columns});
      };
      const Plan plan(context(), ak_gemm_op(),
                      {{matrices(m, k), matrices(k, n)}, {matrices(m, n)}});
      EXPECT_LT(plan.scratch_bytes(), options().threads * (2U << 20));
      EXPECT_LT(plan.device_bytes(), batch * (m * k + k * n + m * n) * type.bits / 8 + (32U << 20));
    }
  }
}

ON_EVERY_TARGET(Gemm);

}  // namespace
}  // namespace autokernel::testing
