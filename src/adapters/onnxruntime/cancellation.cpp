#include "src/adapters/onnxruntime/cancellation.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

namespace autokernel::onnx {
namespace {

thread_local const char* terminate_flag = nullptr;

// The C API can set the flag, and not read it. So this finds the one byte that setting it changes,
// in options of our own. They start with two ints, a string, the flag and a map.
std::optional<size_t> find_terminate_flag() {
  using Bytes = std::array<char, 64>;
  Ort::RunOptions options;
  const auto bytes = [&] {
    Bytes copy;
    std::memcpy(copy.data(), static_cast<const OrtRunOptions*>(options), copy.size());
    return copy;
  };
  Bytes expected = bytes();
  options.SetTerminate();
  const Bytes set = bytes();
  const size_t place = std::mismatch(set.begin(), set.end(), expected.begin()).first - set.begin();
  if (place == set.size() || expected[place] != 0) return std::nullopt;
  expected[place] = 1;
  return expected == set ? std::optional(place) : std::nullopt;
}

}  // namespace

void watch_run(const OrtRunOptions* options) {
  thread_local const std::optional<size_t> place = find_terminate_flag();
  terminate_flag =
      options != nullptr && place ? reinterpret_cast<const char*>(options) + *place : nullptr;
}

bool is_run_cancelled() {
  return terminate_flag != nullptr && __atomic_load_n(terminate_flag, __ATOMIC_RELAXED) != 0;
}

}  // namespace autokernel::onnx
