/* Asks for each thing that CMakeLists.txt leaves out. */
#include <autokernel/autokernel.h>
#include <stdio.h>
#include <string.h>

static int misses(ak_status status, const char* option) {
  printf("%s: %s\n", option, status == AK_OK ? "accepted" : ak_last_error());
  return status == AK_OK || strstr(ak_last_error(), option) == NULL;
}

static ak_status create(ak_context_options options) {
  ak_context* context = NULL;
  options.struct_size = sizeof options;
  options.fallback = AK_FALLBACK_NEVER;
  return ak_context_create(&options, &context);
}

static void ignore(const ak_event* event, void* user) { (void)event, (void)user; }

int main(void) {
  float values[2] = {0};
  const int64_t shape[] = {1, 1};
  const ak_tensor a = ak_host_tensor(values, AK_F32, 2, shape);
  const ak_tensor c = ak_host_tensor(values + 1, AK_F32, 2, shape);
  const ak_tensor bytes = ak_host_tensor(values, AK_U8, 2, shape);
  ak_context* context = NULL;
  ak_packed* packed = NULL;
  if (ak_context_create(NULL, &context) || ak_verify(context, ak_add_op(), NULL, NULL)) return 1;
  int missed = misses(ak_gemm(context, &a, &a, &c, NULL, NULL), "gemm out of AUTOKERNEL_OPS");
  missed += misses(ak_pack(context, ak_gemm_op(), &a, NULL, 0, &packed), "AUTOKERNEL_OPS");
  missed += misses(ak_verify(context, ak_lut_op(), NULL, NULL), "AUTOKERNEL_OPS");
  missed += misses(ak_add(context, &bytes, &bytes, &bytes, NULL), "u8 out of AUTOKERNEL_TYPES");
  missed +=
      misses(create((ak_context_options){.backend = AK_BACKEND_OPENCL}), "AUTOKERNEL_BACKENDS");
  missed += misses(create((ak_context_options){.cpu_level = AK_CPU_AVX512_VBMI}),
                   "AUTOKERNEL_CPU_LEVELS");
  missed += misses(create((ak_context_options){.trace = ignore}), "AUTOKERNEL_TRACING");
  missed += misses(create((ak_context_options){.log = 1}), "AUTOKERNEL_LOGGING");
  ak_context_destroy(context);
  return missed;
}
