#pragma once

#include <initializer_list>
#include <string>

#include "autokernel/error.hpp"

namespace autokernel::runtime {

// A driver's library. It is never unloaded, because drivers leave threads and handlers behind.
class SharedLibrary {
 public:
  // Opens the file that the environment variable names, or else the first of `names` that loads.
  SharedLibrary(const char* description, const char* variable,
                std::initializer_list<const char*> names);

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
