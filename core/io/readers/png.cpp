#include "core/base/limits.hpp"
#include "core/io/readers/image_io.hpp"
// After the above, which lets clang read ITK's headers.
#include <itkPNGImageIO.h>
#include <png.h>
#include <zlib.h>

#include "core/io/readers/palette.hpp"

namespace voxseg::io {
namespace {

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
  reader->SetExpandRGBPalette(decoding.palette == Palette::colours && !is_tint(palette));
  Layout layout = read_header(*reader, plain.path(), "PNG");
  const int bits = static_cast<unsigned char>(whole.at(24));
  const int kind = static_cast<unsigned char>(whole.at(25));
  const bool is_grey = kind == PNG_COLOR_TYPE_PALETTE ? is_grey_palette(palette)
                                                      : (kind & PNG_COLOR_MASK_COLOR) == 0;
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

}  // namespace voxseg::io
