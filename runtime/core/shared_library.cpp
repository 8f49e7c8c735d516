#include "runtime/core/shared_library.h"

#include <dlfcn.h>

#include <cstdlib>

namespace autokernel::runtime {

SharedLibrary::SharedLibrary(const char* description, std::vector<const char*> names,
                             const char* variable) {
  const char* chosen = variable != nullptr ? std::getenv(variable) : nullptr;
  if (chosen != nullptr && *chosen != '\0') names = {chosen};
  std::string first_error;
  for (const char* name : names) {
    handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    name_ = name;
    if (handle_ != nullptr) return;
    const char* error = dlerror();
    if (first_error.empty()) first_error = error != nullptr ? error : name;
  }
  fail(AK_UNAVAILABLE, "no ", description, " could be loaded: ", first_error);
}

void* SharedLibrary::find(const char* symbol) const {
  void* address = lookup_ != nullptr ? lookup_(symbol) : nullptr;
  if (address == nullptr) address = dlsym(handle_, symbol);
  if (address == nullptr) fail(AK_UNAVAILABLE, name_, " has no function ", symbol);
  return address;
}

}  // namespace autokernel::runtime
