#include "runtime/backends/metal/objc.h"

namespace autokernel::runtime::metal {

ObjC::ObjC(const SharedLibrary& framework) {
  framework.bind(register_selector_, "sel_registerName");
  framework.bind(find_class_, "objc_getClass");
  framework.bind(send_, "objc_msgSend");
#ifdef __x86_64__
  // There a large result's address comes before the receiver. AArch64 has a register for it.
  framework.bind(send_for_struct_, "objc_msgSend_stret");
#else
  send_for_struct_ = send_;
#endif
  framework.bind(retain_, "objc_retain");
  framework.bind(release_, "objc_release");
  framework.bind(push_pool_, "objc_autoreleasePoolPush");
  framework.bind(pop_pool_, "objc_autoreleasePoolPop");
}

Id ObjC::class_named(const char* name) const {
  Id found = find_class_(name);
  if (found == nullptr) fail(AK_UNAVAILABLE, "the Objective-C runtime has no class ", name);
  return found;
}

}  // namespace autokernel::runtime::metal
