/* A dense layer in C: output = relu(input weights + bias), with the weights packed once. */
#include <autokernel/autokernel.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ak_status status) {
  if (status == AK_OK) return;
  fprintf(stderr, "%s\n", ak_last_error());
  exit(1);
}

int main(void) {
  const float input_values[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const float weight_values[3][2] = {{1, -1}, {2, 0}, {1, -1}};
  const float bias_values[2] = {1, 2};
  float output_values[2][2];
  const ak_tensor input = ak_host_tensor(input_values, AK_F32, 2, (int64_t[]){2, 3});
  const ak_tensor weights = ak_host_tensor(weight_values, AK_F32, 2, (int64_t[]){3, 2});
  const ak_tensor bias = ak_host_tensor(bias_values, AK_F32, 1, (int64_t[]){2});
  const ak_tensor output = ak_host_tensor(output_values, AK_F32, 2, (int64_t[]){2, 2});

  ak_context* context = NULL;
  ak_packed* packed = NULL;
  check(ak_context_create(NULL, &context));
  check(ak_pack(context, ak_gemm_op(), &weights, NULL, 0, &packed));

  ak_gemm_options options = ak_gemm_defaults();
  options.bias = &bias;
  options.activation = AK_ACTIVATION_CLAMP;
  ak_report report = {.struct_size = sizeof report};
  check(ak_gemm(context, &input, ak_packed_tensor(packed), &output, &options, &report));

  for (int row = 0; row < 2; ++row)
    printf("%4g %4g\n", output_values[row][0], output_values[row][1]);
  printf("Ran %s\n", report.kernel);
  ak_packed_destroy(packed);
  ak_context_destroy(context);
  return 0;
}
