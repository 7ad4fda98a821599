#pragma once

#include "core/math/lookup.hpp"
#include "cuda/ops/sites.hpp"

namespace voxseg::cuda {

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
  /// The factors of cuda/ops/lookup/cost_bounds.hpp, for kStageClasses at a time. For each eight
  /// channels, each class and each c < 4, a stage has those of the squares of channels c and c + 4,
  /// and then of these themselves. It ends with the classes' constants.
  const float* stages;
  /// For each voxel, the complement of the bits of the least bound whose class was not offered.
  std::uint32_t* doubts;
  float centres[kMaxChannels];  // NOLINT(modernize-avoid-c-arrays)
};

/// It needs tensor cores.
Kernel<ShortlistArguments> shortlist_kernel();

/// The voxels that are being searched, side by side whatever the mask and the padding.
struct Batch {
  /// Channels lie `plane` apart.
  float* samples;
  std::uint64_t plane;
  /// Where each lies in the slab.
  std::uint64_t* places;
  LookupKey* best;
  /// Null without a shortlist.
  std::uint32_t* doubts;
  /// How many have been collected, in this batch and all before it.
  Counter* collected;
  Counter collected_before;
};

struct BatchArguments : ItemsArguments {
  Batch batch;
  const float* samples;
  std::uint32_t channels;
  /// 0 until a voxel's class is known.
  std::uint16_t* indices;
  /// For collecting, where the items start in the slab.
  std::uint64_t first_place;
};

/// An item is a place in the slab, which joins the batch if it is inside and has no class yet.
Kernel<BatchArguments> collect_kernel();
/// An item is a voxel of the batch, which gets its class unless that is in doubt.
Kernel<BatchArguments> settle_kernel();

}  // namespace voxseg::cuda
