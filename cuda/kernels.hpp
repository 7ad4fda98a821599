// The kernels' arguments and entry points. Only the launcher starts them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/math/bias.hpp"
#include "core/math/denoise.hpp"
#include "core/math/lookup.hpp"
#include "core/math/mixed_voxels.hpp"
#include "core/math/posterior.hpp"
#include "core/schedule/strips.hpp"
#include "cuda/plain_terms.hpp"
#include "cuda/quick_rule.hpp"

namespace voxseg::cuda {

constexpr unsigned kWarpLanes = 32;
constexpr unsigned kBlockWarps = 4;
constexpr unsigned kBlockThreads = kBlockWarps * kWarpLanes;

/// A fast sweep's thread owns this many voxels of a row; rows are padded to a multiple of it.
constexpr unsigned kCellVoxels = 16;

/// The other passes take this many voxels at a time; the arrays are padded to a multiple of it.
/// Padding is outside.
constexpr unsigned kTileVoxels = 512;

/// Up to so many channels, a thread keeps many voxels in its registers.
constexpr unsigned kMostFastChannels = 4;

/// A kernel whose one parameter is an `Arguments`.
template <class Arguments>
struct Kernel {
  const char* name;
  const void* entry;
  std::size_t shared_bytes = 0;
};

enum class SampleType { code, real };

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array is host-only.
struct DeviceVoxels {
  const void* samples;
  Label* labels;
  Belief* beliefs;
  /// Null if there are none.
  const PriorCode* priors;
  float prior_unit;
  /// Voxels from one channel, or one class's beliefs or priors, to the next.
  std::uint64_t plane;
  Window windows[kMaxChannels];
};

/// The terms of one channel. They travel in the launch's parameters, which saves a copy per pass.
struct ClassTable {
  std::uint32_t count;
  ClassTerm terms[kMaxClasses];
};
// NOLINTEND(modernize-avoid-c-arrays)

/// The kernels add to an array of 64-bit counters: one total (the cost, or the voxels changed),
/// then the classes' sums, or a sweep's change in the cut.
using Counter = unsigned long long;
constexpr unsigned kTotalCounter = 0;
constexpr unsigned kFirstSumCounter = 1;
constexpr unsigned kCutCounter = kFirstSumCounter;

struct PublishArguments {
  const Counter* on_device;
  Counter* on_host;
  unsigned count;
};

Kernel<PublishArguments> publish_kernel();

/// Whatever a pass works with. Each kernel reads the classes in one of the two forms.
struct PassArguments {
  DeviceVoxels voxels;
  Counter* counters;
  /// In GPU memory.
  TermTable terms;
  ClassTable classes;
};

enum class TilePass { nearest_moments, label_moments, mixture_moments, assign };

struct TileArguments : PassArguments {
  TilePass pass;
  PlainTerms plain;
  std::uint64_t first_tile;
  std::uint64_t end_tile;
};

/// For one channel. They read `classes`.
Kernel<TileArguments> hard_kernel(TilePass pass, SampleType type, unsigned classes);
Kernel<TileArguments> mixture_kernel(SampleType type, unsigned classes);
/// For two channels to kMostFastChannels. Each warp keeps all sums in shared memory, which bounds
/// the classes. It reads `terms`.
constexpr unsigned kMostFastClasses = 64;
Kernel<TileArguments> few_channels_kernel(TilePass pass, const TermTable& terms);
/// For more, up to kMostSteppedChannels, if the GPU has the shared memory. They read `terms`.
constexpr unsigned kMostSteppedChannels = 16;
/// For diagonal classes, which is what k-means has.
Kernel<TileArguments> many_channels_kmeans_kernel(const TermTable& terms);
/// For the other passes.
Kernel<TileArguments> many_channels_kernel(const TermTable& terms);
/// For any table, with or without priors. It reads `terms`.
Kernel<TileArguments> general_kernel(const TermTable& terms);

/// Consecutive strips, in the coordinates of the slab that the GPU holds.
struct SweepArguments : PassArguments {
  std::uint32_t pitch;
  std::uint32_t height;
  std::uint32_t depth;
  /// Where the slab lies in the volume.
  std::uint32_t slab_y;
  std::uint32_t slab_z;
  Strips strips;
  std::uint32_t first_strip;
  std::uint32_t end_strip;
  /// 0 between launches.
  std::uint32_t* tickets;
  /// A row is shared by 2^this lanes of a warp.
  std::uint32_t log2_row_lanes;
  SweepRule rule;
  QuickRule quick;
};

/// So many classes fit a ballot (cuda/neighbours.cuh). More have no quick way.
constexpr unsigned kMostNibbleClasses = 6;

/// Metropolis and MMD up to kMostFastChannels. For one channel it reads `classes`, else `terms`.
Kernel<SweepArguments> fast_sweep_kernel(SampleType type, const TermTable& terms,
                                         std::size_t pitch);

/// Any optimiser, any number of channels, and priors. It reads `terms`, and gives a row a whole
/// warp.
Kernel<SweepArguments> general_sweep_kernel(SampleType type, const TermTable& terms);

/// A block searches one span of the table for one tile of voxels.
constexpr unsigned kLookupTileVoxels = 128;

/// The complement of (a cost's bits, then its class), so that the greatest wins.
using LookupKey = unsigned long long;

struct LookupArguments {
  /// Channels lie `plane` apart, which is a whole number of tiles.
  const float* samples;
  std::uint64_t plane;
  LookupKey* best;
  /// A part of the table, in GPU memory, and the index of its first class.
  LookupTable table;
  std::uint32_t first_class;
  std::uint32_t groups_per_span;
  /// Units are numbered with the tiles running fastest.
  std::uint32_t tiles;
  std::uint64_t first_unit;
};

Kernel<LookupArguments> lookup_kernel(const LookupTable& table);

constexpr unsigned kShortlistSpanClasses = 2048;
constexpr unsigned kStageClasses = 32;
/// Of a scale, a deviation or a voxel's distance from the centre.
constexpr float kMostBoundedFactor = 0x1p29F;

/// In floats.
VOXSEG_HOST_DEVICE constexpr unsigned stage_size(unsigned channels) {
  return kStageClasses * (16 * ((channels + 7) / 8) + 1);
}

/// To the nearest, once the tensor cores have dropped the last 13 bits.
VOXSEG_HOST_DEVICE float rounded_to_tf32(float value) {
  return float_of(bits_of(value) + (1U << 12));
}

/// The table must be whole, and its spans kShortlistSpanClasses long.
struct ShortlistArguments : LookupArguments {
  /// The factors of cuda/cost_bounds.hpp, for kStageClasses at a time. For each eight channels,
  /// each class and each c < 4, a stage has those of the squares of channels c and c + 4, and then
  /// of these themselves. It ends with the classes' constants.
  const float* stages;
  /// For each voxel, the complement of the bits of the least bound whose class was not offered.
  std::uint32_t* doubts;
  float centres[kMaxChannels];  // NOLINT(modernize-avoid-c-arrays)
};

/// It needs tensor cores.
Kernel<ShortlistArguments> shortlist_kernel();

template <class Own>
struct StencilArguments {
  Patch patch;
  /// The rows to work on: where they start in the patch, and how many a slice has.
  Site own_corner;
  std::uint32_t own_height;
  /// Of those rows' voxels.
  std::uint64_t first_voxel;
  std::uint64_t end_voxel;
  Own stencil;
};

/// For each kind of Stencil.
template <class Own>
Kernel<StencilArguments<Own>> stencil_kernel();

}  // namespace voxseg::cuda
