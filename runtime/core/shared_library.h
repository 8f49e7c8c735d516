#pragma once

#include <string>
#include <vector>

#include "autokernel/error.hpp"

namespace autokernel::runtime {

// It is never unloaded: drivers leave threads and handlers behind, and plans refer to ops.
class SharedLibrary {
 public:
  // Opens the first of `names` that loads, or else only the file that the environment `variable`
  // names.
  SharedLibrary(const char* description, std::vector<const char*> names,
                const char* variable = nullptr);

  // A library that dlopen() has opened as `name`.
  SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

  // From now on, asks `lookup` for each function before the dynamic linker.
  void look_up_with(void* (*lookup)(const char* symbol)) { lookup_ = lookup; }

 private:
  void* find(const char* symbol) const;

  void* handle_ = nullptr;
  void* (*lookup_)(const char*) = nullptr;
  std::string name_;
};

}  // namespace autokernel::runtime
