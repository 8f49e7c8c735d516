#include "autokernel/op.hpp"
#include "runtime/core/shared_library.h"

using namespace autokernel;

// The system's zlib is loaded as drivers are, so that nobody has to link it.
ak_status ak_unpack_text(const ak_packed_text* packed, char* text) {
  return guarded([&] {
    if (packed == nullptr || text == nullptr) reject("packed or text is null");
    text[packed->length] = '\0';
    if (packed->length == 0) return;
    using Size = unsigned long;  // NOLINT(google-runtime-int): zlib's own.
    int (*uncompress)(char*, Size*, const char*, Size) = nullptr;
    runtime::SharedLibrary("zlib", {"libz.so.1", "libz.so", "libz.1.dylib"})
        .bind(uncompress, "uncompress");
    Size length = packed->length;
    if (uncompress(text, &length, packed->bytes, packed->packed_length) != 0)
      fail(AK_INTERNAL_ERROR, "a kernel's text cannot be unpacked");
  });
}
