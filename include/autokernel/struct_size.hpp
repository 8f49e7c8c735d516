// Reading a struct that a caller may have compiled with an earlier release's header.
#pragma once

#include <algorithm>
#include <cstring>

#include "autokernel/error.hpp"

// The size of `type` up to the end of `field`.
#define AK_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(type::field))

namespace autokernel {

// `least` is the size of the fields that have no default, and never grows.
template <class Struct>
void check_struct_size(const Struct& given, const char* name, size_t least) {
  if (given.struct_size < least)
    reject(name, " has struct_size ", given.struct_size, "; expected at least ", least);
}

// The caller's fields, and `defaults` for those past its struct_size.
template <class Struct>
Struct completed(const Struct* given, const char* name, size_t least, Struct defaults = {}) {
  if (given == nullptr) reject(name, " is null");
  check_struct_size(*given, name, least);
  if (given->struct_size >= sizeof(Struct)) {
    defaults = *given;
  } else {
    std::memcpy(&defaults, given, given->struct_size);
  }
  defaults.struct_size = sizeof(Struct);
  return defaults;
}

}  // namespace autokernel
