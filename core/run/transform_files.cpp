#include "core/run/transform_files.hpp"

#include <cmath>

#include "core/base/bounds.hpp"
#include "core/base/parallel.hpp"
#include "core/io/formats.hpp"

namespace voxseg::run {
namespace {

struct FieldParameters {
  /// Of a field on the scan's side. docs/mni.md describes it.
  double spacing_mm = 2;
  /// Forms that place a voxel no further apart than this are the same.
  double most_gap_mm = 0.1;
};
constexpr FieldParameters kFields;

std::array<Vector3, 8> corners_of(const Grid& grid) {
  std::array<Vector3, 8> corners = Bounds::of(grid.extent).corners();
  for (Vector3& corner : corners) corner = grid.position(corner);
  return corners;
}

Grid even_grid(const Extent& extent, const Vector3& origin, double spacing) {
  return {extent, scaled_by(spacing).rows, origin};
}

Grid grid_of_nodes(const Lattice3& lattice) {
  const auto count = [](std::int32_t nodes) { return static_cast<std::size_t>(nodes); };
  return even_grid({count(lattice.size.x), count(lattice.size.y), count(lattice.size.z)},
                   lattice.origin.as<Vector3>(), lattice.spacing);
}

/// Its axes are those of space, however the scan's are turned or sheared. It has room for the
/// centres of any other grid on the same field of view.
Grid grid_around(const Grid& scan) {
  Bounds bounds;
  for (const Vector3& corner : corners_of(scan)) bounds.add(corner);
  bounds = bounds.grown_by(std::max(std::ranges::max(scan.spacing()), kFields.spacing_mm));
  // Nodes at whole multiples of the spacing do not depend on how the file orders its voxels.
  std::array<std::size_t, 3> counts{};
  Vector3 origin{};
  for (std::size_t i = 0; i < 3; ++i) {
    const double first = std::floor(bounds.low[i] / kFields.spacing_mm);
    origin[i] = first * kFields.spacing_mm;
    counts[i] =
        static_cast<std::size_t>(std::ceil(bounds.high[i] / kFields.spacing_mm) - first) + 1;
  }
  return even_grid({counts[0], counts[1], counts[2]}, origin, kFields.spacing_mm);
}

/// `vector_at` gets a voxel's index and its position.
template <class VectorAt>
io::VectorField field_on(const io::Geometry& geometry, const VectorAt& vector_at) {
  const Extent extent = geometry.grid.extent;
  const Affine position_of = Affine::of(geometry.grid);
  Buffer<float> vectors(3 * extent.voxels());
  for_pieces(extent.rows(), extent.y, [&](Range rows) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::size_t z = row / extent.y;
      for (std::size_t x = 0, voxel = row * extent.x; x < extent.x; ++x, ++voxel) {
        const Vector3 vector = vector_at(
            voxel, position_of({static_cast<double>(x), static_cast<double>(row % extent.y),
                                static_cast<double>(z)}));
        for (std::size_t i = 0; i < 3; ++i)
          vectors[i * extent.voxels() + voxel] = static_cast<float>(vector[i]);
      }
    }
  });
  return {geometry, std::move(vectors)};
}

bool is_identity(const Affine& map) {
  return map.rows == Affine().rows && map.translation == Vector3{};
}

/// Pipelines expect one affine map and one field, as ANTs writes them.
std::vector<io::TransformStep> steps_of(const Transform& transform) {
  const DisplacementField& field = transform.field().value();
  std::vector<io::TransformStep> steps;
  if (!is_identity(transform.after())) steps.emplace_back(transform.after());
  steps.emplace_back(
      field_on({grid_of_nodes(field.lattice)}, [&](std::size_t node, const Vector3& /*position*/) {
        return field.vectors[node].as<Vector3>();
      }));
  if (!is_identity(transform.before())) steps.emplace_back(transform.before());
  return steps;
}

}  // namespace

io::VectorField field_of(const Segmentation& result, Output transform, const Grid& scan) {
  const Transform& map = result.transforms.at(transform);
  // An affine map of a trilinear one is trilinear, so on its own lattice nothing is lost.
  return field_on(
      transform == Output::to_mni ? io::in_mni_space(grid_of_nodes(map.field().value().lattice))
                                  : io::Geometry{grid_around(scan)},
      [&](std::size_t /*voxel*/, const Vector3& position) { return map(position) - position; });
}

void write_transform(const io::Path& path, const Segmentation& result, Output transform,
                     const Grid& scan, Context& context) {
  if (io::transform_format(path) == io::TransformFormat::field)
    return io::write_field(context.outputs, path, field_of(result, transform, scan));
  io::write_composite(context.outputs, path, steps_of(result.transforms.at(transform)));
}

void warn_of_two_places(const io::Geometry& scan, Context& context) {
  if (!scan.nifti || scan.nifti->qform_code <= 0) return;
  io::NiftiPlacement qform = *scan.nifti;
  qform.sform_code = 0;
  const std::array<Vector3, 8> own = corners_of(scan.grid);
  const std::array<Vector3, 8> other = corners_of(io::grid_of(qform, scan.grid.extent));
  double gap = 0;
  for (std::size_t i = 0; i < own.size(); ++i) gap = std::max(gap, length(own[i] - other[i]));
  if (gap <= kFields.most_gap_mm) return;
  context.warn(
      "its sform and its qform are up to {:.2g} mm apart. The transforms hold for the sform, and "
      "ANTs may take the qform, so give it copies whose forms agree",
      gap);
}

}  // namespace voxseg::run
