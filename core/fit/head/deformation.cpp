#include "core/fit/head/deformation.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {

Lattice3 lattice_over(const Bounds& bounds, double spacing) {
  std::array<double, 3> sizes{};
  Vector3 origin{};
  for (std::size_t i = 0; i < 3; ++i) {
    const double side =
        kCoarsestNodeMm * std::ceil((bounds.high[i] - bounds.low[i]) / kCoarsestNodeMm);
    origin[i] = (bounds.low[i] + bounds.high[i] - side) / 2;
    sizes[i] = std::rint(side / spacing) + 1;
  }
  return Lattice3::of(sizes, origin, spacing);
}

SampledLattice sample_lattice(const Lattice3& lattice, const Grid& grid, const Affine& affine,
                              const Bounds& seen,
                              const std::function<bool(const Vector3&)>& wanted) {
  const Affine to_indices = (affine * Affine::of(grid)).inverse();
  const auto slice_of = [&](Range z) {
    SampledLattice some{};
    for (Site site{0, 0, static_cast<std::int32_t>(z.begin)}; site.y < lattice.size.y; ++site.y) {
      for (site.x = 0; site.x < lattice.size.x; ++site.x) {
        const Float3 at = lattice.position(site);
        const Vector3 indices = to_indices({at.x, at.y, at.z});
        std::size_t voxel = 0;
        bool is_seen = true;
        for (std::size_t axis = 3; is_seen && axis-- > 0;) {
          is_seen = indices[axis] > seen.low[axis] - 0.5 && indices[axis] < seen.high[axis] + 0.499;
          if (is_seen)
            voxel = voxel * grid.extent.axes()[axis] +
                    static_cast<std::size_t>(std::lround(indices[axis]));
        }
        if (!is_seen || !wanted({at.x, at.y, at.z})) continue;
        some.nodes.push_back(lattice.node(site));
        some.voxels.push_back(voxel);
      }
    }
    return some;
  };
  const auto slices = map_pieces(static_cast<std::size_t>(lattice.size.z), 1, slice_of);
  std::vector<std::size_t> starts{0};
  for (const SampledLattice& some : slices) starts.push_back(starts.back() + some.nodes.size());
  SampledLattice all{lattice, std::vector<std::uint32_t>(starts.back()), VoxelList(starts.back())};
  for_pieces(slices.size(), 1, [&](Range z) {
    std::ranges::copy(slices[z.begin].nodes, all.nodes.data() + starts[z.begin]);
    std::ranges::copy(slices[z.begin].voxels, all.voxels.data() + starts[z.begin]);
  });
  return all;
}

Deformation::Deformation(Queue& queue, const Bounds& bounds, std::size_t bins)
    : queue_(queue), bounds_(bounds), histograms_(bins), points_{} {
  const Lattice3 lattice = lattice_over(bounds, kCoarsestNodeMm);
  displacement_ = {lattice, queue.make_table<Float3>(lattice.nodes())};
}

void Deformation::take_points(const SampledLattice& points) {
  const std::size_t count = points.lattice.nodes();
  points_ = {};
  points_ = {points.lattice, queue_.make_table<std::uint8_t>(count), {}, {}};
  nodes_ = points.nodes;
}

void Deformation::take_bins(std::span<const std::uint8_t> bins) {
  std::vector<std::uint8_t> all(points_.lattice.nodes(), kNoBin);
  points_.pulls = {};
  points_.pulls = queue_.make_table<Float3>(all.size());
  points_.best_kinds = queue_.make_table<std::uint8_t>(all.size());
  queue_.write<std::uint8_t>(points_.best_kinds, all);
  for (std::size_t i = 0; i < bins.size(); ++i) all[nodes_[i]] = bins[i];
  queue_.write<std::uint8_t>(points_.bins, all);
}

void Deformation::refine(double spacing) {
  const Shifts before = shifts();
  const Lattice3 lattice = lattice_over(bounds_, spacing);
  const std::vector<Float3> values = map_items(lattice.nodes(), [&](std::size_t node) {
    return before.view().at(lattice.position(lattice.site_of(node)));
  });
  displacement_ = {lattice, queue_.make_table<Float3>(values.size())};
  queue_.write<Float3>(displacement_.shifts, values);
}

void Deformation::weigh(const HeldAtlas& atlas, double kinship) {
  histograms_.learn(pull_points(queue_, atlas, displacement_, points_,
                                histograms_.sharpened(*atlas.atlas, kinship)),
                    *atlas.atlas);
}

void Deformation::deform(const HeldAtlas& atlas, double kinship, double stiffness, int steps) {
  for (int step = 0; step < steps; ++step) {
    weigh(atlas, kinship);
    follow_pulls(queue_, points_, stiffness, displacement_);
  }
}

Histograms Deformation::by_priors(const HeldAtlas& atlas) const {
  Histograms plain(histograms_.bins());
  plain.learn(
      pull_points(queue_, atlas, displacement_, points_, plain.likelihoods(*atlas.atlas, 1)),
      *atlas.atlas);
  return plain;
}

std::vector<std::uint8_t> Deformation::best_kinds() const {
  return items_at(queue_.read(points_.best_kinds), nodes_);
}

Shifts Deformation::shifts() const {
  return {displacement_.lattice, queue_.read(displacement_.shifts)};
}

}  // namespace voxseg
