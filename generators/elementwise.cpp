#include "generators/formulas.h"
#include "generators/stored.h"
#include "schedules/contract.h"
#include "schedules/elements.h"
#include "schedules/ops/interpreter.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;
using namespace contract::interpreter;

// Runs a short program at each point. Each step writes a function of some slots to another.
class Elementwise : public Generator<Elementwise> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<void, 4>[kFloatInputs]> floats { "floats" };
  Input<Buffer<uint8_t, 4>[kBoolInputs]> bools { "bools" };
  Input<int> present{"present"};  // A bit for each input.
  Input<int> step_count{"step_count"};
  Input<int[kMostSteps]> steps{"steps"};
  Input<float[kMostNumbers]> numbers{"numbers"};
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    floats.set_type(Element::named(types).stored());
    output.set_type(Element::named(types, 1).stored());
  }

  void generate() {
    const std::vector<Var> at = coordinates(4);
    const Var index("index");
    const StoredFloats stored(types, get_target());
    const auto slot = [&](const Expr& which) {
      return stages_.slots(at[0], at[1], which, at[2], at[3]);
    };
    slot(index) = undef<float>();
    for (int i = 0; i < kFloatInputs + kBoolInputs; ++i) {
      const RDom once(0, (present >> i) & 1, "load_" + std::to_string(i));
      slot(clamp(once, 0, 0) + i) = i < kFloatInputs
                                        ? stored.read(floats[i](at))
                                        : select(bools[i - kFloatInputs](at) != 0, 1.0F, 0.0F);
    }

    const RDom step(0, step_count, "step");
    const Func word = stages_.word, number = stages_.number;
    const auto field = [&](int which) {
      return (word(step) >> (which * kFieldBits)) & (kSlots - 1);
    };
    word(index) = pick(index, {steps.begin(), steps.end()});
    number(index) =
        pick((word(index) >> kFieldBits) & (kSlots - 1), {numbers.begin(), numbers.end()});
    auto formulas = formulas_of(slot(field(1)), slot(field(2)), slot(field(3)));
    formulas["number"] = number(step);
    std::vector<Expr> results;
    for (const auto& function : kFunctions)
      results.push_back(formulas.at(std::string(function.name)));
    slot(field(0)) = pick(word(step) >> (4 * kFieldBits), results);

    output(at) = output.type().bits() == 8 ? cast(output.type(), slot(0)) : stored.written(slot(0));
  }

  void schedule() {
    for (int i = 0; i < kFloatInputs; ++i) any_strides({ImageParam(floats.at(i))});
    for (int i = 0; i < kBoolInputs; ++i) any_strides({ImageParam(bools.at(i))});
    schedule_interpreter(get_pipeline(), stages_, output, get_target());
  }

 private:
  InterpreterStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Elementwise, elementwise)
