#include "core/model/robust_classes.hpp"

#include "core/model/start.hpp"

namespace voxseg {
namespace {

/// The local means are counted near two classes' means, and half-way. Chosen on phantoms.
struct ModeParameters {
  /// How near, in halves of the distance between the means.
  double reach = 0.3;
  /// The voxels by which the middle count must exceed its limit, so that chance does not.
  double margin = 20;
  /// That limit is this factor times the greater of the other two counts.
  double peak_factor = 1.1;
  /// For a pair, and for means under `noise_sds` apart, it is these times the lesser.
  double pair_factor = 0.7;
  double close_factor = 2;
  double noise_sds = 2;
};
constexpr ModeParameters kMode;

std::vector<std::vector<std::size_t>> members_of(std::span<const RobustClass> classes,
                                                 const NeighbourhoodSample& sample) {
  std::vector<std::vector<std::size_t>> members(classes.size());
  Intensity x;
  for (std::size_t i = 0; i < sample.size(); ++i)
    members[nearest_class(classes, sample.local_mean_at(i, x))].push_back(i);
  return members;
}

}  // namespace

std::size_t nearest_class(std::span<const RobustClass> classes, const Intensity& x) {
  const auto square = [&](const RobustClass& own) { return own.inner_product(x, x); };
  return static_cast<std::size_t>(std::ranges::min_element(classes, {}, square) - classes.begin());
}

std::vector<RobustClass> kmeans_classes(const IntensityStatistics& statistics, std::size_t count,
                                        std::uint64_t seed) {
  std::vector<RobustClass> classes;
  for (const Gaussian& gaussian : kmeans_start(statistics, count, seed).classes) {
    RobustClass& own = classes.emplace_back();
    for (std::size_t i = 0; i < gaussian.mean.size(); ++i) {
      const ChannelStatistics& channel = statistics.channels[i];
      const double sd = std::max(channel.noise.value_or(Noise{}).coarse, channel.least_sd);
      own.mean.push_back(statistics.calibrations[i].sample(gaussian.mean[i]));
      own.covariance.push_back(sd * sd);
    }
  }
  return classes;
}

bool splits_a_mode(std::span<const RobustClass> classes, const NeighbourhoodSample& sample,
                   bool is_pair) {
  const auto members = members_of(classes, sample);
  Intensity x;
  for (std::size_t a = 0; a < classes.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      std::array<double, 3> counts{};
      for (const std::size_t k : {a, b}) {
        for (const std::size_t i : members[k]) {
          const double halves =
              2 * classes[a].fraction_towards(sample.local_mean_at(i, x), classes[b].mean);
          for (int at = 0; at < 3; ++at) counts[at] += std::abs(halves - at) < kMode.reach ? 1 : 0;
        }
      }
      const auto [least, most] = std::minmax(counts[0], counts[2]);
      const bool is_close = classes[a].distance(classes[b].mean) < kMode.noise_sds;
      const double limit = is_pair    ? kMode.pair_factor * least
                           : is_close ? kMode.close_factor * least
                                      : kMode.peak_factor * most;
      if (counts[1] > kMode.margin + limit) return true;
    }
  }
  return false;
}

void estimate_robustly(std::vector<RobustClass>& classes, const NeighbourhoodSample& sample) {
  const auto members = members_of(classes, sample);
  for (std::size_t k = 0; k < classes.size(); ++k) {
    RobustClass& own = classes[k];
    own.weight = static_cast<double>(members[k].size()) / static_cast<double>(sample.size());
    own.is_homogeneous = !members[k].empty();
    for (std::size_t i = 0; i < sample.channels && !members[k].empty(); ++i) {
      const auto robust = [&](const std::vector<float>& samples) {
        std::vector<double> values;
        for (const std::size_t voxel : members[k])
          values.push_back(samples[i * sample.size() + voxel]);
        return RobustStatistics(std::move(values));
      };
      const RobustStatistics<double> single = robust(sample.own);
      const double sd = std::max(single.sd(), own.sd(i) / 2);
      own.mean[i] = single.median;
      own.covariance[i] = sd * sd;
      // The mean of seven voxels has 0.38 of their sd if noise alone makes them differ.
      own.is_homogeneous &= robust(sample.local_means).sd() < single.sd() / 2;
    }
  }
}

double width_ratio(const RobustClass& estimated, const RobustClass& as_noise) {
  double most = 0;
  for (std::size_t i = 0; i < estimated.mean.size(); ++i)
    most = std::max(most, estimated.sd(i) / as_noise.sd(i));
  return most;
}

}  // namespace voxseg
