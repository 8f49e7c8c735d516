#include <png.h>

#include <cerrno>

#include "src/tools/files/formats.h"

namespace autokernel::files {
namespace {

// What says how the pixels are to be shown, and the file's text. libpng hands these over unread, so
// they are copied byte for byte. So are the chunks that it does not know, if they are safe to copy.
constexpr char kKeptChunks[] =
    "gAMA\0cHRM\0sRGB\0iCCP\0cICP\0mDCV\0cLLI\0pHYs\0eXIf\0oFFs\0sCAL\0tEXt\0zTXt\0iTXt\0acTL";

// Deflate cannot expand data by more than about 1032 times.
constexpr double kMostCompression = 1100;

constexpr size_t kLargestChunk = 256 << 20;

class Png {
 public:
  Png(std::FILE* file, bool writing) : file_(file), writing_(writing) {
    const auto on_error = [](png_structp png, png_const_charp text) {
      std::snprintf(static_cast<char*>(png_get_error_ptr(png)), AK_MESSAGE_SIZE, "%s", text);
      png_longjmp(png, 1);
    };
    png = (writing ? png_create_write_struct : png_create_read_struct)(
        PNG_LIBPNG_VER_STRING, message_.data(), on_error, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    run([&] {
      png_init_io(png, file);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Past its own limits, libpng would drop a chunk with only a warning.
      png_set_chunk_cache_max(png, 0);
      png_set_chunk_malloc_max(png, kLargestChunk);
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_IF_SAFE, nullptr, 0);
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS,
                                  reinterpret_cast<png_const_bytep>(kKeptChunks),
                                  sizeof kKeptChunks / 5);
    });
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() {
    if (writing_) {
      png_destroy_write_struct(&png, &info);
    } else {
      png_destroy_read_struct(&png, &info, nullptr);
    }
  }

  // libpng leaves `calls` by longjmp, so it must hold nothing that has a destructor.
  template <class Calls>
  void run(Calls&& calls) {
    if (setjmp(png_jmpbuf(png)) == 0) return calls();  // NOLINT(modernize-avoid-setjmp-longjmp)
    if (writing_)
      reject("cannot write it: ", std::ferror(file_) != 0 ? std::strerror(errno) : message_.data());
    if (std::feof(file_) != 0) reject("the file is truncated");
    reject("the PNG is damaged: ", message_.data());
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  std::FILE* file_;
  bool writing_;
  std::array<char, AK_MESSAGE_SIZE> message_{};
};

// Those that have been read so far.
std::vector<PngChunk> kept_chunks(const Png& file) {
  std::vector<PngChunk> kept;
  png_unknown_chunkp chunks = nullptr;
  for (int i = 0, count = png_get_unknown_chunks(file.png, file.info, &chunks); i < count; ++i) {
    const png_unknown_chunk& chunk = chunks[i];
    const std::string name = reinterpret_cast<const char*>(chunk.name);
    if (name == "acTL") reject("it is an animated PNG, and all frames but one would be lost");
    kept.push_back({name, {chunk.data, chunk.data + chunk.size}});
  }
  return kept;
}

png_bytep row_of(const Array& image, int64_t row) {
  return reinterpret_cast<png_bytep>(element_address(image.tensor, row * image.tensor.strides[0]));
}

}  // namespace

Array read_png(const Source& source) {
  if (png_sig_cmp(reinterpret_cast<png_const_bytep>(source.signature.data()), 0, kSignatureBytes) !=
      0) {
    reject("the PNG is damaged: its line endings were converted");
  }
  Png file(source.file, false);
  file.run([&] {
    png_set_sig_bytes(file.png, kSignatureBytes);
    png_read_info(file.png, file.info);
  });
  kept_chunks(file);  // An animation is refused before any pixel is read.
  const int type = png_get_color_type(file.png, file.info);
  const bool has_alpha =
      (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(file.png, file.info, PNG_INFO_tRNS) != 0;
  const Shape shape{png_get_image_height(file.png, file.info),
                    png_get_image_width(file.png, file.info),
                    ((type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + (has_alpha ? 1 : 0)};
  check_size(shape);
  const double stored = static_cast<double>(png_get_rowbytes(file.png, file.info) * shape[0]);
  if (source.size && stored > kMostCompression * static_cast<double>(*source.size)) {
    reject("the file is truncated: it is too short for an image of shape ", shape_text(shape));
  }

  Array image(png_get_bit_depth(file.png, file.info) == 16 ? AK_U16 : AK_U8, shape);
  image.has_alpha = has_alpha;
  file.run([&] {
    png_set_expand(file.png);
    png_set_swap(file.png);
    const int passes = png_set_interlace_handling(file.png);
    png_read_update_info(file.png, file.info);
    for (int64_t row = 0; row < passes * shape[0]; ++row) {
      png_read_row(file.png, row_of(image, row % shape[0]), nullptr);
    }
    png_read_end(file.png, file.info);
  });
  image.chunks = kept_chunks(file);
  return image;
}

void check_png_can_hold(const Tensor& tensor) {
  const bool integers = same_type(tensor.dtype, AK_U8) || same_type(tensor.dtype, AK_U16);
  const bool image = tensor.rank == 2 || (tensor.rank == 3 && tensor.shape[2] <= 4);
  if (!integers || !image || is_empty(tensor)) {
    reject("a PNG cannot hold ", type_name(tensor.dtype), " of shape ", shape_text(tensor),
           ", only u8 or u16 images of 1 to 4 channels; write a .npy file instead");
  }
}

void write_png(std::FILE* file, const Array& array) {
  constexpr std::array kTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                              PNG_COLOR_TYPE_RGB_ALPHA};
  const Tensor& image = array.tensor;
  Png out(file, true);
  out.run([&] {
    png_set_IHDR(out.png, out.info, image.shape[1], image.shape[0], image.dtype.bits,
                 kTypes[image.rank == 2 ? 0 : image.shape[2] - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(out.png, out.info);
    for (const PngChunk& chunk : array.chunks) {
      png_write_chunk(out.png, reinterpret_cast<png_const_bytep>(chunk.name.c_str()),
                      chunk.data.data(), chunk.data.size());
    }
    png_set_swap(out.png);
    for (int64_t row = 0; row < image.shape[0]; ++row) png_write_row(out.png, row_of(array, row));
    png_write_end(out.png, nullptr);
  });
}

}  // namespace autokernel::files
