// Resampling: each voxel of a new grid takes its value from where a transform puts it in a source.
// Positions are doubles, so that a voxel that lies on the source's lattice keeps its value exactly.
#pragma once

#include "core/math/lattice3.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is host-only.
struct Double3 {
  double at[3];
};

/// From a new voxel's indices to the source's: two affine maps with a displacement between them.
struct SourcePosition {
  /// Each is the rows of a matrix, with the translation in a fourth column.
  double before[3][4];
  /// If it has no vectors, `before` is the whole map.
  Displacement displacement;
  double after[3][4];
  // NOLINTEND(modernize-avoid-c-arrays)

  VOXSEG_HOST_DEVICE Double3 operator()(Site site) const {
    Double3 point{};
    for (int i = 0; i < 3; ++i) {
      const double* row = before[i];
      point.at[i] = row[1] * site.y + row[2] * site.z + row[3] + site.x * row[0];
    }
    if (displacement.vectors == nullptr) return point;
    const Float3 moved =
        displacement({static_cast<float>(point.at[0]), static_cast<float>(point.at[1]),
                      static_cast<float>(point.at[2])});
    for (int i = 0; i < 3; ++i) {
      const double* row = after[i];
      point.at[i] = row[0] * moved.x + row[1] * moved.y + row[2] * moved.z + row[3];
    }
    return point;
  }
};

/// The base of the operations. The source is a table, with x running fastest.
struct Resampling {
  static constexpr std::uint64_t kBeyond = ~std::uint64_t{0};

  SourcePosition position;
  Site size;

  /// The source's nearest voxel, or kBeyond.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t nearest(const Double3& point) const {
    const double x = floor(point.at[0] + 0.5);
    const double y = floor(point.at[1] + 0.5);
    const double z = floor(point.at[2] + 0.5);
    if (!(x >= 0 && y >= 0 && z >= 0 && x < size.x && y < size.y && z < size.z)) return kBeyond;
    return static_cast<std::uint64_t>((z * size.y + y) * size.x + x);
  }
};

/// For labels. Beyond the source they are 0.
template <class T>
struct ResampleNearest : Resampling {
  static constexpr const char* kName = "resampling labels";

  const T* source;
  T* resampled;

  /// A GPU for games takes 64 steps for an operation on doubles.
  [[nodiscard]] static Cost cost() { return {5000, 5000}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t voxel = nearest(position(site + patch.corner));
    resampled[patch.index(site)] = voxel == kBeyond ? 0 : source[voxel];
  }
};

/// Trilinear interpolation between the voxels that have data. The result is NaN beyond the source,
/// and where the nearest voxel has none. The source may come in parts, one after another.
struct ResampleLinear : Resampling {
  static constexpr const char* kName = "resampling";

  /// The part is for the points whose nearest voxel is in this range.
  std::uint64_t own_begin;
  std::uint64_t own_end;
  /// The tables start at this voxel, and have the slices on either side of that range too.
  std::uint64_t first_held;
  SampleView source;
  const Label* has_data;
  float* resampled;

  [[nodiscard]] static Cost cost() { return {25000, 25000}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE double interpolate(const Double3& point) const {
    // Rounding must not mix a voxel on the same lattice with its neighbours.
    constexpr double kLeastWeight = 1e-4;
    const Double3 low{{floor(point.at[0]), floor(point.at[1]), floor(point.at[2])}};
    // A node beyond the source has no weight.
    const auto weight_along = [&](unsigned axis, unsigned side, std::int32_t count) {
      const double node = low.at[axis] + side;
      return node >= 0 && node < count ? 1 - fabs(node - point.at[axis]) : 0;
    };
    const std::int64_t row = size.x;
    const std::int64_t slice = row * size.y;
    const std::int64_t first =
        static_cast<std::int64_t>((low.at[2] * size.y + low.at[1]) * size.x + low.at[0]) -
        static_cast<std::int64_t>(first_held);
    double sum = 0;
    double total = 0;
    VOXSEG_UNROLL
    for (unsigned corner = 0; corner < 8; ++corner) {
      const unsigned x = corner & 1;
      const unsigned y = corner >> 1 & 1;
      const unsigned z = corner >> 2;
      const double weight =
          weight_along(0, x, size.x) * weight_along(1, y, size.y) * weight_along(2, z, size.z);
      const std::int64_t voxel = first + x + y * row + z * slice;
      if (weight < kLeastWeight || has_data[voxel] == kOutside) continue;
      sum += weight * source[voxel];
      total += weight;
    }
    return sum / total;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const Double3 point = position(site + patch.corner);
    const std::uint64_t voxel = nearest(point);
    if (voxel >= own_begin && voxel < own_end && has_data[voxel - first_held] != kOutside) {
      resampled[patch.index(site)] = static_cast<float>(interpolate(point));
    } else if (own_begin == 0) {
      resampled[patch.index(site)] = float_of(kQuietNan);
    }
  }
};

}  // namespace voxseg
