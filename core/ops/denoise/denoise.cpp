// Non-local means on the CPU, with the bits of core/ops/denoise/arithmetic.hpp.
//
// A tile and its halo are copied into flat arrays, in which a neighbour is a constant step away.
// For each neighbour, the cubes' sums are then three passes of two additions. These go a slice at
// a time, so that the sums stay in the first cache, and only over the rows that have voxels inside.
// Per voxel and channel it reads 5 bytes, and again for the halos, and writes 4.
#include "core/ops/denoise/denoise.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

class DenoisingTile {
 public:
  static constexpr Site kOwn{44, 12, 12};

  DenoisingTile(const Denoise& op, const Patch& patch)
      : op_(op), patch_(patch), samples_(op.channels * kRoom), corrections_(op.channels * kRoom) {}

  void denoise(Site corner) {
    std::ranges::fill(corrections_, 0.0F);
    std::ranges::fill(weights_, 0.0F);
    load(corner);
    const Occupied occupied = find_occupied();
    for (int neighbour = 0; neighbour < kCubeVoxels; ++neighbour) {
      if (neighbour != kCubeCentre) add_neighbour(step_to(cube_offset(neighbour)), occupied);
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
  /// The first own slice.
  static constexpr std::ptrdiff_t kBegin = kMargin + kHalo * kSlice;

  /// The own rows and slices, counted from the corner, around those that have a voxel inside.
  struct Occupied {
    int first_y = kOwn.y;
    int last_y = -1;
    int first_z = kOwn.z;
    int last_z = -1;
  };

  /// A slice's worth of sums.
  struct alignas(64) Plane : std::array<float, kSlice> {};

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

  void load(Site corner) {
    std::ranges::fill(inside_, 0);
    for_rows(corner, kHalo, [&](std::ptrdiff_t to, std::size_t from, int count) {
      for (int x = 0; x < count; ++x)
        inside_[to + x] = patch_.labels[from + x] != kOutside ? ~0U : 0;
      for (std::size_t i = 0; i < op_.channels; ++i)
        std::copy_n(&op_.samples[i * patch_.plane + from], count, &samples_[i * kRoom + to]);
    });
  }

  [[nodiscard]] Occupied find_occupied() const {
    Occupied found;
    for (int z = 0; z < kOwn.z; ++z) {
      for (int y = 0; y < kOwn.y; ++y) {
        const std::uint32_t* row = &inside_[kBegin + step_to({kHalo, y + kHalo, z})];
        if (std::reduce(row, row + kOwn.x, 0U, std::bit_or()) == 0) continue;
        found = {std::min(found.first_y, y), std::max(found.last_y, y), std::min(found.first_z, z),
                 z};
      }
    }
    return found;
  }

  void store(Site corner) const {
    const Denoise op = op_;
    for_rows(corner, 0, [&](std::ptrdiff_t from, std::size_t to, int count) {
      for (std::size_t i = 0; i < op.channels; ++i) {
        float* results = op.results + i * patch_.plane + to;
        const std::size_t at = i * kRoom + from;
        for (int x = 0; x < count; ++x)
          results[x] = op.finish(samples_[at + x], corrections_[at + x], weights_[from + x]);
      }
    });
  }

  /// The voxels [begin, end) of the slice that starts at `slice`, each with the one `step` away.
  struct Pairs {
    std::ptrdiff_t slice;
    std::ptrdiff_t step;
    std::ptrdiff_t begin;
    std::ptrdiff_t end;
  };

  [[nodiscard]] auto if_both_inside(Pairs pairs) const {
    return [inside = &inside_[pairs.slice], step = pairs.step](std::ptrdiff_t i, float value) {
      return float_of(bits_of(value) & inside[i] & inside[i + step]);
    };
  }

  void sum_squares(const Pairs pairs, Plane& squares) const {
    const Denoise op = op_;
    const auto if_inside = if_both_inside(pairs);
    const std::ptrdiff_t begin = pairs.begin - kRow;
    const std::ptrdiff_t end = pairs.end + kRow;
    Plane excesses;
    excesses[begin - 1] = excesses[end] = 0;
    for (std::size_t channel = 0; channel < op.channels; ++channel) {
      const float* x = &samples_[channel * kRoom + pairs.slice];
      const float scale = op.scales[channel];
      for (std::ptrdiff_t i = begin; i < end; ++i) {
        const float before = channel == 0 ? op.excess_of_equals() : excesses[i];
        excesses[i] = if_inside(i, Denoise::add_channel(before, x[i], x[i + pairs.step], scale));
      }
    }
    Plane rows;
    for (std::ptrdiff_t i = begin; i < end; ++i)
      rows[i] = excesses[i - 1] + excesses[i] + excesses[i + 1];
    for (std::ptrdiff_t i = pairs.begin; i < pairs.end; ++i)
      squares[i] = rows[i - kRow] + rows[i] + rows[i + kRow];
  }

  void add_pulls(const Pairs pairs, const Plane& below, const Plane& level, const Plane& above) {
    const Denoise op = op_;
    const auto if_inside = if_both_inside(pairs);
    Plane own;
    for (std::ptrdiff_t i = pairs.begin; i < pairs.end; ++i)
      own[i] = if_inside(i, op.weight(below[i] + level[i] + above[i]));
    float* weights = &weights_[pairs.slice];
    for (std::ptrdiff_t i = pairs.begin; i < pairs.end; ++i) weights[i] += own[i];
    for (std::size_t channel = 0; channel < op.channels; ++channel) {
      const float* x = &samples_[channel * kRoom + pairs.slice];
      float* corrections = &corrections_[channel * kRoom + pairs.slice];
      for (std::ptrdiff_t i = pairs.begin; i < pairs.end; ++i)
        corrections[i] = fmaf(own[i], x[i + pairs.step] - x[i], corrections[i]);
    }
  }

  void add_neighbour(std::ptrdiff_t step, Occupied occupied) {
    const auto pairs_in = [&](int z) {
      return Pairs{kBegin + z * kSlice, step, (kHalo + occupied.first_y) * kRow,
                   (kHalo + occupied.last_y + 1) * kRow};
    };
    std::array<Plane, 3> ring;
    const auto squares = [&](int z) -> Plane& { return ring[(z + 1) % 3]; };
    for (int z = occupied.first_z - 1; z <= occupied.last_z + 1; ++z) {
      sum_squares(pairs_in(z), squares(z));
      if (z > occupied.first_z)
        add_pulls(pairs_in(z - 1), squares(z - 2), squares(z - 1), squares(z));
    }
  }

  Denoise op_;
  Patch patch_;
  std::vector<float> samples_;
  std::vector<float> corrections_;
  /// All bits are set for a voxel that is inside.
  std::vector<std::uint32_t> inside_ = std::vector<std::uint32_t>(kRoom);
  std::vector<float> weights_ = std::vector<float>(kRoom);
};

}  // namespace

void on_cpu(const Denoise& op, const Slab& slab) {
  constexpr Site kOwn = DenoisingTile::kOwn;
  const Patch patch = slab.patch;
  const std::size_t along_y = divide_up(slab.extent.y, kOwn.y);
  for_pieces(along_y * divide_up(slab.extent.z, kOwn.z), 1, [&](Range strip) {
    DenoisingTile tile(op, patch);
    const auto y = static_cast<std::int32_t>(strip.begin % along_y) * kOwn.y;
    const auto z = static_cast<std::int32_t>(strip.begin / along_y) * kOwn.z;
    cpu::run_with(slab.instructions, [&] {
      for (std::int32_t x = 0; x < patch.size.x; x += kOwn.x) tile.denoise({x, y, z});
    });
  });
}

Volume<float> non_local_means(const Scan& scan, Likeness likeness, std::span<const float> scales) {
  const Volume<float> samples(scan.samples);
  Volume<float> results = scan.make<float>(scan.channels());
  scan.queue->run(
      scan.footprint({reads(samples), writes(results)}, Denoise::kReach), [&](const Slab& slab) {
        apply(Denoise{likeness, slab[samples], static_cast<std::uint32_t>(scales.size()),
                      slab.send(scales), slab[results]},
              slab);
      });
  return results;
}

}  // namespace voxseg
