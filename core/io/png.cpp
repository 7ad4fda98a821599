// libpng's error handlers must not return. Ours throw, which unwinds through it like its longjmp.
#include <png.h>

#include <algorithm>
#include <vector>

#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"
#include "core/io/deflate.hpp"
#include "core/io/picture.hpp"
#include "core/io/worker.hpp"

namespace voxseg::io {
namespace {

void ignore_warning(png_structp /*png*/, png_const_charp /*text*/) {}

struct Reader {
  explicit Reader(ByteSource& source) {
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, &source, [](png_structp own, png_bytep into, std::size_t count) {
      auto* bytes = static_cast<ByteSource*>(png_get_io_ptr(own));
      if (bytes->read({reinterpret_cast<char*>(into), count}) < count)
        throw damaged("it is cut short");
    });
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  static void fail(png_structp /*png*/, png_const_charp text) {
    throw damaged(std::string("it is a damaged PNG (") + text + ")");
  }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

struct Writer {
  explicit Writer(std::string& bytes) {
    if (info == nullptr) throw std::bad_alloc();
    const auto append = [](png_structp own, png_bytep from, std::size_t count) {
      static_cast<std::string*>(png_get_io_ptr(own))->append(reinterpret_cast<char*>(from), count);
    };
    png_set_write_fn(png, &bytes, append, [](png_structp /*own*/) {});
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { png_destroy_write_struct(&png, &info); }

  static void fail(png_structp /*png*/, png_const_charp text) {
    throw Error(Fault::output, "", std::string("it cannot be encoded (") + text + ")",
                "Write it as .nii");
  }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

bool has_grey_palette(const Reader& reader) {
  png_colorp colours = nullptr;
  int count = 0;
  return png_get_PLTE(reader.png, reader.info, &colours, &count) != 0 &&
         std::all_of(colours, colours + count, [](png_color colour) {
           return colour.red == colour.green && colour.red == colour.blue;
         });
}

int refuse_animation(png_structp /*png*/, png_unknown_chunkp chunk) {
  if (std::string_view(reinterpret_cast<const char*>(chunk->name), 4) == "acTL") {
    throw input_error("it is an animated PNG", "Save its frames as a TIFF stack");
  }
  // A chunk in upper case cannot be done without.
  return chunk->name[0] >= 'a' ? 1 : 0;
}

}  // namespace

Picture parse_png(const Path& path, Palette palette, std::string* pages) {
  const Source source = open_file(path);
  const auto file_bytes = static_cast<double>(source->most_left());
  const Reader reader(*source);
  png_structp png = reader.png;
  png_infop info = reader.info;
  // Faults in colour profiles and the like are common, and harmless. Any other is an error.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("sCAL"), 1);
  png_set_read_user_chunk_fn(png, nullptr, refuse_animation);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);
  png_set_benign_errors(png, 0);

  const Extent extent =
      checked_extent(png_get_image_width(png, info), png_get_image_height(png, info), 1);
  if (static_cast<double>(png_get_rowbytes(png, info) * extent.y) >
      double{kBestDeflateRatio} * file_bytes) {
    throw damaged("it is cut short: its header claims " + to_string(extent) + " pixels");
  }
  Vector3 spacing{1, 1, 1};
  int unit = 0;
  png_get_sCAL(png, info, &unit, spacing.data(), &spacing[1]);
  const int kind = png_get_color_type(png, info);
  const bool is_indexed = kind == PNG_COLOR_TYPE_PALETTE;
  const bool is_grey = is_indexed ? palette == Palette::indices || has_grey_palette(reader)
                                  : (kind & PNG_COLOR_MASK_COLOR) == 0;
  if (is_indexed && palette == Palette::colours) png_set_palette_to_rgb(png);
  png_set_packing(png);
  png_set_swap(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);

  Picture picture{{"PNG", picture_geometry(extent, spacing)}, png_get_channels(png, info)};
  picture.header.type = png_get_bit_depth(png, info) == 16 ? VoxelType::uint16 : VoxelType::uint8;
  picture.header.channels = picture.used_samples = is_grey ? 1 : 3;
  if (pages == nullptr) return picture;

  limit_request(static_cast<double>(picture.page_bytes()));
  pages->resize(picture.page_bytes());
  std::vector<png_bytep> rows(extent.y);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    rows[y] = reinterpret_cast<png_bytep>(&(*pages)[y * png_get_rowbytes(png, info)]);
  }
  png_read_image(png, rows.data());
  png_read_end(png, nullptr);
  return picture;
}

std::string encode_png(const Geometry& geometry, VoxelType type, std::string_view voxels) {
  const Extent extent = geometry.grid.extent;
  const Vector3 spacing = geometry.grid.spacing();
  std::string bytes;
  const Writer writer(bytes);
  png_set_user_limits(writer.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(writer.png, writer.info, static_cast<png_uint_32>(extent.x),
               static_cast<png_uint_32>(extent.y), static_cast<int>(8 * size_of(type)),
               PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  // In millimetres, whatever the unit says: that is how ITK reads and writes it.
  if (spacing[0] != 1 || spacing[1] != 1)
    png_set_sCAL(writer.png, writer.info, PNG_SCALE_METER, spacing[0], spacing[1]);
  png_write_info(writer.png, writer.info);
  png_set_swap(writer.png);
  for (std::size_t y = 0; y < extent.y; ++y) {
    png_write_row(writer.png,
                  reinterpret_cast<png_const_bytep>(&voxels[y * extent.x * size_of(type)]));
  }
  png_write_end(writer.png, nullptr);
  return bytes;
}

std::string encode_rgb_png(std::size_t width, std::string_view pixels) {
  const std::size_t row_bytes = 3 * width;
  const std::size_t height = pixels.size() / row_bytes;
  std::vector<std::string_view> rows;
  for (std::size_t y = 0; y < height; ++y) {
    constexpr std::string_view kNoFilter("\0", 1);
    rows.insert(rows.end(), {kNoFilter, pixels.substr(y * row_bytes, row_bytes)});
  }
  const std::string packed = deflate(std::move(rows), Wrapper::zlib);

  std::string bytes;
  const Writer writer(bytes);
  png_set_IHDR(writer.png, writer.info, static_cast<png_uint_32>(width),
               static_cast<png_uint_32>(height), 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_sRGB(writer.png, writer.info, PNG_sRGB_INTENT_PERCEPTUAL);
  png_write_info(writer.png, writer.info);
  png_write_chunk(writer.png, reinterpret_cast<png_const_bytep>("IDAT"),
                  reinterpret_cast<png_const_bytep>(packed.data()), packed.size());
  png_write_chunk(writer.png, reinterpret_cast<png_const_bytep>("IEND"), nullptr, 0);
  return bytes;
}

}  // namespace voxseg::io
