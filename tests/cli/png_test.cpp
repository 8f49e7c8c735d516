#include <png.h>
#include <zlib.h>

#include <functional>

#include "tests/cli/tool.h"

namespace autokernel::testing {
namespace {

constexpr int kWidth = 11;
constexpr int kHeight = 9;
constexpr std::array<png_color, 4> kPalette{
    {{10, 200, 30}, {255, 0, 90}, {0, 0, 0}, {77, 78, 250}}};

using Pixels = std::function<int(int pixel, int channel)>;

struct Format {
  int type;
  int depth;
  bool interlaced = false;
  bool transparency = false;  // Palette entry 0 is half clear; otherwise samples of 1 are clear.
};

int channels_of(int type) {
  if (type == PNG_COLOR_TYPE_PALETTE) return 1;
  return ((type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) +
         ((type & PNG_COLOR_MASK_ALPHA) != 0 ? 1 : 0);
}

std::string encode(const Format& format, const Pixels& sample) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp self, png_bytep data, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(reinterpret_cast<char*>(data), size);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_IHDR(png, info, kWidth, kHeight, format.depth, format.type, format.interlaced ? 1 : 0, 0,
               0);
  if (format.type == PNG_COLOR_TYPE_PALETTE)
    png_set_PLTE(png, info, kPalette.data(), format.depth == 1 ? 2 : 4);
  const png_byte half_clear = 128;
  const png_color_16 clear{0, 1, 1, 1, 1};
  if (format.transparency) png_set_tRNS(png, info, &half_clear, 1, &clear);
  png_write_info(png, info);
  png_set_packing(png);
  for (int row = 0, rows = png_set_interlace_handling(png) * kHeight; row < rows; ++row) {
    std::vector<png_byte> bytes;
    for (int i = 0, channels = channels_of(format.type); i < kWidth * channels; ++i) {
      const int value = sample(row % kHeight * kWidth + i / channels, i % channels);
      if (format.depth == 16) bytes.push_back(value >> 8);
      bytes.push_back(value & 255);
    }
    png_write_row(png, bytes.data());
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

std::string big_endian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string chunk(const std::string& name, const std::string& data) {
  const std::string body = name + data;
  return big_endian(data.size()) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

int noise(int pixel, int channel, int depth) {
  return pixel % 7 == 0
             ? 1
             : static_cast<int>((pixel * 40503U + channel * 9973U) * 2654435761U >> (32 - depth));
}

// The pixels that a file in `format` stands for, and what sharpening must make of them.
struct Picture {
  explicit Picture(const Format& stored) : format(stored) {}

  bool has_palette() const { return format.type == PNG_COLOR_TYPE_PALETTE; }
  int colours() const { return (format.type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1; }
  bool has_alpha() const {
    return format.transparency || (format.type & PNG_COLOR_MASK_ALPHA) != 0;
  }
  int largest() const { return format.depth == 16 ? 65535 : 255; }
  int sample(int pixel, int channel) const {
    return noise(pixel, channel, has_palette() ? std::min(format.depth, 2) : format.depth);
  }

  int value(int pixel, int channel) const {
    if (has_palette()) {
      const png_color colour = kPalette.at(sample(pixel, 0));
      return std::array<int, 4>{colour.red, colour.green, colour.blue,
                                sample(pixel, 0) == 0 ? 128 : 255}
          .at(channel);
    }
    if (format.transparency && channel == colours()) {
      const bool clear = sample(pixel, 0) == 1 && sample(pixel, colours() / 2) == 1 &&
                         sample(pixel, colours() - 1) == 1;
      return clear ? 0 : largest();
    }
    return sample(pixel, channel) * (largest() / ((1 << format.depth) - 1));
  }

  int sharpened(int pixel, int channel) const {
    if (channel == colours()) return value(pixel, channel);
    const int x = pixel % kWidth;
    const int y = pixel / kWidth;
    const int around = value(pixel - (x > 0 ? 1 : 0), channel) +
                       value(pixel + (x < kWidth - 1 ? 1 : 0), channel) +
                       value(pixel - (y > 0 ? kWidth : 0), channel) +
                       value(pixel + (y < kHeight - 1 ? kWidth : 0), channel);
    return std::clamp(2 * value(pixel, channel) - around / 4, 0, largest());
  }

  std::string file() const {
    return encode(format, [this](int pixel, int channel) { return sample(pixel, channel); });
  }

  std::string plain_file(const Pixels& pixels) const {
    const int type =
        (format.type & PNG_COLOR_MASK_COLOR) | (has_alpha() ? PNG_COLOR_MASK_ALPHA : 0);
    return encode({type, std::max(format.depth, 8)}, pixels);
  }

  Format format;
};

using Pngs = Tool;

TEST_F(Pngs, OfEveryOrdinaryKindGiveThePlainFilesResultWithAlphaUntouched) {
  const std::vector<std::pair<int, std::vector<int>>> kinds{{PNG_COLOR_TYPE_GRAY, {1, 2, 4, 8, 16}},
                                                            {PNG_COLOR_TYPE_PALETTE, {1, 2, 4, 8}},
                                                            {PNG_COLOR_TYPE_RGB, {8, 16}},
                                                            {PNG_COLOR_TYPE_GRAY_ALPHA, {8, 16}},
                                                            {PNG_COLOR_TYPE_RGB_ALPHA, {8, 16}}};
  for (const auto& [type, depths] : kinds) {
    for (const int depth : depths) {
      for (int options = 0; options < ((type & PNG_COLOR_MASK_ALPHA) != 0 ? 2 : 4); ++options) {
        const Picture picture({type, depth, (options & 1) != 0, (options & 2) != 0});
        put("in.png", picture.file());
        json("run sharpen in.png -o out.png --backend cpu");
        EXPECT_EQ(get("out.png"), picture.plain_file([&](int pixel, int channel) {
          return picture.sharpened(pixel, channel);
        })) << "type "
            << type << ", depth " << depth << ", options " << options;
      }
    }
  }
}

TEST_F(Pngs, TakeAGammaTableOfTheirOwnDepthAndCanReplaceThemselves) {
  for (const int depth : {8, 16}) {
    const Picture picture({PNG_COLOR_TYPE_RGB_ALPHA, depth});
    put("photo.png", picture.file());
    json("run sharpen_lut photo.png --gamma 1.2 -o photo.png");
    EXPECT_EQ(get("photo.png"), picture.plain_file([&](int pixel, int channel) {
      const double value = picture.sharpened(pixel, channel);
      return static_cast<int>(
          channel == 3 ? value : std::pow(value / picture.largest(), 1.2) * picture.largest());
    }));
  }
}

TEST_F(Pngs, AreHeightByWidthByChannelsAsArrays) {
  const Picture picture({PNG_COLOR_TYPE_RGB, 16});
  put("in.png", picture.file());
  json("run sharpen in.png -o out.npy");
  std::vector<uint16_t> expected(size_t{kWidth} * kHeight * 3);
  for (size_t i = 0; i < expected.size(); ++i)
    expected[i] = picture.sharpened(static_cast<int>(i / 3), static_cast<int>(i % 3));
  EXPECT_EQ(get("out.npy"), npy("<u2", "(9, 11, 3)", bytes_of(expected)));
  json("run sharpen out.npy -o twice.png");
  json("run sharpen in.png -o once.png");
  json("run sharpen once.png -o again.png");
  EXPECT_EQ(get("twice.png"), get("again.png"));
}

TEST_F(Pngs, KeepTheirColourTextAndPrivateChunks) {
  constexpr size_t kAfterHeader = 33;
  const std::string colour =
      chunk("gAMA", big_endian(45455)) + chunk("cHRM", std::string(32, '\1')) +
      chunk("iCCP", std::string("profile\0\0bytes", 14)) + chunk("sRGB", std::string(1, '\0')) +
      chunk("cICP", "\1\15\1\1") + chunk("tEXt", std::string("Title\0Coffee", 12)) +
      chunk("prVt", "mine");
  put("in.png", Picture({PNG_COLOR_TYPE_PALETTE, 4}).file().insert(kAfterHeader, colour));
  json("run sharpen in.png -o out.png");
  EXPECT_EQ(get("out.png").substr(kAfterHeader, colour.size()), colour);
}

TEST_F(Pngs, ThatAreCutShortDamagedAnimatedOrTooLargeAreRefused) {
  const std::string good = Picture({PNG_COLOR_TYPE_RGB, 8}).file();
  const auto refuse = [&](const std::string& bytes, const std::string& cause) {
    put("in.png", bytes);
    expect_refused("run sharpen in.png", cause, "out.png");
  };
  for (const size_t length : {size_t{4}, size_t{20}, size_t{60}, good.size() - 5}) {
    refuse(good.substr(0, length), "in.png: the file is truncated");
  }
  std::string flipped = good;
  flipped[100] ^= 1;
  refuse(flipped, "the PNG is damaged");
  refuse(std::string(good).erase(4, 1), "line endings");
  refuse(std::string(good).insert(33, chunk("acTL", big_endian(3) + big_endian(0))),
         "animated PNG");
  refuse(good + good, "several arrays or images");
  const auto resized = [&](uint32_t width, uint32_t height) {
    return std::string(good).replace(
        8, 25, chunk("IHDR", big_endian(width) + big_endian(height) + good.substr(24, 5)));
  };
  refuse(resized(81920, 40960), "limit of 2000000000 elements");
  refuse(resized(20000, 20000), "too short for an image");
  put("in.png", good);
  expect_refused("run lut in.png --gamma 0", "gamma is 0; expected a finite number above 0",
                 "out.png");
}

}  // namespace
}  // namespace autokernel::testing
