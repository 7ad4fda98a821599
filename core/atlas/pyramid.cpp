#include "core/atlas/pyramid.hpp"

#include <algorithm>

#include "core/ops/membrane/membrane.hpp"

namespace voxseg {
namespace {

/// A lattice of samples has at most so many nodes, which is thirty times a head's.
constexpr double kMostSampleNodes = 1 << 25;
/// The recipes have steps of their own up to this level, whatever an edited schedule names.
constexpr std::size_t kRecipesLevel = 2;

std::vector<DeformationStep> all_steps(const Schedule& schedule) {
  std::vector<DeformationStep> steps = schedule.coarse;
  steps.insert(steps.end(), schedule.fine.begin(), schedule.fine.end());
  return steps;
}

std::size_t coarsest_level(const Schedule& schedule) {
  std::size_t most = std::max({kRecipesLevel, schedule.outline_level, schedule.class_level});
  for (const SearchRound& round : schedule.search) most = std::max(most, round.level);
  for (const DeformationStep& step : all_steps(schedule)) most = std::max(most, step.level);
  return most;
}

double finest_sample_spacing(const Schedule& schedule) {
  return std::ranges::min(all_steps(schedule), {}, &DeformationStep::sample_spacing).sample_spacing;
}

}  // namespace

AtlasPyramid::AtlasPyramid(Atlas atlas)
    : atlas_(std::move(atlas)), priors_(description().table.histogram_priors()) {
  const Schedule& schedule = description().schedule;
  while (coarser_.size() < coarsest_level(schedule))
    coarser_.push_back(halved(level(coarser_.size())));

  const Lattice3 lattice = outline().lattice();
  const auto reach = static_cast<std::int32_t>(schedule.reach / outline().spacing);
  const Lattice3 cube{{2 * reach + 1, 2 * reach + 1, 2 * reach + 1}, {}, 0, 0};
  const std::vector<std::uint32_t> cells = indices_within(Zone::margin);
  if (cells.empty()) throw unsound_atlas("it holds no " + description().limits.name);
  Bounds bounds;
  is_near_.resize(lattice.nodes());
  for (const std::uint32_t cell : cells) {
    const Site site = lattice.site_of(cell);
    bounds.add(lattice.position(site).as<Vector3>());
    for (std::size_t i = 0; i < cube.nodes(); ++i) {
      const Site step = cube.site_of(i) + Site{-reach, -reach, -reach};
      const Float3 away = lattice.spacing * Float3::at(step);
      if (lattice.holds(site + step) && dot(away, away) <= schedule.reach * schedule.reach)
        is_near_[lattice.node(site + step)] = 1;
    }
  }
  box_ = {bounds.grown_by(schedule.margin), schedule.coarse.front().node_spacing};
  double nodes = 1;
  for (const double side : box_.bounds.sides())
    nodes *= (side + box_.coarsest_spacing) / finest_sample_spacing(schedule) + 1;
  if (nodes > kMostSampleNodes) throw unsound_atlas("its schedule has too many samples");
}

std::vector<DeviceMap> AtlasPyramid::upload(Queue& queue) const {
  std::vector<DeviceMap> levels;
  for (std::size_t i = 0; i <= coarser_.size(); ++i) levels.emplace_back(queue, level(i));
  return levels;
}

std::vector<std::uint32_t> AtlasPyramid::indices_within(Zone zone) const {
  const ProbabilityCells cells = outline().cells();
  const std::vector<float> counts = description().table.within(zone, 1);
  return items_where(cells.lattice.nodes(), [&](std::size_t cell) {
    return 2 * cells.weighted_sum(static_cast<std::uint32_t>(cell), counts.data()) > kCellWeight;
  });
}

std::vector<Vector3> AtlasPyramid::cells_within(Zone zone) const {
  const Lattice3 lattice = outline().lattice();
  const std::vector<std::uint32_t> cells = indices_within(zone);
  return map_items(cells.size(),
                   [&](std::size_t i) { return lattice.node_position(cells[i]).as<Vector3>(); });
}

std::size_t AtlasPyramid::table_bytes(const JobShape& shape) const {
  // The displacement, the tables of the search, and what scratch space they use.
  constexpr std::size_t kSmallTableBytes = std::size_t{4} << 20;
  const double spacing = finest_sample_spacing(description().schedule);
  const double ratio = outline().spacing / spacing;
  const auto samples = static_cast<std::size_t>(
      static_cast<double>(std::ranges::count(is_near_, 1)) * ratio * ratio * ratio);
  // A sample has a voxel, a node, two bytes, a deviation, and its means before and after the bias
  // field.
  const double node_spacing =
      std::ranges::min(all_steps(description().schedule), {}, &DeformationStep::node_spacing)
          .node_spacing;
  const std::size_t registration = sizeof(Float3) * box_.lattice(spacing).nodes() +
                                   update_bytes(box_.lattice(node_spacing), box_.lattice(spacing)) +
                                   samples * (8 + 4 + 2 + 4 + 2 * shape.float_bytes());
  std::size_t bytes = kSmallTableBytes + std::max(registration, atlas_.labels.words().size_bytes());
  for (std::size_t i = 0; i <= coarser_.size(); ++i) bytes += level(i).bytes();
  return bytes;
}

}  // namespace voxseg
