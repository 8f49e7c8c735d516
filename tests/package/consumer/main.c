/* Passes if every op and back end survived static linking, and add runs. */
#include <autokernel/autokernel.h>
#include <autokernel/op.h>
#include <stdio.h>

int main(void) {
  ak_registry* registry = NULL;
  ak_context* context = NULL;
  const ak_context_options options = {.struct_size = sizeof options, .backend = AK_BACKEND_CPU};
  if (ak_registry_create(&registry) || ak_registry_add_builtins(registry) ||
      ak_context_create(&options, &context)) {
    puts(ak_last_error());
    return 1;
  }
  int complete = 0;
  for (int32_t i = 0; i < ak_registry_count(registry); ++i) {
    const ak_kernel_list* list = ak_registry_at(registry, i)->kernels;
    unsigned backends = 0;
    for (int32_t k = 0; k < list->count; ++k) backends |= 1U << list->kernels[k]->backend;
    complete += backends == 0x1e;
  }
  float value = 21;
  const ak_tensor tensor = ak_host_tensor(&value, AK_F32, 0, NULL);
  const ak_status status = ak_add(context, &tensor, &tensor, &tensor, NULL);
  ak_context_destroy(context);
  ak_registry_destroy(registry);
  printf("%d complete ops, sum %g\n", complete, value);
  return status == AK_OK && complete == 5 && value == 42 ? 0 : 1;
}
