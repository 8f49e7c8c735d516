// Translates a program for the machine of one accumulator.
#include <bitset>

#include "src/ops/elementwise/vectors.h"

namespace autokernel::ops::program {
namespace {

namespace machine = contract::accumulator;

constexpr int kNone = -1;

// Each input's port.
using Ports = std::array<int, kInputs>;

class Translation {
 public:
  // `present` has a bit for each port that is in use.
  Translation(const Program& program, const Ports& ports, uint32_t present) {
    std::vector<int> values;
    for (const int port : ports) {
      values.push_back(new_value());
      if (port != kNone)
        values_.back().slot =
            static_cast<int>(std::bitset<32>(present & ((1U << port) - 1)).count());
    }
    for (const auto& [function, at] : program.steps) {
      values.push_back(function == 0 ? new_value(program.numbers[at[0]])
                                     : translated(kFunctions[function], values[at[0]],
                                                  values[at[1]], values[at[2]]));
    }
    load(values.back());
  }

  // Adds the steps' count, words and numbers to `scalars`. False if they need too much of anything.
  bool describe(std::vector<ak_scalar>& scalars) {
    if (steps_.size() > machine::kMostSteps || !assign_slots()) return false;
    std::array<int32_t, machine::kMostSteps> words{};
    std::array<float, machine::kMostSteps> numbers{};
    for (size_t at = 0; at < steps_.size(); ++at) {
      const Step& step = steps_[at];
      const auto* function =
          std::find(std::begin(machine::kFunctions), std::end(machine::kFunctions), step.function);
      if (function == std::end(machine::kFunctions)) return false;
      words[at] = slot_of(step.operand) << machine::kOperand |
                  slot_of(step.condition) << machine::kCondition |
                  slot_of(step.result) << machine::kSave |
                  static_cast<int>(function - machine::kFunctions) << machine::kFunction;
      if (step.operand != kNone) numbers[at] = values_[step.operand].number.value_or(0);
    }
    scalars.push_back(scalar(static_cast<int32_t>(steps_.size())));
    for (const int32_t word : words) scalars.push_back(scalar(word));
    for (const float number : numbers) scalars.push_back(scalar(number));
    return true;
  }

 private:
  struct Value {
    std::optional<float> number;
    int slot = machine::kNoSlot;
    int last_read = kNone;  // From its slot, by this step.
  };

  struct Step {
    std::string_view function;
    int operand, condition, result;
  };

  int slot_of(int value) const { return value == kNone ? machine::kNoSlot : values_[value].slot; }

  int new_value(std::optional<float> number = {}) {
    values_.push_back({number});
    return static_cast<int>(values_.size()) - 1;
  }

  bool assign_slots() {
    std::array<int, machine::kSlots> busy_until{};
    for (int input = 0; input < kInputs; ++input) {
      const Value& value = values_[input];
      if (value.slot == machine::kNoSlot) continue;
      if (value.slot >= machine::kSlots) return false;
      busy_until[value.slot] = value.last_read;
    }
    for (int at = 0; at < static_cast<int>(steps_.size()); ++at) {
      if (steps_[at].result == kNone) continue;
      Value& result = values_[steps_[at].result];
      if (result.last_read == kNone) continue;
      auto* free = std::find_if(busy_until.begin(), busy_until.end(),
                                [&](int until) { return until <= at; });
      if (free == busy_until.end()) return false;
      *free = result.last_read;
      result.slot = static_cast<int>(free - busy_until.begin());
    }
    return true;
  }

  void add(const Step& step) {
    for (const int value : {step.operand, step.condition}) {
      if (value != kNone) values_[value].last_read = static_cast<int>(steps_.size());
    }
    steps_.push_back(step);
  }

  void load(int value) {
    if (std::exchange(accumulated_, value) != value) add({"load", value, kNone, kNone});
  }

  int apply(std::string_view function, int x, int y = kNone, int condition = kNone) {
    if (y == accumulated_ && (function == "add" || function == "multiply")) std::swap(x, y);
    load(x);
    add({function, y, condition, new_value()});
    return accumulated_ = steps_.back().result;
  }

  int clamped(int x, int low, int high) {
    if (values_[low].number != -HUGE_VALF) x = apply("at_least", x, low);
    return values_[high].number == HUGE_VALF ? x : apply("at_most", x, high);
  }

  int translated(const Function& function, int x, int p, int q) {
    if (function.name == "copy") return x;
    if (function.name == "clamp") return clamped(x, p, q);
    if (function.name == "hard_sigmoid")
      return clamped(apply("add", apply("multiply", x, p), q), new_value(0), new_value(1));
    if (function.name != "where") return apply(function.name, x, function.operands > 1 ? p : kNone);
    const std::optional<float> known = values_[x].number;
    return !known ? apply("where", p, q, x) : *known != 0 ? p : q;
  }

  std::vector<Value> values_;
  std::vector<Step> steps_;
  int accumulated_ = kNone;
};

// Gives each input that the program reads a port that suits it. Null if there are too few.
std::optional<Ports> ports_for(const Vectors& call, DLDataType own) {
  Ports ports;
  ports.fill(kNone);
  for (int input = 0; input < kInputs; ++input) {
    if (!call.reads(input)) continue;
    const DLDataType types[] = {own, AK_F32, AK_BOOL};
    const auto suits = [&](const machine::Port& port) {
      return same_type(types[port.type], call.inputs[input].dtype) &&
             call.axes[0].strides[input] == (port.is_dense ? 1 : 0) &&
             std::count(ports.begin(), ports.end(), &port - machine::kPorts) == 0;
    };
    const auto* port = std::find_if(std::begin(machine::kPorts), std::end(machine::kPorts), suits);
    if (port == std::end(machine::kPorts)) return {};
    ports[input] = static_cast<int>(port - machine::kPorts);
  }
  return ports;
}

}  // namespace

bool launch_accumulator(const Vectors& call, Planner& planner) {
  DLDataType own = call.result;
  for (const Tensor& input : call.inputs) {
    if (input.dtype.bits == 16 && own.bits != 16) own = input.dtype;
  }
  const std::optional<Ports> found = ports_for(call, own);
  if (!found) return false;
  const Ports& ports = *found;

  Launch launch{same_type(own, call.result) ? type_name(own) : type_name(own) + "_f32"};
  launch.views.assign(std::size(machine::kPorts), call.unused());
  int32_t present = 0;
  for (int input = 0; input < kInputs; ++input) {
    if (ports[input] == kNone) continue;
    launch.views[ports[input]] = call.view(input);
    present |= 1 << ports[input];
  }
  launch.views.push_back(call.view(kInputs));
  launch.scalars = {scalar(present)};
  return Translation(call.program, ports, present).describe(launch.scalars) &&
         planner.try_launch("accumulator", launch);
}

}  // namespace autokernel::ops::program
