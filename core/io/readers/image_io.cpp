#include "core/io/readers/image_io.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <itkGiplImageIO.h>
#include <itkMRCImageIO.h>
#include <itkMetaDataObject.h>
#include <itkVTKImageIO.h>

#include "core/io/claims.hpp"
#include "core/io/worker.hpp"

namespace voxseg::io {
namespace {

/// Only its start, and without any gzip.
Layout read_array_header(itk::ImageIOBase& reader, const Path& path, const std::string& format) {
  const bool is_packed = is_gzip(open_file(path)->read_text(3));
  const MemoryFile start(is_packed ? open_contents(path)->read_text(1 << 22) : "");
  Layout layout = read_header(reader, is_packed ? start.path() : path, format);
  layout.header.geometry.knows_sides = false;
  layout.files = {{path}};
  layout.encoding = Encoding::raw_or_gzip;
  return layout;
}

Layout read_minc(const Path& path, Decoding decoding) {
  reinterpret_cast<void (*)()>(
      load_function(VOXSEG_MINC_LIBRARY, "_ZN3itk35MINCImageIOFactoryRegister__PrivateEv"))();
  const auto made = itk::ObjectFactoryBase::CreateInstance("itkImageIOBase");
  auto& reader = dynamic_cast<itk::ImageIOBase&>(*made);
  Layout layout = read_header(reader, path, "MINC");
  // ITK leaves MINC's coordinates in RAS, and gives time points as components.
  Grid& grid = layout.header.geometry.grid;
  for (Vector3& step : grid.steps) step = swap_lps_ras(step);
  grid.origin = swap_lps_ras(grid.origin);
  std::string axes;
  itk::ExposeMetaData(reader.GetMetaDataDictionary(), "dimension_order", axes);
  if (axes.find('T') != std::string::npos) std::swap(layout.header.volumes, layout.header.channels);
  layout.volumes_interleaved = true;
  return with_decoded(layout, reader, decoding);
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
  Layout layout = read_array_header(*itk::GiplImageIO::New(), path, "GIPL");
  layout.skip = 256;
  return layout;
}

Layout parse_vtk(const Path& path, Decoding /*decoding*/) {
  const auto reader = itk::VTKImageIO::New();
  Layout layout = read_array_header(*reader, path, "VTK");
  layout.big_endian = true;
  layout.skip = reader->GetHeaderSize();
  if (reader->GetFileType() == itk::IOFileEnum::ASCII) layout.encoding = Encoding::text;
  return layout;
}

/// ITK passes over the order of the axes, the first voxel's number, and the unit.
Layout parse_mrc(const Path& path, Decoding /*decoding*/) {
  const auto reader = itk::MRCImageIO::New();
  Layout layout = read_array_header(*reader, path, "MRC");
  itk::MRCHeaderObject::ConstPointer object;
  itk::ExposeMetaData(reader->GetMetaDataDictionary(), itk::MRCImageIO::m_MetaDataHeaderName,
                      object);
  const itk::MRCHeaderObject::Header& fields = object->GetHeader();
  if (std::ranges::any_of(std::array{fields.alpha, fields.beta, fields.gamma},
                          [](float angle) { return angle != 0 && std::abs(angle - 90) > 0.01; }))
    throw input_error("its cell is oblique", "Resample the map onto right angles");
  layout.skip = 1024 + std::int64_t{fields.next};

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
    grid.origin = grid.position({1.0 * fields.nxstart, 1.0 * fields.nystart, 1.0 * fields.nzstart});
  if (fields.ispg > 400 && fields.mz > 0 && fields.nz % fields.mz == 0) {
    layout.header.volumes = fields.nz / fields.mz;
    grid.extent.z = fields.mz;
  }
  geometry.grid = checked_grid(grid);
  geometry.lacks_spacing.fill(!is_calibrated);
  return layout;
}

/// libminc never sees the file's name, which it might hand to a shell.
Layout parse_minc(const Path& path, Decoding decoding) {
  if (!open_contents(path)->read_text(3).starts_with("CDF")) {
    if (is_gzip(open_file(path)->read_text(3)))
      throw input_error("it is MINC 2 inside gzip", "Unpack it with gunzip");
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return read_minc("/proc/self/fd/" + std::to_string(file.get()), decoding);
  }
  const std::string contents = open_contents(path)->read_text(SIZE_MAX);
  limit_request(static_cast<double>(contents.size()));
  Layout layout = read_minc(MemoryFile(contents).path(), decoding);
  if (decoding.array == nullptr) return layout;
  // MINC 1 is read as if zeros followed its end. If other bytes there change it, some are missing.
  Buffer<char> again;
  read_minc(MemoryFile(contents + std::string(64, '\x11')).path(), {.array = &again});
  if (!std::ranges::equal(again, *decoding.array)) throw damaged("it is cut short");
  return layout;
}

}  // namespace voxseg::io
