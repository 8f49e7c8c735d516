#include "src/ops/elementwise/program.h"

#include <sstream>

namespace autokernel::ops::program {
namespace {

// It skips empty parts.
std::vector<std::string_view> parts_of(std::string_view text, const char* separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

// The same in any locale.
float number_from(std::string_view word) {
  if (word == "inf" || word == "-inf") return word[0] == '-' ? -HUGE_VALF : HUGE_VALF;
  if (word == "nan") return NAN;
  std::istringstream digits{std::string(word)};
  digits.imbue(std::locale::classic());
  double value = 0;
  if (!(digits >> value) || !digits.eof())
    reject("program has \"", word, "\"; expected an input, an earlier step or a number");
  return static_cast<float>(value);
}

class Reader {
 public:
  explicit Reader(Program& program) : program_(program) {}

  void read_step(const std::vector<std::string_view>& words) {
    const auto* function =
        std::find_if(kFunctions + 1, std::end(kFunctions),
                     [&](const Function& each) { return each.name == words[0]; });
    if (function == std::end(kFunctions))
      reject("program has the unknown function \"", words[0], "\"");
    if (static_cast<int>(words.size()) != function->operands + 1) {
      reject("program gives ", words[0], " ", words.size() - 1, " operands; expected ",
             function->operands);
    }
    Step step{static_cast<int>(function - kFunctions)};
    for (int i = 0; i < function->operands; ++i) step.operands[i] = value_of(words[i + 1]);
    results_.push_back(add(step));
  }

 private:
  int add(const Step& step) {
    if (program_.steps.size() == kMostSteps)
      fail(AK_TOO_LARGE, "program is past the limit of ", kMostSteps, " steps and numbers");
    program_.steps.push_back(step);
    return kInputs + static_cast<int>(program_.steps.size()) - 1;
  }

  int value_of(std::string_view word) {
    const char kind = word[0];
    if (kind != 'x' && kind != 'b' && kind != '#') return value_of(number_from(word));
    const size_t count = kind == 'x' ? kFloatInputs : kind == 'b' ? kBoolInputs : results_.size();
    size_t index = count;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data() + 1, end, index).ptr != end || index >= count)
      reject("program has \"", word, "\", which is no input and no earlier step");
    if (kind == '#') return results_[index];
    const int input = static_cast<int>(index) + (kind == 'b' ? kFloatInputs : 0);
    program_.inputs_read |= 1U << input;
    return input;
  }

  int value_of(float number) {
    std::vector<float>& numbers = program_.numbers;
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] == number && std::signbit(numbers[i]) == std::signbit(number))
        return loads_[i];
    }
    if (numbers.size() == kMostNumbers)
      fail(AK_TOO_LARGE, "program is past the limit of ", kMostNumbers, " numbers");
    loads_.push_back(add({0, {static_cast<int>(numbers.size())}}));
    numbers.push_back(number);
    return loads_.back();
  }

  Program& program_;
  std::vector<int> results_;  // Of the steps as they are written.
  std::vector<int> loads_;    // Of each number.
};

}  // namespace

Program::Program(std::string_view text) {
  Reader reader(*this);
  for (const std::string_view step : parts_of(text, ";")) {
    if (const auto words = parts_of(step, " \t\r\n"); !words.empty()) reader.read_step(words);
  }
  if (steps.empty()) reject("program has no step");
}

std::vector<int32_t> Program::words() const {
  const int count = static_cast<int>(steps.size());
  std::array<int, kInputs + kMostSteps> last_use{}, slot_of{};
  for (int at = 0; at < count; ++at) {
    for (int i = 0; i < kFunctions[steps[at].function].operands; ++i)
      last_use[steps[at].operands[i]] = at;
  }
  std::array<int, kSlots> busy_until{};
  for (int input = 0; input < kInputs; ++input)
    busy_until[slot_of[input] = input] = last_use[input];
  std::vector<int32_t> result;
  for (int at = 0; at < count; ++at) {
    const Step& step = steps[at];
    int slot = 0;
    while (busy_until.at(slot) > at) ++slot;
    busy_until[slot_of[kInputs + at] = slot] = last_use[kInputs + at];
    int32_t word = step.function;
    for (int i = 2; i >= 0; --i)
      word =
          word << kFieldBits | (step.function == 0 ? step.operands[i] : slot_of[step.operands[i]]);
    result.push_back(word << kFieldBits | slot);
  }
  return result;
}

}  // namespace autokernel::ops::program
