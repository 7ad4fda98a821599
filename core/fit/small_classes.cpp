#include "core/fit/small_classes.hpp"

#include <utility>

#include "core/fit/quantile.hpp"
#include "core/fit/start.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

/// With more, no class is small beside the others.
constexpr std::size_t kMostClasses = 12;
/// Of the sample.
constexpr std::size_t kLeastMembers = 6;
/// In standard deviations.
constexpr double kFar = 5;

/// A class that is at most so many times as wide as the noise has no other hidden in it.
constexpr double kEven = 1.5;

/// A value for each channel, in sample units.
using Place = std::vector<double>;

struct Centre {
  Place mean;
  Place sd;
  double weight = 0;
  /// Its voxels differ from their neighbours as much as from any other, so by noise alone.
  bool is_grainy = false;

  [[nodiscard]] double along(const Place& a, const Place& b) const {
    double sum = 0;
    for (std::size_t i = 0; i < mean.size(); ++i)
      sum += (a[i] - mean[i]) * (b[i] - mean[i]) / (sd[i] * sd[i]);
    return sum;
  }
  /// Less what the noise of further channels adds.
  [[nodiscard]] double distance(const Place& place) const {
    return std::sqrt(along(place, place)) - std::sqrt(static_cast<double>(mean.size())) + 1;
  }
  /// 0 at the mean, and 1 at `end`.
  [[nodiscard]] double part_of_way(const Place& place, const Place& end) const {
    return along(place, end) / along(end, end);
  }
};

std::size_t nearest_of(std::span<const Centre> centres, const Place& place) {
  const auto square = [&](const Centre& own) { return own.along(place, place); };
  return static_cast<std::size_t>(std::ranges::min_element(centres, {}, square) - centres.begin());
}

/// Some of the voxels inside, not clamped.
struct Drawn {
  Drawn(const Scan& scan, const Survey& survey, std::size_t wanted) : channels(scan.channels()) {
    std::vector<double> spreads;
    for (const ChannelSurvey& channel : survey.channels) spreads.push_back(channel.spread);
    probes = probes_at(scan, std::vector(channels, kAllSamples), spreads,
                       sample_voxels(scan, wanted / divide_up(channels, 4)));
  }

  [[nodiscard]] std::size_t size() const { return probes.roughness.size(); }

  template <class Value>
  const Place& at(std::size_t voxel, Place& place, const Value& value) const {
    place.resize(channels);
    for (std::size_t i = 0; i < channels; ++i) place[i] = value(i * size() + voxel);
    return place;
  }
  const Place& own(std::size_t voxel, Place& place) const {
    return at(voxel, place, [&](std::size_t i) { return probes.own[i]; });
  }
  const Place& local(std::size_t voxel, Place& place) const {
    return at(voxel, place, [&](std::size_t i) { return probes.local_means[i]; });
  }
  const Place& around(std::size_t voxel, Place& place) const {
    return at(voxel, place, [&](std::size_t i) { return probes.neighbours_mean(i); });
  }

  std::size_t channels;
  Probes probes;
};

/// Each is as wide as the noise.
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

/// Whether two classes lack the valley between them that true tissues show in local means, which
/// have less noise.
bool has_split(std::span<const Centre> centres, const Drawn& drawn) {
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
      if (counts[1] > 20 + 0.7 * std::min(counts[0], counts[2])) return true;
    }
  }
  return false;
}

/// Medians and robust widths, which a few far voxels do not move.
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

/// How many times as wide as the noise it is, in any channel.
double widening(const Centre& settled, const Centre& as_noise) {
  double most = 0;
  for (std::size_t i = 0; i < settled.sd.size(); ++i)
    most = std::max(most, settled.sd[i] / as_noise.sd[i]);
  return most;
}

/// If all classes are even but a rare one, whose voxels are mostly mixed, it takes that one away.
bool drop_rare_class(std::vector<Centre>& centres, const Drawn& drawn,
                     const SegmentOptions& options) {
  // A fit to pure voxels finds enough of them sooner.
  const double rare_share = options.partial_volume ? 0.03 : 0.15;
  std::vector<Centre> settled = centres;
  settle(settled, drawn);
  const auto rare = std::ranges::min_element(settled, {}, &Centre::weight) - settled.begin();
  const Centre own = settled[rare];
  for (std::size_t k = 0; k < settled.size(); ++k) {
    const bool fits =
        std::cmp_equal(k, rare)
            ? own.weight < rare_share && widening(own, centres[k]) > 2
            : widening(settled[k], centres[k]) < kEven && settled[k].distance(own.mean) > kFar;
    if (!fits) return false;
  }
  centres.erase(centres.begin() + rare);
  return true;
}

/// A voxel that is far from all classes, and not alone in that.
struct Stranger {
  Place own;
  /// Its neighbours' distance from the nearest class.
  double depth;
  std::size_t nearest;
};

std::vector<Stranger> strangers_in(const Drawn& drawn, std::span<const Centre> centres,
                                   double usual_roughness) {
  std::vector<Stranger> strangers;
  Place own;
  Place around;
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    const std::size_t k = nearest_of(centres, drawn.own(i, own));
    const Centre& centre = centres[k];
    if (centre.distance(own) < kFar) continue;
    const double agreement = centre.part_of_way(drawn.around(i, around), own);
    const bool may_be_mixed = std::ranges::any_of(centres, [&](const Centre& other) {
      return centre.along(own, other.mean) >
             0.7 * std::sqrt(centre.along(own, own) * centre.along(other.mean, other.mean));
    });
    if (may_be_mixed
            ? std::abs(agreement - 1) < 0.3 && drawn.probes.roughness[i] < 2 * usual_roughness
            : agreement > 0.4 && agreement < 3)
      strangers.push_back({own, centre.distance(around), k});
  }
  return strangers;
}

