// What an operation sees of the grid, on any processor.
#pragma once

#include <cstdint>

#include "core/math/channels.hpp"
#include "core/math/label.hpp"

namespace voxseg {

struct Site {
  std::int32_t x;
  std::int32_t y;
  std::int32_t z;
};

VOXSEG_HOST_DEVICE Site operator+(Site a, Site b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
VOXSEG_HOST_DEVICE Site operator-(Site a, Site b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}

/// A voxel and its neighbours are numbered with x running fastest.
constexpr int kCubeVoxels = 27;
constexpr int kCubeCentre = 13;

VOXSEG_HOST_DEVICE Site cube_offset(int index) {
  return {index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1};
}

constexpr int kFaces = 6;

VOXSEG_HOST_DEVICE Site face_offset(int index) {
  const int step = index % 2 == 0 ? 1 : -1;
  return {index / 2 == 0 ? step : 0, index / 2 == 1 ? step : 0, index / 2 == 2 ? step : 0};
}

/// One term of a linear filter.
template <class Weight>
struct Tap {
  Site offset;
  Weight weight;
};

/// Whole rows of a volume, as one processor holds them. Sites count from its corner, and all of an
/// operation's volumes have its layout.
struct Patch {
  const Label* labels;
  Site size;
  /// Where it lies in the volume.
  Site corner;
  /// Voxels from one row to the next, and from one volume of several to the next.
  std::uint32_t pitch;
  std::uint64_t plane;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t index(Site site) const {
    return static_cast<std::uint64_t>((std::int64_t{site.z} * size.y + site.y) * pitch + site.x);
  }
  /// Of a voxel that is numbered without padding, with x running fastest.
  [[nodiscard]] VOXSEG_HOST_DEVICE Site site_of(std::uint64_t voxel) const {
    const std::uint64_t row = voxel / size.x;
    return {static_cast<std::int32_t>(voxel - row * size.x),
            static_cast<std::int32_t>(row % size.y), static_cast<std::int32_t>(row / size.y)};
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t index_of(std::uint64_t voxel) const {
    return pitch == static_cast<std::uint32_t>(size.x) ? voxel : index(site_of(voxel));
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE bool holds(Site site) const {
    return site.x >= 0 && site.y >= 0 && site.z >= 0 && site.x < size.x && site.y < size.y &&
           site.z < size.z;
  }
  /// What lies beyond the patch is outside.
  [[nodiscard]] VOXSEG_HOST_DEVICE Label label(Site site) const {
    return holds(site) ? labels[index(site)] : kOutside;
  }
};

/// It numbers the voxels of a whole volume of this size.
VOXSEG_HOST_DEVICE Patch unpadded(Site size) {
  return {nullptr, size, {}, static_cast<std::uint32_t>(size.x), 0};
}

/// 16-bit codes or floats.
struct SampleView {
  const void* data;
  bool is_float;

  VOXSEG_HOST_DEVICE float operator[](std::uint64_t index) const {
    return is_float ? static_cast<const float*>(data)[index]
                    : static_cast<const std::uint16_t*>(data)[index];
  }
};

/// The channels, as they count in a class's cost.
struct ClampedSamples {
  SampleView samples;
  std::uint32_t channels;
  /// Voxels from one channel to the next.
  std::uint64_t plane;
  Window windows[kMaxChannels];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.

  /// Returns whether clamping changed none of the voxel's samples.
  template <unsigned kRoom>
  VOXSEG_HOST_DEVICE bool load(std::uint64_t index, Point<kRoom>& x) const {
    // All loads come first, so that they wait together.
    x.for_first(channels, [&](unsigned i) { x.at[i] = samples[i * plane + index]; });
    bool is_within = true;
    x.for_first(channels, [&](unsigned i) {
      const float sample = x.at[i];
      x.at[i] = clamp_to(windows[i], sample);
      is_within &= x.at[i] == sample;
    });
    return is_within;
  }
};

/// A class's number from 1, or 0 for none, in 8 or 16 bits.
struct IndexView {
  const void* data;
  bool is_wide;

  VOXSEG_HOST_DEVICE std::uint32_t operator[](std::uint64_t index) const {
    return is_wide ? static_cast<const std::uint16_t*>(data)[index]
                   : static_cast<const Label*>(data)[index];
  }
};

}  // namespace voxseg
