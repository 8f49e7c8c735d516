#include <box_blur.h>
#include <stdio.h>

int main(void) {
  const float image[2][3] = {{9, 0, 0}, {0, 0, 0}};
  const float expected[2][3] = {{4, 2, 0}, {2, 1, 0}};
  float blurred[2][3];
  const int64_t shape[] = {2, 3};
  const ak_tensor in = ak_host_tensor(image, AK_F32, 2, shape);
  const ak_tensor out = ak_host_tensor(blurred, AK_F32, 2, shape);

  ak_context* context = NULL; /* On the best device present. */
  ak_report report = {.struct_size = sizeof report};
  if (ak_context_create(NULL, &context) || box_blur(context, &in, 1, &out, &report) ||
      ak_verify(context, box_blur_op(), NULL, NULL)) {
    puts(ak_last_error());
    return 1;
  }
  ak_context_destroy(context);
  int wrong = 0;
  for (int i = 0; i < 6; ++i) {
    const float error = blurred[i / 3][i % 3] - expected[i / 3][i % 3];
    wrong += !(error * error < 1e-10F);
  }
  printf("%s got %d of 6 wrong\n", report.kernel, wrong);
  return wrong;
}
