#include <fmt/core.h>
#include <tiffio.h>

#include <algorithm>
#include <memory>

#include "core/base/error.hpp"
#include "core/io/picture.hpp"

namespace voxseg::io {
namespace {

/// What libtiff writes to.
struct MemoryFile {
  static MemoryFile& of(thandle_t handle) { return *static_cast<MemoryFile*>(handle); }

  static tmsize_t read(thandle_t handle, void* into, tmsize_t count) {
    MemoryFile& file = of(handle);
    const std::size_t start = std::min(file.position, file.bytes.size());
    const std::size_t got =
        file.bytes.copy(static_cast<char*>(into), static_cast<std::size_t>(count), start);
    file.position += got;
    return static_cast<tmsize_t>(got);
  }
  static tmsize_t write(thandle_t handle, void* from, tmsize_t count) {
    MemoryFile& file = of(handle);
    file.bytes.resize(std::max(file.bytes.size(), file.position + count));
    std::copy_n(static_cast<const char*>(from), count, &file.bytes[file.position]);
    file.position += count;
    return count;
  }
  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    MemoryFile& file = of(handle);
    return file.position =
               offset +
               (from == SEEK_SET ? 0 : (from == SEEK_CUR ? file.position : file.bytes.size()));
  }
  static int close(thandle_t /*handle*/) { return 0; }
  static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }

  std::string bytes;
  std::size_t position = 0;
};

void require(bool succeeded) {
  if (!succeeded)
    throw Error(Fault::output, "", "it cannot be encoded as TIFF", "Write it as .nii");
}

void describe_page(TIFF* tiff, const Geometry& geometry, VoxelType type, bool is_first) {
  const auto set = [&](ttag_t tag, auto value) { require(TIFFSetField(tiff, tag, value) == 1); };
  const Extent extent = geometry.grid.extent;
  const Vector3 spacing = geometry.grid.spacing();
  const bool has_sign = is_integer(type) && type == integer_type(size_of(type), true);
  set(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(extent.x));
  set(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(extent.y));
  set(TIFFTAG_SAMPLESPERPIXEL, 1);
  set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(type)));
  set(TIFFTAG_SAMPLEFORMAT,
      is_integer(type) ? (has_sign ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT) : SAMPLEFORMAT_IEEEFP);
  set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ORIENTATION, geometry.tiff_orientation);
  set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  set(TIFFTAG_ZIPQUALITY, 1);
  set(TIFFTAG_ROWSPERSTRIP,
      static_cast<std::uint32_t>(std::min(extent.y, divide_up(1 << 18, extent.x))));
  set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
  set(TIFFTAG_XRESOLUTION, 10 / spacing[0]);
  set(TIFFTAG_YRESOLUTION, 10 / spacing[1]);
  // TIFF has no tag for the distance between pages.
  if (is_first && extent.z > 1) {
    set(TIFFTAG_IMAGEDESCRIPTION,
        fmt::format("ImageJ=1.11a\nimages={0}\nslices={0}\nunit=cm\nspacing={1}\n", extent.z,
                    spacing[2] / 10)
            .c_str());
  }
}

}  // namespace

std::string encode_tiff(const Geometry& geometry, VoxelType type, std::string_view voxels) {
  const Extent extent = geometry.grid.extent;
  MemoryFile file;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(
      TIFFClientOpen("labels", voxels.size() > 3'000'000'000 ? "w8" : "w", &file, MemoryFile::read,
                     MemoryFile::write, MemoryFile::seek, MemoryFile::close, MemoryFile::size,
                     nullptr, nullptr),
      TIFFClose);
  require(tiff != nullptr);
  const std::size_t page_bytes = voxels.size() / extent.z;
  for (std::size_t z = 0; z < extent.z; ++z) {
    describe_page(tiff.get(), geometry, type, z == 0);
    const auto strip_bytes = static_cast<std::size_t>(TIFFStripSize(tiff.get()));
    for (std::uint32_t strip = 0; strip * strip_bytes < page_bytes; ++strip) {
      std::string part(
          voxels.substr(z * page_bytes, page_bytes).substr(strip * strip_bytes, strip_bytes));
      require(TIFFWriteEncodedStrip(tiff.get(), strip, part.data(), std::ssize(part)) >= 0);
    }
    require(TIFFWriteDirectory(tiff.get()) == 1);
  }
  tiff.reset();
  return std::move(file.bytes);
}

}  // namespace voxseg::io
