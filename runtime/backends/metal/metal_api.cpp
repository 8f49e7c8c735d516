#include "runtime/backends/metal/metal_api.h"

#include <array>

namespace autokernel::runtime::metal {

Api::Api()
    : Api(SharedLibrary("Metal framework", {"/System/Library/Frameworks/Metal.framework/Metal"},
                        "AUTOKERNEL_METAL_LIBRARY")) {}

Api::Api(const SharedLibrary& framework) : ObjC(framework) {
  framework.bind(default_device_, "MTLCreateSystemDefaultDevice");
  std::array<char, AK_MESSAGE_SIZE> ignored;
  capture(ignored.data(), [&] { framework.bind(copy_all_devices_, "MTLCopyAllDevices"); });
}

// On macOS there is no default device unless the program links CoreGraphics.
std::vector<Owned> Api::all_devices() const {
  const Pool pool(*this);
  std::vector<Owned> found;
  if (copy_all_devices_ == nullptr) {
    if (Owned only = adopted(default_device_())) found.push_back(std::move(only));
    return found;
  }
  const Owned all = adopted(copy_all_devices_());
  for (const bool low_power : {false, true}) {
    for (Count i = 0; i < count(all.get()); ++i) {
      Id each = object_at(all.get(), i);
      const bool says_so = responds_to(each, is_low_power.selector()) != 0;
      if ((says_so && is_low_power(each) != 0) == low_power) found.push_back(retained(each));
    }
  }
  return found;
}

Id Api::string_of(const char* text) const {
  Id string = string_with_utf8(class_named("NSString"), text);
  if (string == nullptr) reject("\"", text, "\" is not UTF-8");
  return string;
}

std::string Api::text_of(Id string) const {
  const char* text = utf8(string);
  return text != nullptr ? text : "";
}

std::string Api::describe_error(Id error) const {
  return error != nullptr ? text_of(localized_description(error)) : "Metal gave no reason";
}

void Api::require_kind(Id object, void* selector, const char* name, const char* kind) const {
  if (object == nullptr) reject(name, " is null; expected an ", kind);
  if (responds_to(object, selector) == 0) reject(name, " is not an ", kind);
}

}  // namespace autokernel::runtime::metal
