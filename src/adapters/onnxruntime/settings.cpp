#include "src/adapters/onnxruntime/settings.h"

#include <map>
#include <sstream>

namespace autokernel::onnx {
namespace {

// ONNX Runtime files a provider's options under its name in lower case.
constexpr std::string_view kPrefix = "ep.autokernelexecutionprovider.";

uint64_t number(const std::string& key, const std::string& text, uint64_t most) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value > most) {
    reject("option ", key, " is \"", text, "\"; expected 0 to ", most);
  }
  return value;
}

std::vector<const ak_op*> ops_in(const std::string& paths) {
  const Registry registry;
  std::istringstream lines(paths);
  for (std::string path; std::getline(lines, path);) registry.load(path);
  return registry.ops();
}

}  // namespace

Settings::Settings(const OrtSessionOptions* options) {
  const std::map<std::string, bool*> flags{
      {"fallback", &fallback},         {"profile", &profile},
      {"decline_slow", &decline_slow}, {"allow_tf32", &allow_tf32},
      {"allow_f16", &allow_f16},       {"allow_winograd", &allow_winograd},
      {"allow_bf16", &allow_bf16},     {"saves_model", &saves_model}};
  bool makes_context_model = false;
  OrtKeyValuePairs* raw = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(options, &raw));
  for (const auto& [name, text] : Ort::KeyValuePairs(raw).GetKeyValuePairs()) {
    makes_context_model |= name == "ep.context_enable" && text == "1";
    if (name == "session.intra_op.allow_spinning") may_spin = text != "0";
    if (name.rfind(kPrefix, 0) != 0) continue;
    const std::string key = name.substr(kPrefix.size());
    if (key == "backend") {
      const size_t colon = std::min(text.find(':'), text.size());
      backend = backend_named(text.substr(0, colon), "option backend");
      device = text.substr(std::min(colon + 1, text.size()));
    } else if (key == "threads") {
      threads = static_cast<int32_t>(number(key, text, AK_MAX_THREADS));
    } else if (const auto flag = flags.find(key); flag != flags.end()) {
      *flag->second = number(key, text, 1) == 1;
    } else if (key == "stream") {
      stream = reinterpret_cast<void*>(number(key, text, UINTPTR_MAX));
    } else if (key == "op_libraries") {
      user_ops = ops_in(text);
    } else if (key == "on_event") {
      on_event = reinterpret_cast<ak_node_callback>(number(key, text, UINTPTR_MAX));
    } else if (key == "on_event_user") {
      user = reinterpret_cast<void*>(number(key, text, UINTPTR_MAX));
    } else {
      reject(
          "there is no option \"", key,
          "\"; expected backend, threads, fallback, profile, decline_slow, allow_tf32, allow_f16, "
          "allow_bf16, allow_winograd, saves_model, stream, op_libraries, on_event or "
          "on_event_user");
    }
  }
  saves_model |= makes_context_model;
  allow_tf32 |= allow_f16;  // It has f16's digits, and more range.
}

}  // namespace autokernel::onnx
