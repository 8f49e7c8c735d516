#include "generators/formulas.h"
#include "generators/stored.h"
#include "schedules/contract.h"
#include "schedules/ops/interpreter.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;
using namespace contract::accumulator;

// Runs a short program at each point. Each step is a function of an accumulator and one operand,
// so that a GPU keeps most results in registers.
class Accumulator : public Generator<Accumulator> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};  // The inputs' own, and the output's.

  Input<int> present{"present"};  // A bit for each input.
  Input<int> step_count{"step_count"};
  Input<int[kMostSteps]> words{"words"};
  Input<float[kMostSteps]> numbers{"numbers"};
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    output.set_type(Element::named(types, 1).stored());
    for (const Port& port : kPorts) {
      inputs_.push_back(add_input<Buffer<>>("input" + std::to_string(inputs_.size()),
                                            element_of(port).stored(), 4));
    }
  }

  void generate() {
    const Var index("index");
    stages_.values(at_[0], index, at_[1], at_[2], at_[3]) = undef<float>();
    held(kAccumulator) = 0.0F;
    for (int port = 0; port < static_cast<int>(inputs_.size()); ++port) {
      const RDom once(0, (present >> port) & 1, "load_" + std::to_string(port));
      slot(clamp(once, 0, 0) + popcount(present & ((1 << port) - 1))) = input(port);
    }

    RDom step(0, 3, 0, step_count, "step");
    stages_.word(index) = pick(index, {words.begin(), words.end()});
    stages_.number(index) = pick(index, {numbers.begin(), numbers.end()});
    const Expr word = stages_.word(step.y);
    const auto field = [&](Field which) { return (word >> which) & kNoSlot; };
    const Expr fetches = step.x == 0, saves = step.x == 2;
    const Expr operand =
        branch(field(kOperand) == kNoSlot, stages_.number(step.y), slot(field(kOperand)));
    const Expr result = pick(word >> kFunction, functions(slot(field(kCondition))));
    step.where(!saves || field(kSave) != kNoSlot);
    held(select(fetches, kFetched, saves, place_of(field(kSave)), kAccumulator)) =
        branch(fetches, operand, branch(saves, held(kAccumulator), result));

    output(at_) = Element::named(types, 1).narrowed(held(kAccumulator), get_target());
  }

  void schedule() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      any_strides({*inputs_[i]});
      if (kPorts[i].is_dense) whole_vectors(ImageParam(*inputs_[i]), 0, kLanes);
    }
    schedule_accumulator(get_pipeline(), stages_, output);
  }

 private:
  enum Register : uint8_t { kAccumulator, kFetched };

  Element element_of(const Port& port) const {
    return Element::named(port.type == kOwn ? types.value() : port.type == kSingle ? "f32" : "u8");
  }

  static Expr place_of(const Expr& slot) {
    return AccumulatorStages::kRegisters + unsafe_promise_clamped(slot, 0, kSlots - 1);
  }

  FuncRef held(const Expr& which) { return stages_.values(at_[0], which, at_[1], at_[2], at_[3]); }
  FuncRef slot(const Expr& which) { return held(place_of(which)); }

  Expr input(int port) const {
    const Port& kind = kPorts[port];
    const Expr stored = (*inputs_[port])(kind.is_dense ? Expr(at_[0]) : 0, at_[1], at_[2], at_[3]);
    return kind.type == kBool ? choose(stored != 0, 1.0F, 0.0F)
                              : element_of(kind).widened(stored, get_target());
  }

  std::vector<Expr> functions(const Expr& condition) {
    const Expr x = held(kAccumulator), y = held(kFetched);
    auto formulas = formulas_of(x, y, y);
    formulas["load"] = y;
    formulas["at_least"] = choose(ieee::less(x, y), y, x);
    formulas["at_most"] = choose(ieee::less(y, x), y, x);
    formulas["where"] = formulas_of(condition, x, y)["where"];
    std::vector<Expr> all;
    for (const std::string_view name : kFunctions) all.push_back(formulas.at(std::string(name)));
    return all;
  }

  std::vector<Input<Buffer<>>*> inputs_;
  std::vector<Var> at_ = coordinates(4);
  AccumulatorStages stages_;
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Accumulator, accumulator)
