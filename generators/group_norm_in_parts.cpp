#include "generators/activation.h"
#include "generators/stored.h"
#include "schedules/functions.h"
#include "schedules/ops/norm.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// group_norm from one read for its statistics. Each channel's pixels are cut into short parts,
// whose means and squared deviations are then combined.
class GroupNormInParts : public Generator<GroupNormInParts>, public Activation {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"};  // (channel, pixel, image)
  Input<Buffer<>> scale{"scale"}, bias{"bias"};
  Input<int> groups{"groups"}, part_length{"part_length"};
  Input<float> epsilon{"epsilon"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 3, input, output);
    declare(Element::named(types), 1, scale, bias);
  }

  void generate() {
    const StoredFloats floats(types, get_target());
    const Var c("c"), pixel("pixel"), part("part"), group("group"), image("image");
    const Expr pixels = input.height(), members = max(input.width() / max(groups, 1), 1);
    const Expr length = stages_.part_length = GroupNormStages::whole_rounds(part_length);
    const Expr parts = (pixels + length - 1) / length;
    const auto count_in = [&](const Expr& which) { return min(pixels - which * length, length); };

    // Taken from the part's first value, the squares do not cancel where the mean is large.
    const RDom k(0, length, "k");
    stages_.first(c, part, image) = floats.read(input(c, min(part * length, pixels - 1), image));
    const Expr first = stages_.first(c, part, image);
    const Expr away = select(
        k < count_in(part),
        ieee::sub(floats.read(input(c, min(part * length + k, pixels - 1), image)), first), 0.0F);
    const FuncRef sums = stages_.sums(c, part, image);
    stages_.sums(c, part, image) = {0.0F, 0.0F};
    stages_.sums(c, part, image) = {sums[0] + away, sums[1] + away * away};
    const Expr shift = ieee::div(sums[0], cast<float>(count_in(part)));
    stages_.moments(c, part, image) = {ieee::add(first, shift), sums[1] - sums[0] * shift};

    const Expr count = cast<float>(members * pixels);
    const auto over_group = [&](const char* name, const auto& term) {
      return stages_.sum_over_group(
          name, {group, image}, members, parts, [&](const Expr& member, const Expr& which) {
            const Expr channel =
                unsafe_promise_clamped(group * members + member, 0, input.width() - 1);
            const FuncRef own = stages_.moments(channel, which, image);
            return term(cast<float>(count_in(which)), own[0], own[1]);
          });
    };
    const Expr mean = ieee::div(
        over_group("total", [](const Expr& n, const Expr& own, const Expr&) { return n * own; }),
        count);
    const Expr spread =
        over_group("spread", [&](const Expr& n, const Expr& own, const Expr& squares) {
          return squares + n * ieee::sub(own, mean) * ieee::sub(own, mean);
        });
    stages_.statistics(group, image) = {
        mean, ieee::div(1.0F, square_root(ieee::div(spread, count) + epsilon))};

    const FuncRef of_group = stages_.statistics(clamp(c / members, 0, groups - 1), image);
    stages_.factors(c, image) = {of_group[0], of_group[1] * floats.read(scale(c)),
                                 floats.read(bias(c))};
    const FuncRef factors = stages_.factors(c, image);
    stages_.normal(c, pixel, image) =
        ieee::sub(floats.read(input(c, min(pixel, pixels - 1), image)), factors[0]) * factors[1] +
        factors[2];
    output(c, pixel, image) = floats.written(
        activate(stages_.normal(c, pixel, image), slope, floats.element.type.bits() == 16));
  }

  void schedule() { stages_.schedule(get_pipeline(), output, input, {scale, bias}); }

 private:
  GroupNormStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::GroupNormInParts, group_norm_in_parts)
