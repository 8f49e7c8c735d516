#include "runtime/backends/opencl/vendor_libraries.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include "runtime/backends/table.h"

namespace autokernel::runtime {
namespace opencl {
namespace {

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// Whether dlerror() says that there is no such library, as against one that will not load. These
// are the words of glibc, musl and Bionic.
bool says_absent(const std::string& error, const std::string& name) {
  return contains(error, name) && !contains(error, "needed by") &&
         (contains(error, "No such file") || contains(error, "not found"));
}

// A Pixel's library has to be switched on, and then hands out its functions itself.
SharedLibrary switched_on(void* handle, const std::string& name) {
  SharedLibrary library(handle, name);
  if (void* enable = dlsym(handle, "enableOpenCL")) reinterpret_cast<void (*)()>(enable)();
  library.look_up_with(
      reinterpret_cast<void* (*)(const char*)>(dlsym(handle, "loadOpenCLPointer")));
  return library;
}

}  // namespace

std::vector<std::string> library_names() {
  const char* chosen = std::getenv("AUTOKERNEL_OPENCL_LIBRARY");
  if (chosen != nullptr && *chosen != '\0') return {chosen};

  using Words = std::initializer_list<const char*>;
  const Words android{"libOpenCL.so", "libOpenCL-pixel.so", "libGLES_mali.so", "libmali.so",
                      "libPVROCL.so"};
  const Words openharmony{"libGLES_mali.so", "libhvgr_v200.so", "libEGL_impl.so"};
  std::vector<std::string> names{"libOpenCL.so.1"};
  const auto add = [&](Words folders, Words files) {
    for (const char* folder : folders) {
      for (const char* file : files) names.push_back(concat(folder, file));
    }
  };
  // Bare names come first, because an app's linker namespace may refuse a path.
  add({""}, android);
  add({""}, openharmony);
  add({"/system/vendor/lib64/", "/system/vendor/lib64/egl/", "/system/lib64/"}, android);
  add({"/vendor/lib64/chipsetsdk/", "/vendor/lib64/passthrough/"}, openharmony);
  return names;
}

std::unique_ptr<Driver> first_working_driver(const std::vector<std::string>& names) {
  std::string first_absence;
  std::string faults;
  const auto note = [&](const std::string& name, const std::string& fault) {
    const std::string named = contains(fault, name) ? fault : concat(name, ": ", fault);
    if (!contains(faults, named)) faults += (faults.empty() ? "" : "; ") + named;
  };
  std::vector<void*> tried;  // One library may go by several names.
  for (const std::string& name : names) {
    void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
      const char* text = dlerror();
      const std::string error = text != nullptr ? text : "dlopen failed";
      if (!says_absent(error, name)) {
        note(name, error);
      } else if (first_absence.empty()) {
        first_absence = error;
      }
    } else if (std::find(tried.begin(), tried.end(), handle) == tried.end()) {
      tried.push_back(handle);
      try {
        return driver_in(switched_on(handle, name));
      } catch (const Error& error) {
        note(name, error.what());
      }
    }
  }
  if (!tried.empty()) fail(AK_UNAVAILABLE, faults);
  fail(AK_UNAVAILABLE,
       "no OpenCL library could be loaded: ", faults.empty() ? first_absence : faults);
}

}  // namespace opencl

std::unique_ptr<Driver> load_opencl() {
  return opencl::first_working_driver(opencl::library_names());
}

}  // namespace autokernel::runtime
