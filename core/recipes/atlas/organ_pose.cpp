#include "core/recipes/atlas/organ_pose.hpp"

#include "core/atlas/subgrid.hpp"
#include "core/base/statistics.hpp"
#include "core/model/binning.hpp"
#include "core/ops/local_means/local_means.hpp"

namespace voxseg {
namespace {

/// Lengths are in the atlas's unit. Chosen on made-up organs, and on real heads under an atlas of
/// the brain alone.
struct OrganPoseParameters {
  /// The least that a scan's longest side can be, and the limits of its finest spacing.
  double least_side = 40;
  double least_voxel = 0.01;
  double most_voxel = 25;
  /// The samples lie so far apart, unless they would be more than so many.
  double spacing = 4;
  double most_nodes = 1e6;
  /// A sample stands out if it lies so many robust sds from the median in any channel.
  double foreground_sds = 4;
  /// The background is air if at most this proportion of what stands out is darker.
  double most_darker = 0.05;
  /// What stands out is the organ if it has between these multiples of its volume.
  double least_foreground = 0.2;
  double most_foreground = 2;
  /// It may be a body around the organ from this proportion of the most that the organ may hold,
  /// which is the volume of the maps' largest.
  double least_body = 0.5;
  /// The samples have 2^this bins.
  unsigned depth = 4;
  /// The bins' tolerance is so many times the upper quartile of the steps between neighbouring
  /// samples, less so many times the lower one. Gaussian noise alone then gives none.
  float tolerance_per_edge = 0.4F;
  float tolerance_per_noise = 2;
  /// Starts lie so far apart, and so many of these steps either way along each axis.
  double start_spacing = 36;
  int start_steps = 2;
  /// The schedule's samples are meant for the organ and its surroundings. In a wider region they
  /// are multiplied by up to this.
  double most_sample_factor = 4;
  /// The ratio of scores within which poses are about as good, and by which one must be better to
  /// overrule the header or to be clear.
  double about_as_good = 1.01;
  double clearly_better = 1.05;
};
constexpr OrganPoseParameters kOrganPose;

/// The samples, by whether they stand out from what lies on the scan's faces. Blank ones are in
/// neither.
struct StandingOut {
  StandingOut(const Subgrid& subgrid, const LocalMeans& local) {
    const Bounds inner =
        Bounds::of(Extent{subgrid.counts()[0], subgrid.counts()[1], subgrid.counts()[2]})
            .grown_by(-0.5);
    const auto faces =
        items_where(local.size(), [&](std::size_t i) { return !inner.holds(subgrid.steps(i)); });
    std::vector<std::uint8_t> stands_out(local.size());
    std::size_t darker = 0;
    for (std::size_t start = 0; start < local.means.size(); start += local.size()) {
      const auto values = std::span(local.means).subspan(start, local.size());
      const RobustStatistics robust(
          map_items(faces.size(), [&](std::size_t i) { return values[faces[i]]; }));
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (local.is_blank(i) ||
            robust.deviation_of(values[i]) <= kOrganPose.foreground_sds * robust.sd())
          continue;
        stands_out[i] = 1;
        darker += values[i] < robust.median ? 1 : 0;
      }
    }
    samples = items_where(local.size(), [&](std::size_t i) { return stands_out[i] != 0; });
    background = items_where(
        local.size(), [&](std::size_t i) { return stands_out[i] == 0 && !local.is_blank(i); });
    is_in_air =
        static_cast<double>(darker) < kOrganPose.most_darker * static_cast<double>(samples.size());
  }

