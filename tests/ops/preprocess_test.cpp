#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

class Frames : public LayerTest {
 protected:
  using Planes = std::vector<std::optional<Operand>>;

  // Mostly with padded rows, as cameras give them.
  Operand plane(Shape shape) {
    if (random_.one_in(5)) return filled(shape, AK_U8);
    const int64_t width = std::exchange(shape[1], shape[1] + random_.pick({0, 1, 24}));
    const Operand padded = Operand(AK_U8, shape, Layout::kDense, random_).fill(random_);
    return padded.with_view(padded.view.sliced(1, 0, width));
  }

  Planes frame(std::string_view format, int64_t height, int64_t width) {
    if (format.find("gr") == 1 || format.find("rgb") == 0)
      return {plane({height, width, static_cast<int64_t>(format.size())})};
    if (format == "grey") return {plane({height, width})};
    const Shape half{(height + 1) / 2, (width + 1) / 2};
    if (height % 2 == 0 && width % 2 == 0 && random_.one_in(2))
      return {Operand(AK_U8, {height / 2 * 3, width}, Layout::kDense, random_).fill(random_)};
    if (format == "i420") return {plane({height, width}), plane(half), plane(half)};
    return {plane({height, width}), plane({half[0], half[1], 2})};
  }

  void refuses(const Planes& planes, const std::vector<ak_attribute>& attributes,
               const char* cause) {
    Arguments arguments{{}, {}, attributes};
    for (const auto& each : planes) arguments.inputs.emplace_back(each->view);
    EXPECT_REFUSED(infer(ak_preprocess_op(), arguments), AK_INVALID_ARGUMENT, cause);
  }
};

TEST_P(Frames, MatchTheReferenceInAnyFormatGeometryAndLayout) {
  int round = 0;
  repeat(on_cpu() ? 480 : 64, [&] {
    const char* format =
        std::array{"nv12", "rgb", "nv21", "bgra", "i420", "grey", "bgr", "rgba"}[round % 8];
    const char* type = std::array{"f32", "f16", "i8", "u8"}[round++ / 8 % 4];
    const auto side = [&](int64_t most) {
      return random_.one_in(6) ? random_.between(1, 9) : random_.between(40, most);
    };
    const int64_t height = side(60), width = side(150);
    std::vector<ak_attribute> attributes{
        string_attribute("format", format),
        string_attribute("to", type),
        string_attribute("matrix", random_.pick({"bt601", "bt709"})),
        string_attribute("range", random_.pick({"video", "full"})),
        int_attribute("turns", random_.between(-1, 3)),
        string_attribute("flip", random_.pick({"none", "horizontal", "vertical"})),
        int_attribute("height", random_.pick({0, 1, 17, 32, 70})),
        int_attribute("width", random_.pick({0, 3, 19, 32, 97})),
        string_attribute("resize", random_.pick({"nearest", "bilinear", "area"})),
        int_attribute("letterbox", random_.between(0, 1)),
        float_attribute("fill", 114),
        string_attribute("channels", random_.pick({"rgb", "rgb", "bgr", "grey"})),
        string_attribute("axes", random_.pick({"chw", "hwc"})),
        float_attribute("mean_0", 123.7),
        float_attribute("mean_2", 9),
        float_attribute("scale_1", 0.4),
        float_attribute("scale_2", -1.5)};
    if (random_.one_in(2)) {
      const int64_t top = random_.between(0, height / 3), left = random_.between(0, width / 3);
      attributes.insert(
          attributes.end(),
          {int_attribute("crop_top", top), int_attribute("crop_left", left),
           int_attribute("crop_height", random_.between(0, height - top)),
           int_attribute("crop_width", random_.between((width - left) / 2, width - left))});
    }
    const Planes planes = frame(format, height, width);
    Arguments arguments{{}, {}, attributes};
    for (const auto& each : planes) arguments.inputs.emplace_back(each->view);
    const Tensor output = infer(ak_preprocess_op(), arguments)[0];
    layout_ = Layout::kDense;
    check_by_reference(
        {ak_preprocess_op(), planes, blank(output.dtype, shape_of(output)), attributes});
  });
  expect_every_kernel_ran(ak_preprocess_op());
}

TEST_P(Frames, TurnClockwiseAndThenFlip) {
  const std::vector<double> expected{1, 4, 2, 5, 3, 6};
  check_call({ak_preprocess_op(),
              {listed({1, 2, 3, 4, 5, 6}, {2, 3}, AK_U8)},
              blank(AK_F32, {1, 3, 2}),
              {string_attribute("format", "grey"), string_attribute("channels", "grey"),
               int_attribute("turns", 1), string_attribute("flip", "horizontal")}},
             [&](const Index& at) { return Expected{expected[2 * at[1] + at[2]], 1e-5}; });
}

// The standards' own values for pure red.
TEST_P(Frames, HaveTheStatedMatrixAndRange) {
  for (const auto& [matrix, range, y, u, v] : {std::tuple("bt601", "video", 81.0, 90.0, 240.0),
                                               {"bt709", "video", 63, 102, 240},
                                               {"bt601", "full", 76, 85, 255}}) {
    const Operand frame = listed({y, y, y, y, v, u}, {3, 2}, AK_U8);
    std::array<float, 3> colour{};
    PreprocessOptions options("nv21");
    options.matrix = matrix;
    options.range = range;
    preprocess(context(), {frame.view}, Tensor(colour.data(), {3, 1, 1}), options);
    EXPECT_THAT(colour, ::testing::Pointwise(::testing::FloatNear(1), {255, 0, 0}))
        << matrix << range;
  }
}

TEST_P(Frames, WithBadGeometryGetAnErrorThatNamesIt) {
  const Planes rgb{plane({20, 30, 3})};
  const auto as = [](const char* format) {
    return std::vector{string_attribute("format", format)};
  };
  refuses(rgb, {int_attribute("crop_left", 30)},
          "crop_left is 30; expected 0 to 29, in a frame that is 30 wide");
  refuses(rgb, {int_attribute("crop_top", 5), int_attribute("crop_height", 16)},
          "crop_height is 16; expected at most 15 from crop_top 5");
  refuses(rgb, {int_attribute("width", 40000)}, "width is 40000; expected 0 to 32767");
  refuses(rgb, {float_attribute("scale_1", NAN)}, "scale_1 is nan");
  refuses(rgb, as("rgba"), "for rgba, expected (height, width, 4)");
  refuses({rgb[0], rgb[0]}, {}, "chroma was given, but rgb has no such plane");
  refuses({plane({20, 30})}, as("nv12"), "expected a whole frame of (3/2 height, width)");
  refuses({plane({21, 30}), plane({10, 15, 2})}, as("nv12"),
          "chroma has shape (10, 15, 2); expected (11, 15, 2)");
  refuses({plane({20, 30}), plane({10, 15})}, as("i420"), "chroma_v is absent");
  refuses({Operand(AK_U8, {0, 30}, Layout::kDense, random_)}, as("grey"), "the frame is 0 high");
}

ON_EVERY_TARGET(Frames);

}  // namespace
}  // namespace autokernel::testing
