// Sharpens a photograph and then applies gamma 1.2. The image stays on the device between the two
// steps; sharpen_lut() does both in one pass.
#include <png.h>

#include <autokernel/autokernel.hpp>
#include <iostream>

namespace ak = autokernel;

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: example_image_pipeline INPUT.png OUTPUT.png");
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_file(&png, argv[1]) == 0) throw std::runtime_error(png.message);
  png.format = PNG_FORMAT_RGB;
  std::vector<uint8_t> pixels(size_t{png.height} * png.width * 3);
  if (png_image_finish_read(&png, nullptr, pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error(png.message);
  }

  const ak::Context context;
  const ak::Tensor image(pixels.data(), {png.height, png.width, 3});
  const std::vector<uint8_t> gamma = ak::gamma_table<uint8_t>(1.2);
  const ak::DeviceTensor table(context, ak::Tensor(gamma.data(), {256}));
  const ak::DeviceTensor input(context, image);
  const ak::DeviceTensor result(context, AK_U8, ak::shape_of(image));

  std::cout << "Ran " << ak::sharpen(context, input, result).kernel << '\n';
  std::cout << "Ran " << ak::lut(context, result, table, result).kernel << '\n';
  context.copy(result, image);

  if (png_image_write_to_file(&png, argv[2], 0, pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error(png.message);
  }
  std::cout << "Wrote " << argv[2] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
