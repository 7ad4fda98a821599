#include "core/fit/head/atlas_making.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/fit/head/deformation.hpp"
#include "core/fit/head/search.hpp"

namespace voxseg {
namespace {

/// The atlas's cells lie evenly about x = 0, so that it can be mirrored.
constexpr Extent kAtlasExtent{129, 161, 137};
constexpr double kAtlasSpacing = 1.5;
constexpr Vector3 kAtlasOrigin{-96, -114, -108};
constexpr Bounds kAtlasBounds{kAtlasOrigin, {96, 126, 96}};

template <class Visit>
void for_voxels(const LabelMap& map, const Bounds& seen, std::size_t step, const Visit& visit) {
  const auto first = [&](std::size_t axis) { return static_cast<std::size_t>(seen.low[axis]); };
  const auto last = [&](std::size_t axis) { return static_cast<std::size_t>(seen.high[axis]); };
  const Extent extent = map.grid.extent;
  for (std::size_t z = first(2); z <= last(2); z += step) {
    for (std::size_t y = first(1); y <= last(1); y += step) {
      for (std::size_t x = first(0); x <= last(0); x += step) {
        visit(Vector3{static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)},
              map.parts[(z * extent.y + y) * extent.x + x]);
      }
    }
  }
}

Bounds all_of(const Extent& extent) {
  return {{},
          {static_cast<double>(extent.x - 1), static_cast<double>(extent.y - 1),
           static_cast<double>(extent.z - 1)}};
}

/// The volume and the centre of some parts.
struct Mass {
  Mass(const LabelMap& map, const std::function<bool(const Part&)>& is_wanted) {
    std::array<bool, kParts.size()> wanted{};
    std::ranges::transform(kParts, wanted.begin(), is_wanted);
    double count = 0;
    for_voxels(map, all_of(map.grid.extent), 1, [&](const Vector3& indices, PartIndex part) {
      if (!wanted[part]) return;
      centre = centre + indices;
      ++count;
    });
    centre = map.grid.position(1 / std::max(count, 1.0) * centre);
    ml = count * map.grid.voxel_volume_mm3() / 1000;
  }

  Vector3 centre{};
  double ml;
};

Mass brain_of(const LabelMap& map) {
  return {map, [](const Part& part) { return is_in_brain(part.look); }};
}

/// A map, and where it lies in the atlas so far.
struct Member {
  explicit Member(const LabelMap& own) : map(&own), affine(shifted_by(-1 * brain_of(own).centre)) {
    std::array<std::vector<std::size_t>, 3> counts;
    for (std::size_t i = 0; i < 3; ++i) counts[i].resize(own.grid.extent.axes()[i]);
    for_voxels(own, all_of(own.grid.extent), 1, [&](const Vector3& indices, PartIndex part) {
      for (std::size_t i = 0; part != 0 && i < 3; ++i)
        ++counts[i][static_cast<std::size_t>(indices[i])];
    });
    seen = between_cuts(counts);
  }

  /// So that its voxels are about `mm` apart.
  [[nodiscard]] std::size_t step_for(double mm) const {
    return static_cast<std::size_t>(std::max(mm / std::ranges::max(map->grid.spacing()), 1.0));
  }

