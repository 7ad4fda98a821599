// Non-local means on the CPU, with the bits of core/math/denoise.hpp.
//
// A tile and its halo are copied into flat arrays, in which a neighbour is a constant step away.
// For each neighbour, the cubes' sums are then three passes of two additions.
#include <algorithm>
#include <vector>

#include "core/cpu/passes.hpp"
#include "core/parallel.hpp"

namespace voxseg::cpu {
namespace {

class DenoisingTile {
 public:
  static constexpr Site kOwn{44, 12, 12};

  DenoisingTile(const Denoise& stencil, const Patch& patch)
      : stencil_(stencil),
        patch_(patch),
        samples_(stencil.channels * kRoom),
        pulls_(stencil.channels * kRoom) {}

  void denoise(Site corner) {
    std::ranges::fill(pulls_, 0.0F);
    std::ranges::fill(weights_, 0.0F);
    const bool has_voxels = load(corner);
    for (int neighbour = 0; has_voxels && neighbour < kCubeVoxels; ++neighbour) {
      if (neighbour != kCubeCentre) add_neighbour(step_to(cube_offset(neighbour)));
    }
    store(corner);
  }

 private:
  static constexpr int kHalo = Denoise::kReach;
  static constexpr Site kHeld{kOwn.x + 2 * kHalo, kOwn.y + 2 * kHalo, kOwn.z + 2 * kHalo};
  static constexpr std::ptrdiff_t kRow = kHeld.x;
  static constexpr std::ptrdiff_t kSlice = kRow * kHeld.y;
  /// Steps from the first and last slices go this far beyond them.
  static constexpr std::ptrdiff_t kMargin = 4 * kRow;
  static constexpr std::size_t kRoom = kSlice * kHeld.z + 2 * kMargin;
  /// The own slices.
  static constexpr std::ptrdiff_t kBegin = kMargin + kHalo * kSlice;
  static constexpr std::ptrdiff_t kEnd = kBegin + kOwn.z * kSlice;

  static std::ptrdiff_t step_to(Site offset) {
    return offset.z * kSlice + offset.y * kRow + offset.x;
  }

  /// Calls `visit(index in the tile, index in the volume, voxels)` for the rows that both have.
  template <class Visit>
  void for_rows(Site corner, int halo, const Visit& visit) const {
    const Site size = patch_.size;
    const int x = std::max(corner.x - halo, 0);
    const int count = std::min(corner.x + kOwn.x + halo, size.x) - x;
    for (int z = std::max(corner.z - halo, 0); z < std::min(corner.z + kOwn.z + halo, size.z);
         ++z) {
      for (int y = std::max(corner.y - halo, 0); y < std::min(corner.y + kOwn.y + halo, size.y);
           ++y) {
        visit(kBegin + step_to({x - corner.x + kHalo, y - corner.y + kHalo, z - corner.z}),
              patch_.index({x, y, z}), count);
      }
    }
  }

  /// Returns whether any voxel is inside.
  bool load(Site corner) {
    std::ranges::fill(inside_, 0);
    std::uint32_t any = 0;
    for_rows(corner, kHalo, [&](std::ptrdiff_t to, std::size_t from, int count) {
      for (int x = 0; x < count; ++x)
        any |= inside_[to + x] = patch_.labels[from + x] != kOutside ? ~0U : 0;
      for (std::size_t i = 0; i < stencil_.channels; ++i)
        std::copy_n(&patch_.samples[i * patch_.plane + from], count, &samples_[i * kRoom + to]);
    });
    return any != 0;
  }

  void store(Site corner) const {
    const Denoise stencil = stencil_;
    for_rows(corner, 0, [&](std::ptrdiff_t from, std::size_t to, int count) {
      for (std::size_t i = 0; i < stencil.channels; ++i) {
        float* results = static_cast<float*>(patch_.results) + i * patch_.plane + to;
        const std::size_t at = i * kRoom + from;
        for (int x = 0; x < count; ++x)
          results[x] = stencil.finish(samples_[at + x], pulls_[at + x], weights_[from + x]);
      }
    });
  }

  /// Over the own slices, and `beyond` more voxels at either end.
  template <class Value>
  static void fill(float* __restrict into, std::ptrdiff_t beyond, const Value& value) {
    for (std::ptrdiff_t i = kBegin - beyond; i < kEnd + beyond; ++i) into[i] = value(i, into[i]);
  }

  void add_neighbour(std::ptrdiff_t step) {
    const Denoise stencil = stencil_;
    const std::uint32_t* inside = inside_.data();
    const auto if_inside = [=](std::ptrdiff_t i, float value) {
      return float_of(bits_of(value) & inside[i] & inside[i + step]);
    };
    float* a = first_.data();
    float* b = second_.data();
    for (std::size_t channel = 0; channel < stencil.channels; ++channel) {
      const float* x = &samples_[channel * kRoom];
      const float scale = patch_.table[channel];
      fill(a, kSlice, [=](std::ptrdiff_t i, float sum) {
        const float before = channel == 0 ? stencil.excess_of_equals() : sum;
        return if_inside(i, Denoise::add_channel(before, x[i], x[i + step], scale));
      });
    }
    fill(b, kSlice, [=](std::ptrdiff_t i, float) { return a[i - 1] + a[i] + a[i + 1]; });
    fill(a, kSlice, [=](std::ptrdiff_t i, float) { return b[i - kRow] + b[i] + b[i + kRow]; });
    fill(b, 0, [=](std::ptrdiff_t i, float) {
      return if_inside(i, stencil.weight(a[i - kSlice] + a[i] + a[i + kSlice]));
    });
    fill(weights_.data(), 0, [=](std::ptrdiff_t i, float sum) { return sum + b[i]; });
    for (std::size_t channel = 0; channel < stencil.channels; ++channel) {
      const float* x = &samples_[channel * kRoom];
      fill(&pulls_[channel * kRoom], 0,
           [=](std::ptrdiff_t i, float sum) { return fmaf(b[i], x[i + step] - x[i], sum); });
    }
  }

  Denoise stencil_;
  Patch patch_;
  std::vector<float> samples_;
  std::vector<float> pulls_;
  /// All bits are set for a voxel that is inside.
  std::vector<std::uint32_t> inside_ = std::vector<std::uint32_t>(kRoom);
  std::vector<float> weights_ = std::vector<float>(kRoom);
  std::vector<float> first_ = std::vector<float>(kRoom);
  std::vector<float> second_ = std::vector<float>(kRoom);
};

}  // namespace

void denoise(const Denoise& stencil, const StencilData& data, InstructionSet set) {
  constexpr Site kOwn = DenoisingTile::kOwn;
  const Patch patch = data.patch();
  const std::size_t along_y = divide_up(data.extent.y, kOwn.y);
  for_pieces(along_y * divide_up(data.extent.z, kOwn.z), 1, [&](Range strip) {
    DenoisingTile tile(stencil, patch);
    const auto y = static_cast<std::int32_t>(strip.begin % along_y) * kOwn.y;
    const auto z = static_cast<std::int32_t>(strip.begin / along_y) * kOwn.z;
    run_with(set, [&] {
      for (std::int32_t x = 0; x < patch.size.x; x += kOwn.x) tile.denoise({x, y, z});
    });
  });
}

}  // namespace voxseg::cpu
