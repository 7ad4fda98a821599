#include "core/io/readers/image_io.hpp"

#include <dlfcn.h>
#include <endian.h>
#include <itkGiplImageIO.h>
#include <itkMRCImageIO.h>
#include <itkMetaDataObject.h>
#include <itkVTKImageIO.h>

#include <sstream>

#include "core/base/lower_case.hpp"
#include "core/io/claims.hpp"
#include "core/io/worker.hpp"

namespace voxseg::io {
namespace {

constexpr std::size_t kHeadBytes = 4096;

/// ITK sees only `head`: the file's start, without gzip and without what ITK would stumble over.
Layout read_array_header(itk::ImageIOBase& reader, const Path& path, const std::string& head,
                         const std::string& format) {
  Layout layout = read_header(reader, MemoryFile(head).path(), format);
  layout.header.geometry.knows_sides = false;
  layout.files = {{path}};
  layout.encoding = Encoding::raw_or_gzip;
  return layout;
}

/// ITK takes cells' values for the points', and looks for its keywords in an array's name too.
/// Returns the keyword of the first array.
std::string mend_vtk_head(std::string& head) {
  std::istringstream words(lower_case(head));
  std::string word;
  std::getline(std::getline(words, word), word);
  while (words >> word && word != "scalars" && word != "color_scalars" && word != "vectors") {
    if (word == "dataset" && words >> word && word != "structured_points") {
      throw input_error("its DATASET is a mesh or an uneven grid, and no volume",
                        "Name the scan itself, or resample this onto STRUCTURED_POINTS");
    }
    if (word != "cell_data" && word != "field") continue;
    throw input_error(
        word == "field" ? "it holds FIELD data in front of any SCALARS" : "it holds CELL_DATA",
        "Save it with the volume alone, as the scalars of its points");
  }
  const auto blank_last = [&](std::size_t letters, std::size_t count, char blank) {
    head.replace(static_cast<std::size_t>(words.tellg()) - letters, count, count, blank);
  };
  std::string name;
  std::string type;
  if ((words >> name).good()) blank_last(name.size(), name.size(), 'x');
  if ((words >> type).good() && type == "signed_char") blank_last(type.size(), 7, ' ');
  return word;
}

}  // namespace

Layout read_header(itk::ImageIOBase& reader, const Path& path, const std::string& format,
                   const std::string& needed) {
  try {
    reader.SetFileName(path);
    reader.ReadImageInformation();
  } catch (const itk::ExceptionObject&) {
    throw input_error("its " + format + " header is damaged, or of a kind that ITK does not read",
                      "Check " + needed + ", or export the volume anew as NIfTI");
  }
  const std::string type = itk::ImageIOBase::GetComponentTypeAsString(reader.GetComponentType());
  if (type == "unknown" || reader.GetPixelType() == itk::IOPixelEnum::COMPLEX ||
      reader.GetPixelType() == itk::IOPixelEnum::SYMMETRICSECONDRANKTENSOR) {
    throw input_error("its voxels are complex, tensors, or of no known ElementType or mode",
                      "Save them as plain numbers");
  }
  Layout layout{.header = {format, {}},
                .big_endian = reader.GetByteOrder() == itk::IOByteOrderEnum::BigEndian,
                .channels_interleaved = true};
  Header& header = layout.header;
  header.type = integer_type(reader.GetComponentSize(), !type.starts_with("unsigned"));
  if (type == "float" || type == "double")
    header.type = type == "float" ? VoxelType::float32 : VoxelType::float64;
  layout.spare_channels = reader.GetPixelType() == itk::IOPixelEnum::RGBA ? 1 : 0;
  header.channels =
      checked_count(reader.GetNumberOfComponents(), "channels") - layout.spare_channels;

  const unsigned dimensions = reader.GetNumberOfDimensions();
  std::array<double, 4> sizes{1, 1, 1, 1};
  Grid grid{{}, {}, {}};
  for (unsigned axis = 0; axis < dimensions; ++axis) {
    sizes[std::min(axis, 3U)] *= static_cast<double>(reader.GetDimensions(axis));
    if (axis > 2) continue;
    std::vector<double> way = reader.GetDirection(axis);
    way.resize(3);
    grid.steps[axis] = reader.GetSpacing(axis) * swap_lps_ras({way[0], way[1], way[2]});
    grid.origin[axis] = reader.GetOrigin(axis);
  }
  grid = {checked_extent(sizes[0], sizes[1], sizes[2]), grid.steps, swap_lps_ras(grid.origin)};
  header.volumes = checked_count(sizes[3], "volumes");
  header.geometry = {.grid = checked_grid(grid), .is_flat = dimensions < 3};
  return layout;
}

Layout with_decoded(Layout layout, itk::ImageIOBase& reader, Decoding decoding) {
  layout.encoding = Encoding::decoded;
  layout.big_endian = false;
  if (decoding.array == nullptr) return layout;
  itk::ImageIORegion whole(reader.GetNumberOfDimensions());
  for (unsigned axis = 0; axis < whole.GetImageDimension(); ++axis)
    whole.SetSize(axis, reader.GetDimensions(axis));
  reader.SetIORegion(whole);
  limit_request(layout.bytes());
  *decoding.array = Buffer<char>(reader.GetImageSizeInBytes());
  reader.Read(decoding.array->data());
  return layout;
}

void* load_function(const char* library, const char* name) {
  void* loaded = dlopen(library, RTLD_NOW);
  if (void* function = loaded != nullptr ? dlsym(loaded, name) : nullptr) return function;
  throw input_error(std::string("reading it takes ") + library + ", which is not installed",
                    "Install that, or convert the volume to NIfTI");
}

Layout parse_gipl(const Path& path, Decoding /*decoding*/) {
  Layout layout = read_array_header(*itk::GiplImageIO::New(), path,
                                    open_contents(path)->read_text(kHeadBytes), "GIPL");
  layout.skip = 256;
  return layout;
}

Layout parse_vtk(const Path& path, Decoding /*decoding*/) {
  const auto reader = itk::VTKImageIO::New();
  std::string head = open_contents(path)->read_text(kHeadBytes);
  const bool is_colour = mend_vtk_head(head) == "color_scalars";
  Layout layout = read_array_header(*reader, path, head, "VTK");
  layout.has_trailer = true;
  layout.big_endian = true;
  layout.skip = reader->GetHeaderSize();
  if (reader->GetFileType() == itk::IOFileEnum::ASCII) layout.encoding = Encoding::text;
  // VTK writes bytes so, and as text from 0 to 1.
  if (is_colour && layout.encoding == Encoding::text) layout.slope = 255;
  return layout;
}

/// ITK passes over the order of the axes, the first voxel's number, and the unit.
Layout parse_mrc(const Path& path, Decoding /*decoding*/) {
  const auto reader = itk::MRCImageIO::New();
  using Fields = itk::MRCHeaderObject::Header;
  Fields stored{};
  open_contents(path)->read({reinterpret_cast<char*>(&stored), sizeof(stored)});
  if (stored.mode == 12 || stored.mode == 12 << 24)
    throw input_error("its voxels are 16-bit floats", "Save it as float32");
  // It also refuses a start beyond the size, and a cell of which only some lengths are 0.
  Fields shown = stored;
  shown.nxstart = shown.nystart = shown.nzstart = shown.next = 0;
  if (shown.xlen == 0 || shown.ylen == 0 || shown.zlen == 0)
    shown.xlen = shown.ylen = shown.zlen = 0;
  Layout layout = read_array_header(*reader, path,
                                    {reinterpret_cast<const char*>(&shown), sizeof(shown)}, "MRC");
  const auto number = [&](std::int32_t field) -> double {
    return layout.big_endian ? static_cast<std::int32_t>(be32toh(field)) : field;
  };
  itk::MRCHeaderObject::ConstPointer object;
  itk::ExposeMetaData(reader->GetMetaDataDictionary(), itk::MRCImageIO::m_MetaDataHeaderName,
                      object);
  const Fields& fields = object->GetHeader();
  if (std::ranges::any_of(std::array{fields.alpha, fields.beta, fields.gamma},
                          [](float angle) { return angle != 0 && std::abs(angle - 90) > 0.01; }))
    throw input_error("its cell is oblique", "Resample the map onto right angles");
  if (number(stored.next) < 0) throw damaged("its header claims a negative length");
  layout.skip = 1024 + static_cast<std::int64_t>(number(stored.next));

  // ITK writes millimetres, and neither a label nor a version. All others write ångströms.
  const bool has_version =
      std::ranges::any_of(std::span(fields.notused1).subspan(10, 4), std::identity());
  if (has_version && layout.header.type == VoxelType::uint8 && fields.mode == 0 &&
      fields.amax < 128)
    layout.header.type = VoxelType::int8;
  Geometry& geometry = layout.header.geometry;
  const Grid cell = geometry.grid;
  const bool is_calibrated = cell.spacing() != Vector3{1, 1, 1};
  const double mm = is_calibrated && (has_version || fields.nlabl > 0) ? 1e-7 : 1;
  Grid grid{cell.extent,
            {mm * cell.steps[fields.mapc - 1], mm * cell.steps[fields.mapr - 1],
             mm * cell.steps[fields.maps - 1]},
            mm * cell.origin};
  if (grid.origin == Vector3{})
    grid.origin =
        grid.position({number(stored.nxstart), number(stored.nystart), number(stored.nzstart)});
  if (fields.ispg > 400 && fields.mz > 0 && fields.nz % fields.mz == 0) {
    layout.header.volumes = fields.nz / fields.mz;
    grid.extent.z = fields.mz;
  }
  geometry.grid = checked_grid(grid);
  geometry.lacks_spacing.fill(!is_calibrated);
  return layout;
}

}  // namespace voxseg::io
