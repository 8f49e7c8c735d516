/* Lies about a tensor's size, to show that the sanitizer watches generated code. */
#include <stdlib.h>

#include "autokernel/autokernel.h"

int main(void) {
  const ak_context_options options = {.struct_size = sizeof options, .backend = AK_BACKEND_CPU};
  const int64_t claimed = 101;
  const ak_tensor tensor = ak_host_tensor(calloc(100, sizeof(float)), AK_F32, 1, &claimed);
  ak_context* context = NULL;
  ak_context_create(&options, &context);
  return ak_add(context, &tensor, &tensor, &tensor, NULL);
}
