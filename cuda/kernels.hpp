// The kernels' arguments and entry points. Only the launcher starts them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/math/gaussian.hpp"
#include "core/math/label.hpp"
#include "core/math/site_update.hpp"

namespace voxseg::cuda {

constexpr unsigned kWarpLanes = 32;
constexpr unsigned kBlockWarps = 4;
constexpr unsigned kBlockThreads = kBlockWarps * kWarpLanes;

/// A sweep's thread owns this many voxels of a row; rows are padded to a multiple of it.
constexpr unsigned kCellVoxels = 16;

/// In the other passes a warp takes this many voxels at a time; the arrays are padded to a multiple
/// of it. Padding is outside.
constexpr unsigned kTileVoxels = 512;

/// A kernel whose one parameter is an `Arguments`.
template <class Arguments>
struct Kernel {
  const char* name;
  const void* entry;
};

enum class SampleType { code, real };

struct DeviceVoxels {
  const void* samples;
  Label* labels;
  Window window;
};

/// Travels in the launch's parameters, which saves a copy per pass.
struct ClassTable {
  std::uint32_t count;
  ClassTerm terms[kMaxClasses];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.
};

/// The kernels add to an array of 64-bit counters: one total (the cost, or the voxels changed),
/// then the weight, first and second moment of each class.
using Counter = unsigned long long;
constexpr unsigned kTotalCounter = 0;
constexpr unsigned kFirstClassCounter = 1;
constexpr unsigned kCountersPerClass = 3;

VOXSEG_HOST_DEVICE constexpr unsigned counters_for(unsigned classes) {
  return kFirstClassCounter + kCountersPerClass * classes;
}

struct PublishArguments {
  const Counter* on_device;
  Counter* on_host;
  unsigned count;
};

Kernel<PublishArguments> publish_kernel();

struct TileArguments {
  DeviceVoxels voxels;
  std::uint64_t first_tile;
  std::uint64_t end_tile;
  Counter* counters;
  ClassTable classes;
};

/// The dynamic shared memory of a kernel that sums moments: a set of counters for each warp.
constexpr std::size_t moments_shared_bytes(unsigned classes) {
  return sizeof(Counter) * kBlockWarps * counters_for(classes);
}

Kernel<TileArguments> nearest_moments_kernel(SampleType type);
Kernel<TileArguments> label_moments_kernel(SampleType type);
Kernel<TileArguments> mixture_moments_kernel(SampleType type, unsigned classes);
Kernel<TileArguments> assign_kernel(SampleType type);

/// `rows` consecutive rows of one RowColour, from row (first_y, first_z) on.
struct SweepArguments {
  DeviceVoxels voxels;
  std::uint32_t pitch;
  std::uint32_t height;
  std::uint32_t depth;
  std::uint32_t first_y;
  std::uint32_t first_z;
  std::uint32_t rows_per_slice;
  std::uint32_t rows;
  /// A row is shared by 2^this lanes of a warp.
  std::uint32_t log2_row_lanes;
  SweepRule rule;
  Counter* counters;
  ClassTable classes;
};

Kernel<SweepArguments> sweep_kernel(SampleType type, unsigned classes);

}  // namespace voxseg::cuda
