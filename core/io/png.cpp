#include "core/io/image_io.hpp"
// After the above, which lets clang read ITK's headers.
#include <itkPNGImageIO.h>
#include <png.h>
#include <zlib.h>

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

/// Verified, and without the chunks that would make ITK shift the values or add a channel.
std::string plain_png(std::string_view rest, std::string_view& palette) {
  std::string plain(rest.substr(0, 8));
  rest.remove_prefix(plain.size());
  for (std::string_view name; name != "IEND";) {
    const auto* bytes = reinterpret_cast<png_const_bytep>(rest.data());
    const std::size_t size = rest.size() < 12 ? 0 : png_get_uint_32(bytes);
    if (rest.size() < size + 12) throw damaged("it is cut short");
    name = rest.substr(4, 4);
    if (name == "acTL")
      throw input_error("it is an animated PNG", "Save its frames as a TIFF stack");
    if (name == "PLTE") palette = rest.substr(8, size);
    if (name[0] < 'a' || name == "sCAL") {
      if (crc32_z(0, bytes + 4, size + 4) != png_get_uint_32(bytes + size + 8))
        throw damaged("it is damaged: its data does not match its checksum");
      plain += rest.substr(0, size + 12);
    }
    rest.remove_prefix(size + 12);
  }
  return plain;
}

}  // namespace

Layout parse_png(const Path& path, Decoding decoding) {
  const std::string whole = open_file(path)->read_text(SIZE_MAX);
  std::string_view palette;
  const MemoryFile plain(plain_png(whole, palette));
  const auto reader = itk::PNGImageIO::New();
  reader->SetExpandRGBPalette(decoding.palette == Palette::colours);
  Layout layout = read_header(*reader, plain.path(), "PNG");
  const int bits = static_cast<unsigned char>(whole.at(24));
  const int kind = static_cast<unsigned char>(whole.at(25));
  bool is_grey = kind == PNG_COLOR_TYPE_PALETTE || (kind & PNG_COLOR_MASK_COLOR) == 0;
  for (std::size_t i = 0; i < palette.size(); ++i) is_grey &= palette[i] == palette[i - i % 3];
  if (is_grey) layout.spare_channels = std::exchange(layout.header.channels, 1) - 1;
  Geometry& geometry = layout.header.geometry;
  geometry.is_placed = false;
  geometry.lacks_spacing.fill(geometry.grid.spacing() == Vector3{1, 1, 1});
  geometry.lacks_spacing[2] = true;
  if (static_cast<double>(geometry.grid.extent.voxels() * bits) / 8 / kBestDeflateRatio >
      static_cast<double>(whole.size()))
    throw damaged("it is damaged: its header claims " + to_string(geometry.grid.extent) +
                  " pixels");
  // ITK stretches fewer bits to eight.
  if (kind == PNG_COLOR_TYPE_GRAY && bits < 8) layout.slope = ((1 << bits) - 1) / 255.0;
  return with_decoded(layout, *reader, decoding);
}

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
  std::string packed;
  Deflater deflater(Wrapper::zlib, [&](std::string_view bytes) { packed += bytes; });
  for (std::size_t at = 0; at < pixels.size(); at += 3 * width)
    deflater.add(std::string(1, PNG_FILTER_VALUE_NONE).append(pixels.substr(at, 3 * width)),
                 at + 3 * width == pixels.size());
  PngWriter writer(width, pixels.size() / 3 / width, 8, PNG_COLOR_TYPE_RGB);
  png_set_sRGB(writer.png, writer.info, PNG_sRGB_INTENT_PERCEPTUAL);
  writer.end_head(blank_seal());
  writer.add_chunk("IDAT", packed);
  writer.add_chunk("IEND", "");
  return writer.bytes;
}

}  // namespace voxseg::io