/// Few of a small class's voxels may be pure. Those with the furthest neighbours are the purest,
/// and choosing them by their neighbours leaves their own noise even.
Centre class_among(std::vector<Stranger> strangers, std::span<const Centre> centres,
                   std::size_t voxels) {
  std::ranges::stable_sort(strangers, std::greater(), &Stranger::depth);
  const Stranger typical = strangers[kLeastMembers / 2];
  Centre found = centres[typical.nearest];
  std::erase_if(strangers, [&](const Stranger& other) {
    return other.nearest != typical.nearest || found.part_of_way(other.own, typical.own) < 0.5;
  });
  const std::size_t purest =
      std::min(std::max(strangers.size() / 40, kLeastMembers), strangers.size());
  for (std::size_t i = 0; i < found.mean.size(); ++i) {
    std::vector<double> values;
    for (const Stranger& own : std::span(strangers).first(purest)) values.push_back(own.own[i]);
    found.mean[i] = quantile_of(values, 0.5);
  }
  found.weight = static_cast<double>(strangers.size()) / static_cast<double>(voxels);
  return found;
}

/// For a solid that has none: half of its noise must not pass for them.
Centre absent_pores(Centre solid) {
  for (std::size_t i = 0; i < solid.mean.size(); ++i) solid.mean[i] -= 4 * kFar * solid.sd[i];
  solid.weight = 1e-9;
  return solid;
}

SmallClasses described(std::span<const Centre> centres, std::size_t count, const Survey& survey) {
  SmallClasses result{{}, count, survey.windows()};
  double total = 0;
  for (const Centre& centre : centres) total += centre.weight;
  for (const Centre& centre : centres) {
    Gaussian& gaussian = result.model.classes.emplace_back();
    gaussian.label = static_cast<int>(result.model.classes.size());
    gaussian.weight = centre.weight / total;
    for (std::size_t i = 0; i < centre.mean.size(); ++i) {
      const double sd = centre.sd[i] * survey.calibrations[i].scale;
      gaussian.mean.push_back(survey.calibrations[i].value(centre.mean[i]));
      gaussian.covariance.push_back(sd * sd);
      Window& window = result.windows[i];
      window = {std::min(window.low, static_cast<float>(centre.mean[i] - kFar * centre.sd[i])),
                std::max(window.high, static_cast<float>(centre.mean[i] + kFar * centre.sd[i]))};
    }
  }
  return result;
}

constexpr std::size_t kFewVoxels = 1 << 12;

}  // namespace

bool may_have_small_class(const Scan& scan, const Survey& survey, const SegmentOptions& options) {
  const auto classes = static_cast<std::size_t>(options.classes);
  const std::uint64_t seed = options.mrf.seed;
  if (classes > kMostClasses) return false;
  std::vector<Centre> centres = kmeans_centres(survey, classes, seed);
  const Drawn few(scan, survey, kFewVoxels);
  return has_split(centres, few) || drop_rare_class(centres, few, options);
}

std::optional<SmallClasses> find_small_classes(const Scan& scan, const Survey& survey,
                                               const SegmentOptions& options) {
  const auto classes = static_cast<std::size_t>(options.classes);
  const std::uint64_t seed = options.mrf.seed;
  const Drawn few(scan, survey, 4 * kFewVoxels);
  std::vector<Centre> common = kmeans_centres(survey, classes, seed);
  const bool has_rare = !has_split(common, few) && drop_rare_class(common, few, options);
  const auto tissues = [&](std::size_t count) {
    std::vector<Centre> centres = has_rare ? common : kmeans_centres(survey, count, seed);
    settle(centres, few);
    return centres;
  };
  std::size_t needed = classes - 1;
  // A brain's tissues overlap, so k-means may cut through one although they need every class.
  const auto are_whole = [&](const std::vector<Centre>& all) {
    return std::ranges::all_of(all, [&](const Centre& own) {
      return own.is_grainy || widening(own, common.front()) < kEven ||
             std::ranges::all_of(all, [&](const Centre& other) {
               return &other == &own || own.distance(other.mean) > 2 * kFar;
             });
    });
  };
  // A class with next to no voxels may be several small ones.
  const auto has_too_many = [&](std::size_t count) {
    return has_split(kmeans_centres(survey, count, seed), few) ||
           std::ranges::min(tissues(count), {}, &Centre::weight).weight < 0.01;
  };
  while (!has_rare && needed > 1 && has_too_many(needed)) --needed;
  std::vector<Centre> centres = tissues(needed);
  if (!are_whole(centres)) return std::nullopt;

  std::vector<double> roughness = few.probes.roughness;
  const double usual_roughness = quantile_of(roughness, 0.5);
  const Drawn many(scan, survey, 1 << 18);
  while (centres.size() < classes) {
    const std::vector<Stranger> strangers = strangers_in(many, centres, usual_roughness);
    if (strangers.size() < kLeastMembers) break;
    centres.push_back(class_among(strangers, centres, many.size()));
  }
  if (centres.size() == 1 && classes == 2 && options.partial_volume && centres.front().is_grainy)
    centres.push_back(absent_pores(centres.front()));
  const std::size_t count = centres.size() - needed;
  if (count == 0 || !are_whole(centres)) return std::nullopt;
  std::vector<Centre> all = tissues(classes - count);
  all.insert(all.end(), centres.end() - static_cast<std::ptrdiff_t>(count), centres.end());
  return described(all, count, survey);
}

}  // namespace voxseg
