#include <png.h>

#include "core/io/formats.hpp"

namespace voxseg::io {
namespace {

/// Its error handler throws, which unwinds through libpng like its own longjmp.
struct PngWriter {
  PngWriter(std::size_t width, std::size_t height, std::size_t bits, int kind) {
    if (info == nullptr) throw std::bad_alloc();
    const auto append = [](png_structp own, png_bytep from, std::size_t count) {
      static_cast<std::string*>(png_get_io_ptr(own))->append(reinterpret_cast<char*>(from), count);
    };
    png_set_write_fn(png, &bytes, append, [](png_structp /*own*/) {});
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, static_cast<png_uint_32>(width), static_cast<png_uint_32>(height),
                 static_cast<int>(bits), kind, 0, 0, 0);
  }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  void add_chunk(const char* name, std::string_view data) const {
    png_write_chunk(png, reinterpret_cast<png_const_bytep>(name),
                    reinterpret_cast<png_const_bytep>(data.data()), data.size());
  }
  void end_head(const std::string& note) const {
    png_write_info(png, info);
    if (!note.empty()) add_chunk("tEXt", std::string("Comment") + '\0' + note);
  }

  std::string bytes;
  png_structp png = png_create_write_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, png_const_charp text) { throw internal_error(text); }, nullptr);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

std::string encode_png(const Geometry& geometry, const VolumeData& data, const std::string& note) {
  const Extent extent = geometry.grid.extent;
  const Vector3 spacing = geometry.grid.spacing();
  PngWriter writer(extent.x, extent.y, 8 * size_of(data.type), PNG_COLOR_TYPE_GRAY);
  // In millimetres, whatever the unit says: that is how ITK reads and writes it.
  if (spacing[0] != 1 || spacing[1] != 1)
    png_set_sCAL(writer.png, writer.info, PNG_SCALE_METER, spacing[0], spacing[1]);
  writer.end_head(note);
  png_set_swap(writer.png);
  for (std::size_t at = 0; at < data.bytes.size(); at += extent.x * size_of(data.type))
    png_write_row(writer.png, reinterpret_cast<png_const_bytep>(&data.bytes[at]));
  png_write_end(writer.png, nullptr);
  return writer.bytes;
}

std::string encode_rgb_png(std::size_t width, std::string_view pixels) {
  std::string rows;
  rows.reserve(pixels.size() + pixels.size() / width);
  for (std::size_t at = 0; at < pixels.size(); at += 3 * width)
    rows.append(1, PNG_FILTER_VALUE_NONE).append(pixels.substr(at, 3 * width));
  std::string packed;
  Deflater(Wrapper::zlib, [&](std::string_view bytes) { packed += bytes; }).add(rows, true);
  PngWriter writer(width, pixels.size() / 3 / width, 8, PNG_COLOR_TYPE_RGB);
  png_set_sRGB(writer.png, writer.info, PNG_sRGB_INTENT_PERCEPTUAL);
  writer.end_head(blank_seal());
  writer.add_chunk("IDAT", packed);
  writer.add_chunk("IEND", "");
  return writer.bytes;
}

}  // namespace voxseg::io