  std::vector<std::uint32_t> samples;
  std::vector<std::uint32_t> background;
  /// Hardly anything is darker than the background.
  bool is_in_air;
};

/// For each channel: see `Binning`. Without noise, bins of equal counts would tell pure voxels from
/// slightly mixed ones, and split a class by what is left of the bias field. The histograms would
/// learn those patterns in place of the classes, and hold the atlas where it does not belong.
std::vector<float> tolerances_for(const LocalMeans& local,
                                  std::span<const std::uint32_t> foreground) {
  std::vector<float> tolerances;
  for (std::size_t start = 0; start < local.means.size() && foreground.size() > 1;
       start += local.size()) {
    const std::vector<float> steps = map_items(foreground.size() - 1, [&](std::size_t i) {
      return std::abs(local.means[start + foreground[i + 1]] - local.means[start + foreground[i]]);
    });
    const float edges = kOrganPose.tolerance_per_edge * quantile_of(steps, 0.75);
    const float noise = kOrganPose.tolerance_per_noise * quantile_of(steps, 0.25);
    tolerances.push_back(std::max(edges - noise, 0.0F));
  }
  return tolerances;
}

/// Bins of equal counts would nearly all go to a large, plain background. So it gets no more
/// samples to go by than the foreground has, unless that is only a few outliers.
Binning bins_for(const LocalMeans& local, std::vector<std::uint32_t> foreground,
                 const std::vector<std::uint32_t>& background, std::span<const float> tolerances) {
  constexpr std::size_t kLeastSamples = 2000;
  const std::vector<std::uint32_t> some =
      at_most_of(background, std::max(foreground.size(), kLeastSamples));
  foreground.insert(foreground.end(), some.begin(), some.end());
  return {local.means, local.size(), foreground, kOrganPose.depth, tolerances};
}

Vector3 expected_centre(const Subgrid& subgrid, std::span<const std::uint32_t> foreground,
                        const AtlasPyramid& atlas) {
  const ProbabilityMap& outline = atlas.level(atlas.description().schedule.outline_level);
  const double ratio =
      subgrid.volume(foreground.size()) / outline.grid().voxel_volume_mm3() /
      static_cast<double>(std::max<std::size_t>(atlas.cells_within(Zone::organ).size(), 1));
  if (ratio < kOrganPose.least_foreground || ratio > kOrganPose.most_foreground)
    return atlas.description().offset;
  Vector3 sum{};
  for (const std::uint32_t node : foreground) sum = sum + subgrid.position(node);
  return 1 / static_cast<double>(foreground.size()) * sum;
}

/// Those around the centre that leave the organ's own centre in view.
std::vector<Affine> translated_starts(const Vector3& centre, const Grid& grid) {
  constexpr int kSide = 2 * kOrganPose.start_steps + 1;
  const Lattice3 lattice{{kSide, kSide, kSide}, {}, 0, 0};
  const Affine to_indices = Affine::of(grid).inverse();
  std::vector<Affine> starts;
  for (std::size_t i = 0; i < lattice.nodes(); ++i) {
    const Vector3 steps =
        Float3::at(lattice.site_of(i)).as<Vector3>() - kOrganPose.start_steps * Vector3{1, 1, 1};
    const Vector3 position = centre + kOrganPose.start_spacing * steps;
    if (length(steps) > 0 && length(steps) < kOrganPose.start_steps + 0.5 &&
        Bounds::of(grid.extent).holds(to_indices(position)))
      starts.push_back(translated_by(-1 * position));
  }
  return starts;
}

ScatteredSamples samples_of(const Subgrid& subgrid, const LocalMeans& local,
                            std::span<const std::uint32_t> nodes, const Binning& binning) {
  const auto position_of = [&](std::size_t i) { return Float3::of(subgrid.position(nodes[i])); };
  const auto bin_of = [&](std::size_t i) {
    return local.is_blank(nodes[i]) ? static_cast<std::uint8_t>(binning.bins())
                                    : binning.bin(local.means, local.size(), nodes[i]);
  };
  return {map_items(nodes.size(), position_of), map_items(nodes.size(), bin_of),
          binning.bins() + 1};
}

/// The schedule's, with more samples where these fill more than the atlas's box.
std::vector<SearchRound> rounds_for(const AtlasPyramid& atlas, double volume) {
  const Vector3 box = atlas.box().bounds.sides();
  const double factor =
      std::clamp(volume / (box[0] * box[1] * box[2]), 1.0, kOrganPose.most_sample_factor);
  std::vector<SearchRound> rounds = atlas.description().schedule.search;
  for (SearchRound& round : rounds)
    round.samples = static_cast<std::size_t>(factor * static_cast<double>(round.samples));
  return rounds;
}

}  // namespace

