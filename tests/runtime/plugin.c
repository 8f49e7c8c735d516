/* A shared library with its own copy of ours, which never destroys its context. */
#include "autokernel/autokernel.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

int add_and_keep_context(ak_backend backend) {
  static float values[1 << 20];
  const int64_t count = sizeof values / sizeof *values;
  const ak_tensor tensor = ak_host_tensor(values, AK_F32, 1, &count);
  const ak_context_options options = {
      .struct_size = sizeof options, .backend = backend, .threads = 2};
  ak_context* context = NULL;
  if (ak_context_create(&options, &context) != AK_OK) return 1;
#ifdef __SANITIZE_ADDRESS__
  __lsan_ignore_object(context);
#endif
  values[count - 1] = 2;
  return ak_add(context, &tensor, &tensor, &tensor, NULL) != AK_OK || values[count - 1] != 4;
}
