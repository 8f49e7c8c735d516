#include <autokernel/autokernel.h>

int main(void) {
  float value = 21;
  const ak_tensor tensor = ak_host_tensor(&value, AK_F32, 0, NULL);
  ak_context* context = NULL;
  if (ak_context_create(NULL, &context) || ak_add(context, &tensor, &tensor, &tensor, NULL))
    return 1;
  ak_context_destroy(context);
  return value != 42;
}