std::vector<Affine> rotated_starts(const Affine& start) {
  std::vector<Affine> starts;
  for (const Affine& orientation : StartRotations::of_axes()) starts.push_back(orientation * start);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    for (const double sign : {1, -1}) starts.push_back(StartRotations::tilt(axis, sign) * start);
  }
  return starts;
}

OrganPose choose_pose(std::span<const Pose> poses) {
  const Pose& best = poses.front();
  const Pose& other = best_against_axes(poses);
  if (other.score > kOrganPose.clearly_better * best.score && other.score > best.score)
    return {other, PoseCertainty::unclear};
  // The trace of a rotation grows as its angle shrinks.
  const auto trace = [&](const Pose& pose) {
    const Affine rotation = rotation_of(pose.affine);
    return &pose == &best || kOrganPose.about_as_good * pose.score > best.score
               ? rotation.rows[0][0] + rotation.rows[1][1] + rotation.rows[2][2]
               : -HUGE_VAL;
  };
  const bool is_clear = best.score > kOrganPose.clearly_better * other.score;
  return {*std::ranges::max_element(poses, {}, trace),
          is_clear ? PoseCertainty::clear : PoseCertainty::unclear};
}

std::optional<std::string> why_other_scale(const Grid& grid) {
  Vector3 sides = grid.spacing();
  const double finest = std::ranges::min(sides);
  for (std::size_t i = 0; i < 3; ++i) sides[i] *= static_cast<double>(grid.extent.axes()[i]);
  if (std::ranges::max(sides) < kOrganPose.least_side || finest < kOrganPose.least_voxel)
    return "the scan or its voxels are far too small for the organ";
  if (finest > kOrganPose.most_voxel) return "the scan's voxels are far too large for the organ";
  return std::nullopt;
}

std::optional<OrganSearch> plan_search(const Scan& scan, const Volume<Label>& ignored,
                                       const AtlasPyramid& atlas) {
  const Subgrid subgrid(scan.grid, kOrganPose.spacing, kOrganPose.most_nodes);
  const VoxelList voxels = scan.queue->read(subgrid.voxels(*scan.queue));
  const LocalMeans local = local_means_at(scan, voxels, Neighbours::near);
  const StandingOut found(subgrid, local);
  if (found.samples.empty() && found.background.empty()) return std::nullopt;
  const Vector3 centre = expected_centre(subgrid, found.samples, atlas);
  const Bounds region =
      atlas.box().bounds.grown_by(kOrganPose.start_steps * kOrganPose.start_spacing);
  const std::vector<std::uint8_t> marks = bytes_at(scan, ignored, voxels);
  const auto counts = [&](std::size_t i) {
    return region.holds(subgrid.position(i) - centre) && (marks.empty() || marks[i] == kOutside);
  };
  const auto nodes = items_where(local.size(), counts);
  if (nodes.empty()) return std::nullopt;

  const std::vector<float> tolerances = tolerances_for(local, found.samples);
  OrganSearch search{samples_of(subgrid, local, nodes,
                                bins_for(local, found.samples, found.background, tolerances)),
                     {},
                     rotated_starts(translated_by(-1 * centre)),
                     rounds_for(atlas, subgrid.volume(nodes.size())),
                     tolerances};
  std::ranges::copy(translated_starts(centre, scan.grid), std::back_inserter(search.starts));
  std::vector<std::uint32_t> body;
  std::ranges::copy_if(found.samples, std::back_inserter(body), counts);
  const double ratio = subgrid.volume(body.size()) * atlas.description().unit_ml() /
                       atlas.description().limits.most_ml;
  search.may_be_bare = !found.is_in_air || ratio <= 1;
  if (found.is_in_air && ratio > kOrganPose.least_body)
    search.body = samples_of(subgrid, local, body, bins_for(local, body, {}, tolerances));
  return search;
}

}  // namespace voxseg
