// By ITK's MINCImageIO, which passes over units and irregular steps. Those come from libminc.
#include "core/io/readers/image_io.hpp"
// After the above, which lets clang read ITK's headers.
#include <fcntl.h>
#include <itkMetaDataObject.h>
#include <minc2.h>

#include <map>

#include "core/io/claims.hpp"

namespace voxseg::io {
namespace {

/// Calls a function of the libminc that ITK's reader has brought.
template <class Function, class... Arguments>
void call_minc(const char* name, Arguments... arguments) {
  if (reinterpret_cast<Function*>(load_function(VOXSEG_MINC_LIBRARY, name))(arguments...) < 0)
    throw damaged("its MINC header is damaged");
}
#define VOXSEG_CALL_MINC(function, ...) call_minc<decltype(function)>(#function, __VA_ARGS__)

/// A dimension of space, in its own unit.
struct MincAxis {
  std::string unit;
  double step = 1;
  /// Of each sample, in the file's order.
  std::vector<double> positions;
};

std::string taken_text(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text != nullptr ? text : "";
}

MincAxis axis_of(midimhandle_t dimension) {
  MincAxis axis;
  char* unit = nullptr;
  VOXSEG_CALL_MINC(miget_dimension_units, dimension, &unit);
  axis.unit = taken_text(unit);
  VOXSEG_CALL_MINC(miget_dimension_separation, dimension, MI_ORDER_FILE, &axis.step);
  misize_t size = 0;
  VOXSEG_CALL_MINC(miget_dimension_size, dimension, &size);
  axis.positions.resize(checked_extent(static_cast<double>(size), 1, 1).x);
  VOXSEG_CALL_MINC(miget_dimension_offsets, dimension, size, 0, axis.positions.data());
  return axis;
}

/// By their letters, which is ITK's order.
std::map<char, MincAxis> axes_of_space(const Path& path) {
  mihandle_t volume = nullptr;
  VOXSEG_CALL_MINC(miopen_volume, path.c_str(), MI2_OPEN_READ, &volume);
  int count = 0;
  VOXSEG_CALL_MINC(miget_volume_dimension_count, volume, MI_DIMCLASS_ANY, MI_DIMATTR_ALL, &count);
  std::vector<midimhandle_t> dimensions(count);
  VOXSEG_CALL_MINC(miget_volume_dimensions, volume, MI_DIMCLASS_ANY, MI_DIMATTR_ALL,
                   MI_DIMORDER_FILE, count, dimensions.data());
  std::map<char, MincAxis> axes;
  for (midimhandle_t dimension : dimensions) {
    char* name = nullptr;
    VOXSEG_CALL_MINC(miget_dimension_name, dimension, &name);
    if (const std::string text = taken_text(name); text.find_first_of("xyz") == 0)
      axes[text.front()] = axis_of(dimension);
  }
  VOXSEG_CALL_MINC(miclose_volume, volume);
  return axes;
}

/// A dimension that calls itself irregular may still have even steps, whatever its `step` says.
double even_step(const std::vector<double>& positions) {
  // The part of a step by which a position may be off, as for DICOM's slices.
  constexpr double kJitter = 0.03;
  const double step =
      (positions.back() - positions.front()) / static_cast<double>(positions.size() - 1);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const double error = positions[i] - positions.front() - static_cast<double>(i) * step;
    if (std::abs(error) > kJitter * std::abs(step))
      throw input_error("its slices are unevenly spaced", "Resample it onto even steps");
  }
  return step;
}

/// Only the directions of ITK's grid are kept.
void place_by_dimensions(const Path& path, Header& header) {
  Grid grid = header.geometry.grid;
  grid.origin = {};
  std::size_t index = 0;
  for (auto& [letter, axis] : axes_of_space(path)) {
    // ITK reverses the voxels of an axis whose step is negative.
    if (axis.step < 0) std::ranges::reverse(axis.positions);
    const double mm = mm_per_unit(axis.unit);
    header.has_unknown_unit |= std::isnan(mm);
    Vector3& step = grid.steps[index++];
    const Vector3 unit = (std::isnan(mm) ? 1 : mm) / length(step) * step;
    step = (axis.positions.size() > 1 ? even_step(axis.positions) : std::abs(axis.step)) * unit;
    grid.origin = grid.origin + axis.positions.front() * unit;
  }
  header.geometry.grid = checked_grid(grid);
}

Layout read_minc(const Path& path, Decoding decoding) {
  reinterpret_cast<void (*)()>(
      load_function(VOXSEG_MINC_LIBRARY, "_ZN3itk35MINCImageIOFactoryRegister__PrivateEv"))();
  const auto made = itk::ObjectFactoryBase::CreateInstance("itkImageIOBase");
  auto& reader = dynamic_cast<itk::ImageIOBase&>(*made);
  Layout layout = read_header(reader, path, "MINC");
  // ITK leaves MINC's coordinates in RAS, and gives time points as components.
  for (Vector3& step : layout.header.geometry.grid.steps) step = swap_lps_ras(step);
  place_by_dimensions(path, layout.header);
  std::string axes;
  itk::ExposeMetaData(reader.GetMetaDataDictionary(), "dimension_order", axes);
  if (axes.find('T') != std::string::npos) std::swap(layout.header.volumes, layout.header.channels);
  layout.volumes_interleaved = true;
  return with_decoded(layout, reader, decoding);
}

}  // namespace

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
