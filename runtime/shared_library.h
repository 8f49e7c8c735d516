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

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

 private:
  void* find(const char* symbol) const;

  void* handle_ = nullptr;
  std::string name_;
};

}  // namespace autokernel::runtime
