#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "autokernel/error.hpp"
#include "autokernel/op.h"

namespace autokernel::runtime {

// Makes each key's value once, and remembers a failure so that it is not retried on every call.
// Making one value does not hold up the users of others.
template <class Key, class Value>
class OnceCache {
 public:
  template <class Make>
  Value& get(const Key& key, Make&& make) {
    Entry& entry = find(key);
    const std::lock_guard lock(entry.mutex);
    if (!entry.value && !entry.failure) {
      try {
        entry.value.emplace(make());
      } catch (const Error& error) {
        entry.failure = error;
      }
    }
    if (!entry.value) throw Error(entry.failure->status(), entry.failure->what());
    return *entry.value;
  }

  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<Value> value;
    std::optional<Error> failure;
  };

  Entry& find(const Key& key) {
    const std::lock_guard lock(mutex_);
    return entries_[key];
  }

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

// A device's built kernels and the functions in them. Names are constants in the kernel's code,
// so their addresses serve as keys.
template <class Module, class Function>
class KernelCache {
 public:
  template <class Build, class Find>
  Function& function(const ak_kernel& kernel, const char* name, Build&& build, Find&& find) {
    return functions_.get({&kernel, name}, [&] { return find(modules_.get(&kernel, build)); });
  }

  void clear() {
    functions_.clear();
    modules_.clear();
  }

 private:
  OnceCache<const ak_kernel*, Module> modules_;
  OnceCache<std::pair<const ak_kernel*, const char*>, Function> functions_;
};

}  // namespace autokernel::runtime
