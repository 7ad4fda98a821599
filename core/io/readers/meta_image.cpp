#include "core/io/readers/image_io.hpp"
// After the above, which lets clang read ITK's headers.
#include <itkMetaImageIO.h>

#include <fstream>

#include "core/io/claims.hpp"
#include "core/io/numbered_files.hpp"

namespace voxseg::io {
namespace {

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

Layout parse_meta_image(const Path& path, Decoding /*decoding*/) {
  const auto reader = itk::MetaImageIO::New();
  Layout layout =
      read_header(*reader, path, "MetaImage", "NDims, DimSize, ElementType and ElementDataFile");
  const MetaImage& meta = *reader->GetMetaImagePointer();
  Grid& grid = layout.header.geometry.grid;
  const double mm = meta.DistanceUnits() == MET_DISTANCE_UNITS_UNKNOWN
                        ? 1
                        : mm_per_unit(meta.DistanceUnitsName());
  for (Vector3& step : std::span(grid.steps).first(std::min(meta.NDims(), 3))) step = mm * step;
  grid.origin = mm * grid.origin;
  layout.big_endian = meta.BinaryDataByteOrderMSB();
  if (std::isnormal(meta.ElementToIntensityFunctionSlope()) &&
      std::isfinite(meta.ElementToIntensityFunctionOffset())) {
    layout.slope = meta.ElementToIntensityFunctionSlope();
    layout.intercept = meta.ElementToIntensityFunctionOffset();
  }
  layout.encoding = meta.CompressedData() ? Encoding::deflated : Encoding::raw;
  if (!meta.BinaryData()) layout.encoding = Encoding::text;

  std::ifstream stream(path, std::ios::binary);
  // MetaIO has three names for the axes' directions, and takes them for LPS where none is given.
  bool& knows_sides = layout.header.geometry.knows_sides = false;
  for (std::string line;
       std::getline(stream >> std::ws, line) && !line.starts_with("ElementDataFile");) {
    for (const char* key : {"TransformMatrix", "Orientation", "Rotation"})
      knows_sides |= line.starts_with(key);
  }
  const auto header_end =
      stream.good() ? static_cast<std::uint64_t>(stream.tellg()) : file_size(path);
  const auto offset = static_cast<std::uint64_t>(std::max(meta.HeaderSize(), 0));
  if (meta.HeaderSize() < 0) layout.skip = -1;
  for (const std::string& name : data_names(meta, stream))
    layout.files.push_back({path.parent_path() / name, offset});
  if (layout.files.empty()) layout.files = {{path, std::max(offset, header_end)}};
  return layout;
}

}  // namespace voxseg::io
