#include "core/fit/centres.hpp"

#include "core/fit/quantile.hpp"
#include "core/fit/start.hpp"

namespace voxseg {

std::size_t nearest_of(std::span<const Centre> centres, const Place& place) {
  const auto square = [&](const Centre& own) { return own.along(place, place); };
  return static_cast<std::size_t>(std::ranges::min_element(centres, {}, square) - centres.begin());
}

std::vector<Centre> kmeans_centres(const Survey& survey, std::size_t classes, std::uint64_t seed) {
  std::vector<Centre> centres;
  for (const Gaussian& gaussian : start_from_survey(survey, classes, seed).classes) {
    Centre& centre = centres.emplace_back();
    for (std::size_t i = 0; i < gaussian.mean.size(); ++i) {
      const ChannelSurvey& channel = survey.channels[i];
      centre.mean.push_back(survey.calibrations[i].sample(gaussian.mean[i]));
      centre.sd.push_back(std::max(channel.noise.value_or(Noise{}).coarse, channel.least_sd));
    }
  }
  return centres;
}

bool has_split(std::span<const Centre> centres, const Drawn& drawn, bool is_pair) {
  std::vector<std::vector<std::size_t>> members(centres.size());
  Place place;
  for (std::size_t i = 0; i < drawn.size(); ++i)
    members[nearest_of(centres, drawn.local(i, place))].push_back(i);
  for (std::size_t a = 0; a < centres.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      // At the one, half-way, and at the other.
      std::array<double, 3> counts{};
      for (const std::size_t k : {a, b}) {
        for (const std::size_t i : members[k]) {
          const double halves = 2 * centres[a].part_of_way(drawn.local(i, place), centres[b].mean);
          for (int at = 0; at < 3; ++at) counts[at] += std::abs(halves - at) < 0.3 ? 1 : 0;
        }
      }
      const auto [least, most] = std::minmax(counts[0], counts[2]);
      const bool is_within_noise = centres[a].distance(centres[b].mean) < 2;
      if (counts[1] > 20 + (is_pair ? 0.7 * least : (is_within_noise ? 2 * least : 1.1 * most)))
        return true;
    }
  }
  return false;
}

void settle(std::vector<Centre>& centres, const Drawn& drawn) {
  std::vector<std::vector<std::size_t>> members(centres.size());
  Place place;
  for (std::size_t i = 0; i < drawn.size(); ++i)
    members[nearest_of(centres, drawn.local(i, place))].push_back(i);
  for (std::size_t k = 0; k < centres.size(); ++k) {
    centres[k].weight = static_cast<double>(members[k].size()) / static_cast<double>(drawn.size());
    centres[k].is_grainy = !members[k].empty();
    for (std::size_t i = 0; i < drawn.channels && !members[k].empty(); ++i) {
      const auto median_and_sd = [&](const std::vector<float>& samples) {
        std::vector<double> values;
        for (const std::size_t voxel : members[k])
          values.push_back(samples[i * drawn.size() + voxel]);
        const double median = quantile_of(values, 0.5);
        for (double& value : values) value = std::abs(value - median);
        return std::pair(median, quantile_of(values, 0.5) / kMedianSizeOfNormal);
      };
      const auto [median, sd] = median_and_sd(drawn.probes.own);
      centres[k].mean[i] = median;
      centres[k].sd[i] = std::max(sd, centres[k].sd[i] / 2);
      centres[k].is_grainy &= median_and_sd(drawn.probes.local_means).second < sd / 2;
    }
  }
}

double widening(const Centre& settled, const Centre& as_noise) {
  double most = 0;
  for (std::size_t i = 0; i < settled.sd.size(); ++i)
    most = std::max(most, settled.sd[i] / as_noise.sd[i]);
  return most;
}

}  // namespace voxseg
