#include "core/fit/small_classes.hpp"

#include <utility>

#include "core/fit/centres.hpp"
#include "core/fit/quantile.hpp"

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

double share_near(std::span<const Centre> centres, const Drawn& drawn) {
  double count = 0;
  Place own;
  for (std::size_t i = 0; i < drawn.size(); ++i)
    count += centres[nearest_of(centres, drawn.own(i, own))].distance(own) < kFar ? 1 : 0;
  return count / static_cast<double>(drawn.size());
}

/// A voxel that is far from all classes, and not alone in that.
struct Stranger {
  Place own;
  /// Its neighbours' distance from the nearest class.
  double depth;
  std::size_t nearest;
  double roughness;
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
      strangers.push_back({own, centre.distance(around), k, drawn.probes.roughness[i]});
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

/// Voxels half-way to a class are mixed, and so lie on a steep edge. If many do not, they are the
/// darker parts of something large and varied, such as a head on a background.
bool has_own_shades(const Centre& found, std::span<const Stranger> strangers,
                    std::span<const Centre> centres, const Survey& survey) {
  // The least standard deviation among a mixed voxel's neighbours, as a part of the contrast.
  constexpr double kSteep = 0.09;
  double half_way = 0;
  double flat = 0;
  for (const Stranger& stranger : strangers) {
    const Centre& tissue = centres[stranger.nearest];
    if (std::abs(tissue.part_of_way(stranger.own, found.mean) - 0.5) > 0.25) continue;
    double square = 0;
    for (std::size_t i = 0; i < found.mean.size(); ++i) {
      const double contrast = (found.mean[i] - tissue.mean[i]) / survey.channels[i].spread;
      square += contrast * contrast;
    }
    ++half_way;
    flat += stranger.roughness / 5 < kSteep * kSteep * square ? 1 : 0;
  }
  // A second small class may lie there, but it is not so large.
  return flat > 0.3 * half_way && flat > 2000;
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
  return has_split(centres, few, classes == 2) || drop_rare_class(centres, few, options);
}

std::optional<SmallClasses> find_small_classes(const Scan& scan, const Survey& survey,
                                               const SegmentOptions& options) {
  const auto classes = static_cast<std::size_t>(options.classes);
  const std::uint64_t seed = options.mrf.seed;
  const Drawn few(scan, survey, 4 * kFewVoxels);
  std::vector<Centre> common = kmeans_centres(survey, classes, seed);
  const bool has_rare = !has_split(common, few, false) && drop_rare_class(common, few, options);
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
    return has_split(kmeans_centres(survey, count, seed), few, false) ||
           std::ranges::min(tissues(count), {}, &Centre::weight).weight < 0.01;
  };
  while (!has_rare && needed > 1 && has_too_many(needed)) --needed;
  std::vector<Centre> centres = tissues(needed);
  // Otherwise the rest is no small class, but a body beside a large background.
  if (!are_whole(centres) || share_near(centres, few) < (has_rare ? 0.7 : 0.93))
    return std::nullopt;

  std::vector<double> roughness = few.probes.roughness;
  const double usual_roughness = quantile_of(roughness, 0.5);
  const Drawn many(scan, survey, 1 << 18);
  while (centres.size() < classes) {
    const std::vector<Stranger> strangers = strangers_in(many, centres, usual_roughness);
    if (strangers.size() < kLeastMembers) break;
    const Centre found = class_among(strangers, centres, many.size());
    if (has_own_shades(found, strangers, centres, survey)) break;
    centres.push_back(found);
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
