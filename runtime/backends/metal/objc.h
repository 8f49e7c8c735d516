// Objective-C messages, sent from C++. The runtime's functions are found when Metal is loaded, so
// nothing here needs Apple's SDK or a link flag.
#pragma once

#include <memory>
#include <type_traits>

#include "runtime/core/shared_library.h"

namespace autokernel::runtime::metal {

using Id = void*;
using Count = unsigned long;  // NSUInteger.

// BOOL is one byte everywhere, but not bool on x86-64.
using Flag = signed char;

class ObjC {
 public:
  // The Objective-C runtime that `framework` links.
  explicit ObjC(const SharedLibrary& framework);

  template <class Signature>
  class Message;

  // A selector with its signature. Sending it to null does nothing, and gives zero.
  template <class Result, class... Arguments>
  class Message<Result(Arguments...)> {
   public:
    Message(const ObjC* runtime, const char* name)
        : selector_(runtime->register_selector_(name)),
          send_(reinterpret_cast<Send>(returns_in_memory() ? runtime->send_for_struct_
                                                           : runtime->send_)) {}

    Result operator()(Id receiver, Arguments... arguments) const {
      return send_(receiver, selector_, arguments...);
    }

    void* selector() const { return selector_; }

   private:
    using Send = Result (*)(Id, void*, Arguments...);

    static constexpr bool returns_in_memory() { return std::is_class_v<Result>; }

    void* selector_;
    Send send_;
  };

  // Releases what Apple's frameworks autorelease while it lives. The caller's thread may have no
  // pool, or one that never drains.
  class Pool {
   public:
    explicit Pool(const ObjC& runtime) : pop_(runtime.pop_pool_), token_(runtime.push_pool_()) {}
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool() { pop_(token_); }

   private:
    void (*pop_)(void*);
    void* token_;
  };

  using Owned = std::unique_ptr<void, void (*)(Id)>;

  // For the results of methods that begin with "new" or "copy".
  Owned adopted(Id object) const { return {object, release_}; }
  Owned retained(Id object) const { return adopted(retain_(object)); }

  Id class_named(const char* name) const;

 private:
  void* (*register_selector_)(const char*) = nullptr;
  Id (*find_class_)(const char*) = nullptr;
  void (*send_)() = nullptr;
  void (*send_for_struct_)() = nullptr;
  Id (*retain_)(Id) = nullptr;
  void (*release_)(Id) = nullptr;
  void* (*push_pool_)() = nullptr;
  void (*pop_pool_)(void*) = nullptr;
};

using Owned = ObjC::Owned;

}  // namespace autokernel::runtime::metal
