// Writes a result's labels, as its caller has left them.
#include <fmt/format.h>

#include <algorithm>

#include "core/api/arrays.hpp"
#include "core/api/guard.hpp"
#include "core/api/origin.hpp"
#include "core/base/digest.hpp"
#include "core/run/label_values.hpp"
#include "core/run/replacing.hpp"
#include "core/view/palette.hpp"

namespace voxseg {
namespace {

/// Without gaps, and in 8 or 16 bits. Labels that are so already are not copied.
Array as_written(const Array& labels, const Grid& grid) {
  const auto [x, y, z, volumes] = labels.shape;
  if (labels.data == nullptr || Extent{x, y, z} != grid.extent || volumes != 1) {
    throw input_error(
        fmt::format("they have {} voxels, and the input has {}",
                    fmt::join(std::span(labels.shape).first(volumes == 1 ? 3 : 4), "x"),
                    to_string(grid.extent)),
        "Assign labels of the shape that the result had");
  }
  const bool is_narrow = labels.element == Element::uint8 || labels.element == Element::uint16;
  if (is_narrow && api::is_dense(labels) && labels.slope == 1 && labels.intercept == 0)
    return labels;
  const io::StoredVoxels stored = api::voxels_of(labels, {0, 1});
  Buffer<std::uint16_t> wide = run::labels_of(stored.channels.front(), grid);
  if (std::ranges::max(wide) > UINT8_MAX) return api::array_of(std::move(wide), grid);
  Buffer<std::uint8_t> narrow(wide.size());
  std::ranges::copy(wide, narrow.begin());
  return api::array_of(std::move(narrow), grid);
}

/// 3D Slicer shows only the labels that a segmentation lists.
template <class Unsigned>
void add_new_classes(const Unsigned* labels, std::size_t voxels,
                     std::vector<ClassSummary>& classes) {
  std::vector<std::uint8_t> is_new(std::size_t{UINT16_MAX} + 1);
  for (const Unsigned label : std::span(labels, voxels)) is_new[label] = 1;
  for (const ClassSummary& row : classes) is_new.at(row.label) = 0;
  for (int label = 1; label <= UINT16_MAX; ++label) {
    if (is_new[label] != 0) classes.emplace_back().label = label;
  }
}

std::string save_labels(const Array& given, api::Origin origin, const std::string& path,
                        bool overwrite) {
  const Grid& grid = origin.geometry.grid;
  const std::size_t voxels = grid.extent.voxels();
  const Array labels = concerning("the labels", [&] { return as_written(given, grid); });
  const auto type = static_cast<io::VoxelType>(labels.element);
  const std::string_view bytes(static_cast<const char*>(labels.data), voxels * size_of(type));
  // Labels that the caller has changed are its work, which no later run may replace.
  const bool is_edited = Digest().add(bytes).text() != origin.labels_digest;
  if (is_edited && type == io::VoxelType::uint8) {
    add_new_classes(static_cast<const std::uint8_t*>(labels.data), voxels, origin.classes);
  } else if (is_edited) {
    add_new_classes(static_cast<const std::uint16_t*>(labels.data), voxels, origin.classes);
  }
  std::string loss = io::check_fits_format(path, origin.geometry, type);
  io::check_outputs({path});
  io::check_not_inputs({path}, origin.files);
  spdlog::logger silent("");
  io::PendingOutputs outputs;
  run::Context context{silent, outputs};
  run::check_replaceable({{{path, run::Role::volume}}}, overwrite, context);
  io::write_volume(outputs, path, origin.geometry,
                   {type, std::as_bytes(std::span(bytes)), true, 1,
                    is_edited ? io::Content::edited : io::Content::result,
                    view::segment_fields(origin.classes, grid.extent, path)});
  outputs.commit();
  return loss;
}

}  // namespace

std::string Result::save(const std::string& path, bool overwrite) const {
  std::string loss;
  api::run_guarded(available_threads(), {}, [&] {
    loss = concerning(
        path, [&] { return save_labels(labels, api::unpack_origin(origin), path, overwrite); });
  });
  return loss;
}

}  // namespace voxseg
