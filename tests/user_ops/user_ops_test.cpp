#include <numeric>

#include "tests/support/events.h"
#include "tests/support/on_target.h"
#include "tests/support/shapes.h"
#include "user_census.h"
#include "user_column_sums.h"
#include "user_miscompiled.h"
#include "user_mix.h"
#include "user_product.h"
#include "user_slope.h"
#include "user_smooth.h"
#include "user_square.h"
#include "user_thumbnail.h"

namespace autokernel::testing {
namespace {

using ::testing::HasSubstr;

using UserOps = OnTarget;

Operand random_operand(DLDataType type, const Shape& shape, Random& random) {
  return Operand(type, shape, any_layout(random), random).fill(random);
}

TEST_P(UserOps, ThatAreElementwiseBroadcastAtAnyRank) {
  Random random(40);
  for (int round = 0; round < 40; ++round) {
    const DLDataType type = round % 2 == 0 ? AK_F32 : AK_U8;
    Shape shape = any_shape(random);
    if (shape.size() > 3) shape.resize(3);
    Shape narrow = shape;
    for (int64_t& extent : narrow) extent = random.one_in(3) ? 1 : extent;
    const Operand x = random_operand(type, shape, random);
    const Operand y = random_operand(type, narrow, random);
    const Operand z = random.one_in(3) ? x : Operand(type, shape, any_layout(random), random);
    const Operand wide_y = y.with_view(broadcast_to(y.view, shape));
    check_call({user_mix_op(), {x, y}, z, {float_attribute("weight", 0.5)}}, [&](const Index& at) {
      const double mean = (x.at(at) + wide_y.at(at)) / 2;
      return same_type(type, AK_U8) ? Expected{std::floor(mean)} : Expected{mean, 1e-6};
    });
  }
  expect_every_kernel_ran(user_mix_op());
}

TEST_P(UserOps, PassTemporariesBetweenTheirStages) {
  Random random(41);
  for (int round = 0; round < 25; ++round) {
    const Shape shape{random.between(1, 3), random.between(1, 40),
                      random.pick<int64_t>({1, 3, 33, 130})};
    const Operand image = random_operand(AK_U8, shape, random);
    check_call({user_smooth_op(), {image}, Operand(AK_U16, shape, any_layout(random), random)},
               [&](const Index& at) {
                 double sum = 0;
                 for (int i = 0; i < 9; ++i) {
                   sum += image.at({at[0], std::clamp<int64_t>(at[1] + i / 3 - 1, 0, shape[1] - 1),
                                    std::clamp<int64_t>(at[2] + i % 3 - 1, 0, shape[2] - 1)});
                 }
                 return Expected{sum};
               });
  }
  expect_every_kernel_ran(user_smooth_op());
}

TEST_P(UserOps, RunAnAutoschedulersKernelWhereItFitsAndTheGeneralOneElsewhere) {
  Random random(42);
  for (int round = 0; round < 12; ++round) {
    const auto extent = [&] { return round == 0 ? 128 : random.between(1, 140); };
    const int64_t m = extent(), n = extent(), k = extent();
    const Layout layout = round < 6 ? Layout::kDense : any_layout(random);
    const Operand a = Operand(AK_F32, {m, k}, layout, random).fill(random);
    const Operand b = Operand(AK_F32, {k, n}, layout, random).fill(random);
    check_call({user_product_op(), {a, b}, Operand(AK_F32, {m, n}, layout, random)},
               [&](const Index& at) {
                 double sum = 0;
                 for (int64_t i = 0; i < k; ++i) sum += a.at({at[0], i}) * b.at({i, at[1]});
                 return Expected{sum, 1e-4};
               });
  }
  expect_every_kernel_ran(user_product_op());
}

TEST_P(UserOps, KeepTheirOwnScheduleAndStillTakeAnyLayout) {
  Random random(43);
  for (int round = 0; round < 25; ++round) {
    const int64_t rows = random.between(1, 9), columns = random.between(1, 40);
    const Operand heights = random_operand(AK_I32, {rows, columns + 1}, random);
    check_call(
        {user_slope_op(), {heights}, Operand(AK_I32, {rows, columns}, any_layout(random), random)},
        [&](const Index& at) {
          const double slope =
              std::floor(heights.at({at[0], at[1] + 1}) / 2) - std::floor(heights.at(at) / 2);
          return Expected{slope};
        });
  }
  expect_every_kernel_ran(user_slope_op());
}

TEST_P(UserOps, NeedNotReadTheStartOfAnInput) {
  Random random(45);
  for (const int64_t width : {1, 8, 37, 640, 1920}) {
    const Operand image = random_operand(AK_I16, {4, width}, random);
    check_call({user_thumbnail_op(), {image}, Operand(AK_I16, {3, 8}, any_layout(random), random)},
               [&](const Index& at) {
                 return Expected{image.at({at[0] + 1, (2 * at[1] + 1) * width / 16})};
               });
  }
}

TEST_P(UserOps, TakeLeadingAxesAsABatchThatBroadcasts) {
  Random random(46);
  for (int round = 0; round < 8; ++round) {
    const Operand a = random_operand(AK_F32, {2, 1, 4, 5}, random),
                  b = random_operand(AK_F32, {3, 5, 6}, random);
    check_call(
        {user_product_op(), {a, b}, Operand(AK_F32, {2, 3, 4, 6}, any_layout(random), random)},
        [&](const Index& at) {
          double sum = 0;
          for (int64_t i = 0; i < 5; ++i)
            sum += a.at({at[0], 0, at[2], i}) * b.at({at[1], i, at[3]});
          return Expected{sum, 1e-5};
        });
  }
}

TEST_P(UserOps, ReuseOurScheduleStepsAndHalfPrecision) {
  Random random(44);
  for (int round = 0; round < 20; ++round) {
    const Shape shape{random.between(1, 5), random.pick<int64_t>({1, 16, 67})};
    const Operand x = random_operand(AK_F16, shape, random);
    check_call({user_square_op(), {x}, Operand(AK_F16, shape, any_layout(random), random)},
               [&](const Index& at) { return Expected{rounded_to_half(x.at(at) * x.at(at))}; });
  }
  expect_every_kernel_ran(user_square_op());
}

TEST_P(UserOps, CanStageAsynchronously) {
  Random random(45);
  for (const int64_t rows : {1, 4, 9, 12, 13, 101}) {
    const Operand matrix = Operand(AK_F32, {rows, 192}, Layout::kDense, random).fill(random);
    check_call({user_column_sums_op(), {matrix}, Operand(AK_F32, {192}, Layout::kDense, random)},
               [&](const Index& at) {
                 double sum = 0;
                 for (int64_t row = 0; row < rows; ++row) sum += matrix.at({row, at[0]});
                 return Expected{sum, 1e-4};
               });
  }
  expect_every_kernel_ran(user_column_sums_op());
}

TEST_P(UserOps, HaveATypedFunctionWithEveryOutput) {
  std::vector<uint8_t> values(40);
  std::iota(values.begin(), values.end(), 0);
  std::vector<int32_t> counts(16, -1);
  int32_t total = -1;
  const Tensor in(values.data(), {40}), bins(counts.data(), {16}), sum(&total, {});
  Report report;
  check(user_census(context().get(), &in, &bins, &sum, &report));
  EXPECT_EQ(report.backend, GetParam().backend);
  EXPECT_THAT(counts, ::testing::ElementsAre(16, 16, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_EQ(total, 780);
}

TEST_P(UserOps, PassTheSelfCheck) {
  for (const ak_op* op : {user_mix_op(), user_smooth_op(), user_product_op(), user_census_op(),
                          user_slope_op(), user_square_op(), user_thumbnail_op()}) {
    const auto expect_passed = [](const ak_verdict* verdict, void*) {
      EXPECT_EQ(verdict->status, AK_OK) << verdict->kernel << ": " << verdict->message;
    };
    EXPECT_EQ(ak_verify(context().get(), op, expect_passed, nullptr), AK_OK) << ak_last_error();
  }
}

ON_EVERY_TARGET(UserOps);

Context cpu_context() { return Context(ContextOptions(AK_BACKEND_CPU)); }

std::string loop_nest(const ak_op* op, const std::string& name) {
  for (int i = 0; i < op->kernels->count; ++i) {
    if (op->kernels->kernels[i]->name == name) return unpacked(op->kernels->kernels[i]->loop_nest);
  }
  return "no such kernel";
}

TEST(UserOpSchedules, DefaultToVectorsAndThreadsOrToTiles) {
  EXPECT_THAT(
      loop_nest(user_smooth_op(), "smooth.u8.fast.baseline"),
      AllOf(HasSubstr("parallel "), HasSubstr("sums[...] = uint16x8"), HasSubstr("allocate rows")));
  for (const std::string backend : {"opencl", "cuda", "metal"}) {
    EXPECT_THAT(loop_nest(user_slope_op(), "slope.i32.fast." + backend),
                AllOf(HasSubstr("gpu_thread thread_id_x"), HasSubstr("gpu_thread thread_id_y")));
  }
  EXPECT_THAT(loop_nest(user_slope_op(), "slope.i32.fast.baseline"), HasSubstr("int32x16"));
  EXPECT_NE(loop_nest(user_product_op(), "product.f32.fast.baseline").find("parallel"),
            std::string::npos);
  EXPECT_THAT(loop_nest(user_product_op(), "product.f32.fast.baseline"),
              Not(HasSubstr("ak_vector")));
}

TEST(UserOpBatches, MayHaveManyItemsUpToALimit) {
  std::vector<float> values(65537), squares(values.size());
  std::iota(values.begin(), values.end(), 0.0F);
  const auto square = [&](int64_t items) {
    const Tensor x(values.data(), {items, 1, 1});
    call(cpu_context(), user_product_op(), {{x, x}, {Tensor(squares.data(), {items, 1, 1})}});
  };
  EXPECT_REFUSED(square(65537), AK_UNSUPPORTED, "this batch would take more than 65536 launches");
  square(65536);
  for (size_t i = 0; i < 65536; ++i) ASSERT_EQ(squares[i], values[i] * values[i]) << i;
}

TEST(UserOpSchedules, UseTheContextsThreads) {
  Events events;
  ContextOptions options(AK_BACKEND_CPU);
  options.threads = 3;
  std::vector<float> values(1 << 20, 2);
  const Tensor tensor(values.data(), {1 << 10, 1 << 10});
  call(Context(events.attached_to(options)), user_mix_op(), {{tensor, tensor}, {tensor}});
  ASSERT_EQ(events.count(AK_EVENT_LAUNCH), 1U);
  EXPECT_EQ(events.all.back().raw.group[0], 3);
}

TEST(UserOpSchedules, AreCaughtByTheSelfCheckWhenWrong) {
  EXPECT_EQ(ak_verify(cpu_context().get(), user_miscompiled_op(), nullptr, nullptr),
            AK_CHECK_FAILED);
  EXPECT_THAT(ak_last_error(), HasSubstr("miscompiled.f32.fast."));
}

TEST(UserOpArguments, AreRefusedWithTheCause) {
  const auto dense = Samples::dense;
  const auto refused = [](const ak_op* op, const Arguments& arguments, const char* text) {
    EXPECT_REFUSED(infer(op, arguments), AK_INVALID_ARGUMENT, text);
  };
  const Tensor vector = dense(AK_F32, {4});
  refused(user_mix_op(), {{dense(AK_I32, {4}), vector}}, "mix: x has type i32; expected f32 or u8");
  refused(user_mix_op(), {{vector, dense(AK_U8, {4})}}, "y has type u8; expected f32");
  refused(user_mix_op(), {{vector, dense(AK_F32, {3})}},
          "y has shape (3); expected one that broadcasts with (4)");
  refused(user_mix_op(), {{vector, vector}, {}, {float_attribute("weight", 2)}},
          "weight is 2; expected at most 1");
  refused(user_product_op(), {{vector, vector}}, "a has shape (4); expected rank 2");
  refused(user_product_op(), {{dense(AK_F32, {2, 3}), dense(AK_F32, {4, 5})}},
          "b has shape (4, 5); expected (3, 5)");
  refused(user_product_op(), {{dense(AK_F32, {2, 4, 4}), dense(AK_F32, {3, 4, 4})}},
          "b has shape (3, 4, 4); expected batch axes that broadcast with (2)");
  const Tensor heights = dense(AK_I32, {2, 5});
  refused(user_slope_op(), {{heights}, {}, {int_attribute("reach", 3)}},
          "heights is too small: the op needs indices 0 to 6 of an axis of extent 5");
  refused(user_slope_op(), {{heights}, {}, {int_attribute("reach", int64_t{1} << 32)}},
          "an integer of 32 bits");
  refused(user_slope_op(), {{dense(AK_I32, {2, 0})}}, "slopes would have shape (2, -1)");
}

TEST(UserOpArguments, MayOverlapOnlyWhereNoElementIsComputedTwice) {
  std::vector<Half> values(8);
  const Tensor tensor(values.data(), {2, 4});
  EXPECT_REFUSED(call(cpu_context(), user_square_op(), {{tensor}, {tensor}}), AK_INVALID_ARGUMENT,
                 "cannot be overwritten in place");
}

TEST(OpLibraries, LoadByPathWithTheirTextIntact) {
  const Registry registry = Registry::with_builtins();
  registry.load(USER_OPS_PATH);
  registry.load(USER_OPS_PATH);
  EXPECT_EQ(registry.ops().size(), Registry::with_builtins().ops().size() + 11);
  EXPECT_STREQ(registry.find("mix")->summary, R"(x "and" y; $(not) 100% \n */ @code@)");
}

TEST(OpLibraries, AddNothingWhenTheyCannotAddAll) {
  const Registry registry;
  EXPECT_REFUSED(registry.load("absent.so"), AK_UNAVAILABLE, "./absent.so");
  EXPECT_REFUSED(registry.load(PLUGIN_PATH), AK_UNAVAILABLE, "has no function ak_op_library");
  ak_op namesake = *ak_add_op();
  namesake.name = "slope";
  registry.add(&namesake);
  EXPECT_REFUSED(registry.load(USER_OPS_PATH), AK_INVALID_ARGUMENT,
                 "slope: the registry has another op");
  EXPECT_EQ(registry.ops().size(), 1U);
}

}  // namespace
}  // namespace autokernel::testing
