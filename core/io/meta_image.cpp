#include "core/io/meta_image.hpp"

#include <fmt/format.h>
#include <metaImage.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"
#include "core/io/numbered_files.hpp"

namespace voxseg::io {
namespace {

/// In the order of VoxelType.
constexpr std::array kElementTypes{MET_UCHAR, MET_CHAR,       MET_USHORT,    MET_SHORT, MET_UINT,
                                   MET_INT,   MET_ULONG_LONG, MET_LONG_LONG, MET_FLOAT, MET_DOUBLE};

VoxelType type_of(MET_ValueEnumType element) {
  if (element >= MET_CHAR_ARRAY && element <= MET_DOUBLE_ARRAY) {
    element = static_cast<MET_ValueEnumType>(element - MET_CHAR_ARRAY + MET_CHAR);
  }
  // MetaImage's long has four bytes on every system.
  if (element == MET_LONG) return VoxelType::int32;
  if (element == MET_ULONG) return VoxelType::uint32;
  const auto* found = std::find(kElementTypes.begin(), kElementTypes.end(), element);
  if (found == kElementTypes.end()) throw damaged("its header has no numeric ElementType");
  return static_cast<VoxelType>(found - kElementTypes.begin());
}

Geometry geometry_of(const MetaImage& meta) {
  const int dimensions = meta.NDims();
  const MET_DistanceUnitsEnumType units = meta.DistanceUnits();
  const double mm =
      units == MET_DISTANCE_UNITS_CM ? 10 : (units == MET_DISTANCE_UNITS_UM ? 1e-3 : 1);
  const auto size = [&](int axis) { return axis < dimensions ? meta.DimSize(axis) : 1; };
  Grid grid{checked_extent(size(0), size(1), size(2)), {}, {}};
  for (int axis = 0; axis < std::min(dimensions, 3); ++axis) {
    Vector3 direction{};
    for (int i = 0; i < std::min(dimensions, 3); ++i) direction[i] = meta.TransformMatrix(axis, i);
    grid.steps[axis] = mm * meta.ElementSpacing(axis) * swap_lps_ras(direction);
    grid.origin[axis] = mm * meta.Offset(axis);
  }
  grid.origin = swap_lps_ras(grid.origin);
  return {checked_grid(grid), std::nullopt, dimensions < 3};
}

/// The names of the data files; none if the data follows the header. `rest` is what follows it.
std::vector<std::string> data_names(const MetaImage& meta, std::istream& rest) {
  const std::string field = meta.ElementDataFileName();
  std::vector<std::string> names;
  if (field == "LOCAL" || field == "Local" || field == "local") return names;
  if (field == "LIST" || field.starts_with("LIST ")) {
    for (std::string line; std::getline(rest >> std::ws, line);) {
      names.push_back(line.erase(line.find_last_not_of(" \t\r") + 1));
    }
    checked_count(static_cast<double>(names.size()), "data files");
    return names;
  }
  if (field.find('%') == std::string::npos) return {field};
  // The name may hold spaces before its number.
  const std::string pattern = field.substr(0, field.find_first_of(" \t", field.find('%')));
  std::istringstream words(field.substr(pattern.size()));
  const auto next_or = [&](long absent) {
    int number = 0;
    return words >> number ? number : absent;
  };
  const long first = next_or(1);
  const long last = next_or(first + meta.DimSize(meta.NDims() - 1) - 1);
  return numbered_files(pattern, first, last, next_or(1));
}

}  // namespace

bool is_meta_image(std::string_view head) {
  const std::size_t key = head.find("NDims");
  const std::size_t next = head.find_first_not_of(" \t", key + std::string_view("NDims").size());
  return key < head.find('\0') && next < head.size() && head[next] == '=';
}

Layout parse_meta_image(const Path& path) {
  MetaImage meta;
  std::ifstream stream(path, std::ios::binary);
  if (!meta.ReadStream(0, &stream, false) || meta.NDims() < 1) {
    throw input_error("its MetaImage header lacks NDims, DimSize, ElementType or ElementDataFile",
                      "Mend the header, or export the volume anew");
  }
  Layout layout;
  Header& header = layout.header;
  header.format = "MetaImage";
  header.type = type_of(meta.ElementType());
  header.geometry = geometry_of(meta);
  header.channels = checked_count(meta.ElementNumberOfChannels(), "channels");
  double volumes = 1;
  for (int axis = 3; axis < meta.NDims(); ++axis) volumes *= meta.DimSize(axis);
  header.volumes = checked_count(volumes, "volumes");
  layout.channels_interleaved = true;
  layout.big_endian = meta.BinaryDataByteOrderMSB();
  if (std::isnormal(meta.ElementToIntensityFunctionSlope()) &&
      std::isfinite(meta.ElementToIntensityFunctionOffset())) {
    layout.slope = meta.ElementToIntensityFunctionSlope();
    layout.intercept = meta.ElementToIntensityFunctionOffset();
  }
  layout.encoding = meta.CompressedData() ? Encoding::deflated : Encoding::raw;
  if (!meta.BinaryData()) layout.encoding = Encoding::text;

  const auto header_end =
      stream.good() ? static_cast<std::uint64_t>(stream.tellg()) : file_size(path);
  const auto offset = static_cast<std::uint64_t>(std::max(meta.HeaderSize(), 0));
  if (meta.HeaderSize() < 0) layout.skip = -1;
  for (const std::string& name : data_names(meta, stream)) {
    layout.files.push_back({path.parent_path() / name, offset});
  }
  if (layout.files.empty()) layout.files = {{path, std::max(offset, header_end)}};
  return layout;
}

std::string meta_image_header(const Geometry& geometry, VoxelType type, std::size_t volumes,
                              std::size_t packed_bytes) {
  const Grid& grid = geometry.grid;
  const Vector3 spacing = grid.spacing();
  const bool is_4d = volumes > 1;
  const auto list = [&](const auto& three, std::size_t fourth) {
    return fmt::format("{}{}", fmt::join(three, " "), is_4d ? fmt::format(" {}", fourth) : "");
  };
  const auto direction = [&](std::size_t axis) {
    return list(swap_lps_ras(1 / spacing[axis] * grid.steps[axis]), 0);
  };
  return fmt::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\n"
      "CompressedData = True\nCompressedDataSize = {}\nTransformMatrix = {} {} {}{}\nOffset = {}\n"
      "ElementSpacing = {}\nDimSize = {}\nElementType = {}\nElementDataFile = LOCAL\n",
      is_4d ? 4 : 3, packed_bytes, direction(0), direction(1), direction(2),
      is_4d ? " 0 0 0 1" : "", list(swap_lps_ras(grid.origin), 0), list(spacing, 1),
      list(grid.extent.axes(), volumes),
      MET_ValueTypeName[kElementTypes.at(static_cast<std::size_t>(type))]);
}

}  // namespace voxseg::io