  void align_to(Queue& queue, const AtlasLevels& atlas, const HeldLevels& held) {
    ScatteredPoints points{{}, {}, kLooks};
    for_voxels(*map, seen, step_for(3), [&](const Vector3& indices, PartIndex part) {
      const Vector3 place = map->grid.position(indices);
      if (!atlas.is_near_cranium(affine(place))) return;
      points.places.push_back(Float3::of(place));
      points.bins.push_back(static_cast<std::uint8_t>(kParts[part].look));
    });
    Alignment own(affine, kLooks);
    for (const std::size_t level : {2, 1})
      align(queue, held[level], points.thinned(20'000), {&own, 1}, 12);
    affine = own.affine;
  }

  void deform_to(Queue& queue, const HeldLevels& held, double finest_mm) {
    constexpr double kStiffness = 4;
    Deformation deformation(queue, kAtlasBounds, kLooks);
    const auto sample = [&](double spacing) {
      const SampledLattice points =
          sample_lattice(lattice_over(kAtlasBounds, spacing), map->grid, affine, seen,
                         [](const Vector3&) { return true; });
      std::vector<std::uint8_t> bins;
      for (const std::uint64_t voxel : points.voxels)
        bins.push_back(static_cast<std::uint8_t>(kParts[map->parts[voxel]].look));
      deformation.take_points(points);
      deformation.take_bins(bins);
    };
    sample(4);
    deformation.deform(held[2], 1, kStiffness, 8);
    deformation.refine(12);
    deformation.deform(held[1], 1, kStiffness, 10);
    if (finest_mm < 12) {
      sample(2);
      deformation.refine(finest_mm);
      deformation.deform(held[1], 1, kStiffness, 3);
      deformation.deform(held[0], 1, kStiffness, 6);
    }
    shifts = deformation.shifts();
  }

  const LabelMap* map;
  Bounds seen;
  Affine affine;
  std::optional<Shifts> shifts;
};

/// Takes the mean out of their maps, so that the atlas keeps the heads' mean size and shape.
void centre_members(std::span<Member> members) {
  const double share = 1 / static_cast<double>(members.size());
  double scale = 0;
  for (const Member& member : members) scale += share * member.affine.scale();
  for (Member& member : members) {
    if (!member.shifts) member.affine = scaled_by(1 / scale) * member.affine;
  }
  if (!members.front().shifts) return;
  std::vector<Float3> mean(members.front().shifts->values.size());
  for (const Member& member : members) {
    for (std::size_t i = 0; i < mean.size(); ++i)
      mean[i] = mean[i] + static_cast<float>(share) * member.shifts.value().values[i];
  }
  const Lattice3 lattice = members.front().shifts->lattice;
  for (std::size_t i = 0; i < mean.size(); ++i) {
    // What differs between the sides cancels in the mirror images.
    Site site = lattice.site_of(i);
    site.x = lattice.size.x - 1 - site.x;
    const Float3 other = mean[lattice.node(site)];
    const Float3 both = 0.5F * (mean[i] + Float3{-other.x, other.y, other.z});
    for (Member& member : members)
      member.shifts.value().values[i] = member.shifts.value().values[i] - both;
  }
}

/// For each cell and part, how much of the maps falls there.
std::vector<float> sums_of(std::span<const Member> members, double step_mm) {
  const Lattice3 cells = Lattice3::of(kAtlasExtent.axes(), kAtlasOrigin, kAtlasSpacing);
  std::vector<float> sums(kAtlasExtent.voxels() * kParts.size());
  for (const Member& member : members) {
    const Pose pose = Pose::of(member.affine * Affine::of(member.map->grid));
    const std::size_t step = member.step_for(step_mm);
    const auto weight =
        static_cast<float>(member.map->grid.voxel_volume_mm3() * member.affine.determinant() *
                           static_cast<double>(step * step * step));
    for_voxels(*member.map, member.seen, step, [&](const Vector3& indices, PartIndex part) {
      Float3 place = pose(Float3::of(indices));
      if (!kAtlasBounds.grown_by(12).holds({place.x, place.y, place.z})) return;
      if (member.shifts) place = member.shifts->view()(place);
      const Corners corners = cells.around(place);
      if (corners.slope.x == 0 || corners.slope.y == 0 || corners.slope.z == 0) return;
      for (unsigned i = 0; i < 8; ++i)
        sums[corners.node(i) * kParts.size() + part] += weight * corners.weight(i);
    });
  }
  return sums;
}

Atlas average(std::span<const Member> members, double step_mm) {
  // Twenty maps cannot tell probabilities apart that differ by less, and the file gets smaller.
  constexpr unsigned kShareStep = 3;
  const std::vector<float> sums = sums_of(members, step_mm);
  // Where the maps hold less than this part of a cell, the rest is unseen.
  const auto least = static_cast<float>(0.1 * kAtlasSpacing * kAtlasSpacing * kAtlasSpacing *
                                        static_cast<double>(members.size()));
  std::array<PartIndex, kParts.size()> mirrored{};
  std::ranges::transform(kParts, mirrored.begin(), [](const Part& part) {
    return part_numbered(part.other_side != 0 ? part.other_side : part.number);
  });
  Atlas atlas{kAtlasExtent, kAtlasSpacing, kAtlasOrigin};
  atlas.fill(kShareStep, [&](std::size_t x, std::size_t y, std::size_t z, float* weights) {
    const std::size_t row = (z * kAtlasExtent.y + y) * kAtlasExtent.x;
    const float* own = &sums[(row + x) * kParts.size()];
    const float* other = &sums[(row + kAtlasExtent.x - 1 - x) * kParts.size()];
    float total = 0;
    for (std::size_t part = 0; part < kParts.size(); ++part)
      total += weights[part] = own[part] + other[mirrored[part]];
    weights[part_numbered(kUnseenNumber)] = std::max(least - total, 0.0F);
  });
  return atlas;
}

/// Label maps do not say where the skull ends, nor which vessels a mask of the brain encloses.
Atlas with_borders_of_cranium(Atlas plain) {
  constexpr float kMostSkull = 0.1F;
  const AtlasLevels atlas(std::move(plain));
  const Atlas& fine = atlas.levels[0];
  std::size_t lowest = 0;
  for (; lowest < fine.extent.voxels(); ++lowest) {
    const Share first = fine.cell(lowest).front();
    if (is_in_brain(kParts[first.kind].look) && kParts[first.kind].tissue != Tissue::none) break;
  }
  const Atlas& blurred = atlas.levels[2];
  const AtlasCells cells = blurred.cells(blurred.starts.data(), blurred.shares.data());
  std::array<float, kLooks> is_skull{};
  std::fill_n(is_skull.begin(), index_of(Look::vessel), 1.0F / kFullShare);
  Atlas divided{fine.extent, fine.spacing, fine.origin};
  const Lattice3 lattice = fine.cells(nullptr, nullptr).lattice;
  divided.fill(1, [&](std::size_t x, std::size_t y, std::size_t z, float* weights) {
    const std::size_t cell = (z * fine.extent.y + y) * fine.extent.x + x;
    const float skull =
        cells.blend(cells.lattice.around(lattice.position(lattice.site_of(cell))), is_skull.data());
    const bool is_below = z < lowest / (fine.extent.x * fine.extent.y);
    for (const Share share : fine.cell(cell)) {
      const Look look = kParts[share.kind].look;
      const bool is_inner = look <= Look::vessel && skull < kMostSkull && !is_below;
      weights[is_inner ? part_numbered(30)
                       : (is_below && look == Look::csf ? part_numbered(513) : share.kind)] +=
          share.weight;
    }
  });
  return divided;
}

}  // namespace

std::optional<PartIndex> part_for_label(std::uint32_t number) {
  struct Alias {
    std::uint32_t first;
    std::uint32_t last;
    std::uint16_t part;
  };
  // The corpus callosum and lesions without a side count to the left; mirroring shares them out.
  constexpr auto kAliases = std::to_array<Alias>(
      {{25, 25, 2},     {57, 57, 41},     {30, 30, 2},       {62, 62, 41},      {72, 72, 24},
       {77, 78, 2},     {79, 79, 41},     {80, 80, 2},       {85, 85, 507},     {136, 136, 31},
       {137, 137, 5},   {163, 163, 63},   {164, 164, 44},    {165, 165, 515},   {251, 255, 2},
       {258, 258, 507}, {259, 259, 506},  {508, 509, 507},   {514, 514, 502},   {530, 530, 507},
       {1000, 1035, 3}, {2000, 2035, 42}, {11100, 11175, 3}, {12100, 12175, 42}});
  for (const Alias alias : kAliases) {
    if (number >= alias.first && number <= alias.last) return find_part(alias.part);
  }
  return number == kUnseenNumber ? std::nullopt : find_part(number);
}

void check_label_map(const LabelMap& map) {
  const auto mass_of = [&](std::uint16_t number) {
    const Mass mass(map, [&](const Part& part) { return part.number == number; });
    if (mass.ml == 0) {
      throw input_error(
          fmt::format("it has no label {}, {}", number, kParts[part_numbered(number)].name),
          "Give label maps with FreeSurfer's numbers, such as aseg");
    }
    return mass;
  };
  const Vector3 across = mass_of(42).centre - mass_of(3).centre;
  const Vector3 up = 0.5 * (mass_of(2).centre + mass_of(41).centre) - mass_of(16).centre;
  if (const double ml = brain_of(map).ml; ml < 250 || ml > 2500) {
    throw input_error(fmt::format("its brain fills {:.3g} ml, which is no human's", ml),
                      "Check its voxel size");
  }
  if (across[0] < 0.8 * length(across) || up[2] < 0.7 * length(up)) {
    throw input_error("its brain does not lie as its header says", "Correct its orientation");
  }
}

Atlas make_atlas(std::span<const LabelMap> maps, const std::function<void(int, int)>& on_round) {
  // The finest lattice of each round's displacement; 0 for an affine map alone.
  constexpr auto kRounds = std::to_array<double>({0, 0, 12, 12, 6, 6});
  std::vector<Member> members(maps.begin(), maps.end());
  Atlas mean = average(members, 2);
  for (std::size_t round = 0; round < kRounds.size(); ++round) {
    on_round(static_cast<int>(round), kRounds.size());
    const AtlasLevels atlas(std::move(mean));
    for_pieces(members.size(), 1, [&](Range own) {
      Queue queue;
      const HeldLevels held = hold_levels(queue, atlas);
      if (kRounds[round] == 0) return members[own.begin].align_to(queue, atlas, held);
      members[own.begin].deform_to(queue, held, kRounds[round]);
    });
    centre_members(members);
    mean = average(members, kRounds[round] == 0 ? 2 : 1);
  }
  return with_borders_of_cranium(std::move(mean));
}

}  // namespace voxseg
