#include "core/ops/anatomy/anatomy.hpp"

#include <bit>
#include <cmath>

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

static_assert(kParts.size() <= kMostKinds);

Site steps_of(const Grid& grid, Neighbours neighbours) {
  constexpr double kReachMm = 1;
  constexpr double kThickMm = 1.7;
  constexpr double kMostSteps = 4;
  const auto along = [&](std::size_t axis) {
    const double spacing = grid.spacing()[axis];
    if (spacing > kThickMm && neighbours == Neighbours::near) return 0;
    // The nudge keeps 2/3 mm on one side, however a format rounded it.
    return static_cast<std::int32_t>(std::clamp(kReachMm / spacing + 0.49, 1.0, kMostSteps));
  };
  return {along(0), along(1), along(2)};
}

std::size_t reach_of(const Grid& grid) {
  const Site steps = steps_of(grid, Neighbours::near);
  return static_cast<std::size_t>(std::max(steps.y, steps.z));
}

LocalSamples local_samples(const Scan& scan, const Slab& slab, Neighbours neighbours) {
  LocalSamples local{slab.samples(scan.samples),
                     static_cast<std::uint32_t>(scan.channels()),
                     steps_of(scan.grid, neighbours),
                     {}};
  for (std::size_t i = 0; i < scan.channels(); ++i) local.zeros.at[i] = scan.calibrations[i].zero();
  return local;
}

/// FreeSurfer, whose labels atlases are made from, draws these larger or smaller than experts do.
float odds_of(const Part& part) {
  switch (std::min(part.number, part.other_side)) {
    case 10:
      return 2;
    case 11:
    case 12:
    case 17:
      return 0.5;
    case 18:
      return 0.3F;
    default:
      return 1;
  }
}

Role role_of(const Part& part) {
  const auto is = [&](auto... tissues) { return ((part.tissue == tissues) || ...) ? 1.0F : 0.0F; };
  return {{{is(Tissue::none, Tissue::csf), is(Tissue::grey, Tissue::deep_grey, Tissue::either),
            is(Tissue::white, Tissue::either)}},
          odds_of(part),
          part.tissue != Tissue::none,
          part.look == Look::csf,
          part.tissue == Tissue::deep_grey};
}

}  // namespace

Glances glance_at(const Scan& scan, const VoxelList& voxels, Neighbours neighbours) {
  Glances glances{std::vector<float>(voxels.size() * scan.channels()), {}};
  for_some(scan, scan.samples, voxels,
           [&](const Slab& slab, const AtVoxels& some, std::size_t first) {
             const Glance op{some, local_samples(scan, slab, neighbours),
                             slab.scratch<float>(some.items * scan.channels()),
                             slab.scratch<float>(some.items)};
             apply(op, slab);
             place_some(slab.fetch(op.means, some.items * scan.channels()), first, voxels.size(),
                        glances.means);
             std::ranges::copy(slab.fetch(op.deviations, some.items),
                               std::back_inserter(glances.deviations));
           });
  return glances;
}

WeighedParts weigh_parts(const Scan& scan, const Placed& placed, const Volume<Label>& mask,
                         const Volume<Label>& ignored, bool with_parts) {
  WeighedParts found{scan.make<std::uint8_t>(), scan.make<PriorCode>(kTissues),
                     scan.make<std::uint8_t>(with_parts ? kTissues : 0)};
  std::vector<Role> roles(kParts.size());
  std::ranges::transform(kParts, roles.begin(), role_of);
  std::array<float, kLooks> in_brain{};
  std::fill(in_brain.begin() + index_of(Look::ventricle), in_brain.end(), 1.0F / kFullShare);
  const Footprint footprint =
      scan.footprint({reads(scan.samples), reads(mask), reads(ignored), writes(found.inside),
                      writes(found.priors), writes(found.parts)},
                     reach_of(scan.grid));
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(WeighParts{local_samples(scan, slab, Neighbours::near),
                     slab.send(placed.fields),
                     {slab.send(placed.splits),
                      static_cast<std::uint32_t>(std::countr_zero(placed.splits.size()))},
                     slab.send(placed.likelihoods),
                     Pose::of(placed.affine * Affine::of(scan.grid)),
                     placed.displacement.view(),
                     placed.atlas.cells(),
                     slab.send<Role>(roles),
                     placed.blurred != nullptr ? placed.blurred->cells() : AtlasCells{},
                     placed.blurred != nullptr ? slab.send<float>(in_brain) : nullptr,
                     slab[mask],
                     slab[ignored],
                     slab[found.inside],
                     slab[found.priors],
                     slab[found.parts],
                     placed.is_white_between ? 1.0F : 0.1F},
          slab);
  });
  return found;
}

Volume<Label> find_brain(const Scan& scan, const Volume<std::uint8_t>& inside, bool fills_blanks) {
  Volume<Label> mask = scan.make<Label>();
  const auto codes = fills_blanks && !scan.has_floats() ? Volume<std::uint16_t>(scan.samples)
                                                        : Volume<std::uint16_t>();
  const Footprint footprint =
      scan.footprint({updates(codes), reads(inside), writes(mask)}, reach_of(scan.grid));
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(FindBrain{steps_of(scan.grid, Neighbours::near), slab[inside], fills_blanks, slab[codes],
                    slab[mask]},
          slab);
  });
  return mask;
}

Volume<Label> choose_parts(const Scan& scan, const Volume<std::uint8_t>& parts) {
  std::vector<std::uint8_t> indices(std::size_t{kTissues} * kMostKinds);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::size_t part = i % kMostKinds;
    std::uint32_t number = part < kParts.size() ? structure_of(kParts[part]) : 0;
    // A mask may reach beyond the atlas's brain.
    if (number == 0 && i < kMostKinds) number = 24;
    indices[i] = part_numbered(number);
  }
  Volume<Label> chosen = scan.make<Label>();
  scan.queue->run(scan.footprint({reads(parts), writes(chosen)}), [&](const Slab& slab) {
    apply(ChooseParts{slab[parts], slab.send<std::uint8_t>(indices), slab[chosen]}, slab);
  });
  return chosen;
}

}  // namespace voxseg
