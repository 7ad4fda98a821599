#include "core/model/small_classes.hpp"

#include <utility>

#include "core/model/outliers.hpp"
#include "core/model/robust_classes.hpp"

namespace voxseg {
namespace {

/// Chosen on phantoms with small inclusions and pores. BrainWeb and real heads must have none.
struct SmallClassParameters {
  /// With more classes, none is small beside the others.
  std::size_t most_classes = 12;
  /// The voxels that are sampled for the quick test, for the large classes, and for the small ones.
  std::size_t test_voxels = 1 << 12;
  std::size_t class_voxels = 1 << 14;
  std::size_t search_voxels = 1 << 18;

  /// A class that is at most so many times as wide as the noise has no other hidden in it.
  double most_even_width = 1.5;
  /// A rare class is wider than so many times the noise, and has under this proportion of the
  /// voxels. A fit to pure voxels copes with rarer ones.
  double least_rare_width = 2;
  double most_rare_weight = 0.15;
  double most_rare_weight_if_pure = 0.03;
  /// A class of k-means with less than this proportion may be several small ones.
  double least_large_weight = 0.01;
  /// The large classes explain at least this proportion of the voxels. Otherwise the rest is a body
  /// beside a large background.
  double least_explained = 0.93;
  double least_explained_if_rare = 0.7;

  /// An outlier may be a mix if the cosine of its angle with the way to another class exceeds this.
  double mix_cosine = 0.7;
  /// Then its neighbours' mean must lie within this proportion of its own deviation from it, and
  /// they may be at most so many times as rough as usual.
  double mix_tolerance = 0.3;
  double most_roughness = 2;
  /// Otherwise their mean's deviation must be between these multiples of its own.
  double least_agreement = 0.4;
  double most_agreement = 3;

  /// A small class has at least so many sampled voxels. One in `purest_one_in` gives its mean.
  std::size_t least_members = 6;
  std::size_t purest_one_in = 40;

  /// A voxel counts as half-way to the class within this proportion of the way.
  double half_way_reach = 0.25;
  /// It lies on an edge if its neighbours' sd exceeds this proportion of the contrast.
  double least_steepness = 0.09;
  /// The class is refused if over this proportion of those, and over so many, lie on no edge. A
  /// second small class may lie half-way, but has fewer.
  double most_flat_proportion = 0.3;
  double most_flat_voxels = 2000;
};
constexpr SmallClassParameters kSmall;

NeighbourhoodSample draw_sample(const Scan& scan, const IntensityStatistics& statistics,
                                std::size_t wanted) {
  return {scan, statistics, std::vector(scan.channels(), kAllSamples),
          wanted / divide_up(scan.channels(), 4)};
}

/// If all classes are even but a rare one, whose voxels are mostly mixed, it takes that one away.
bool drop_rare_class(std::vector<RobustClass>& classes, const NeighbourhoodSample& sample,
                     const FitOptions& options) {
  const double most_weight =
      options.partial_volume ? kSmall.most_rare_weight_if_pure : kSmall.most_rare_weight;
  std::vector<RobustClass> robust = classes;
  estimate_robustly(robust, sample);
  const auto rare = std::ranges::min_element(robust, {}, &RobustClass::weight) - robust.begin();
  const RobustClass own = robust[rare];
  for (std::size_t k = 0; k < robust.size(); ++k) {
    const double width = width_ratio(robust[k], classes[k]);
    const bool fits =
        std::cmp_equal(k, rare)
            ? own.weight < most_weight && width > kSmall.least_rare_width
            : width < kSmall.most_even_width && robust[k].distance(own.mean) > kOutlierSds;
    if (!fits) return false;
  }
  classes.erase(classes.begin() + rare);
  return true;
}

double proportion_explained(std::span<const RobustClass> classes,
                            const NeighbourhoodSample& sample) {
  double count = 0;
  Intensity own;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const RobustClass& nearest = classes[nearest_class(classes, sample.own_at(i, own))];
    count += nearest.distance(own) < kOutlierSds ? 1 : 0;
  }
  return count / static_cast<double>(sample.size());
}

/// A voxel that is far from all classes, and whose neighbours are too.
struct Outlier {
  Intensity own;
  /// Its neighbours' distance from the nearest class.
  double depth;
  std::size_t nearest;
  double roughness;
};

std::vector<Outlier> outliers_in(const NeighbourhoodSample& sample,
                                 std::span<const RobustClass> classes, double usual_roughness) {
  std::vector<Outlier> outliers;
  Intensity own;
  Intensity around;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const std::size_t k = nearest_class(classes, sample.own_at(i, own));
    const RobustClass& nearest = classes[k];
    if (nearest.distance(own) < kOutlierSds) continue;
    const double agreement = nearest.fraction_towards(sample.neighbours_mean_at(i, around), own);
    const bool may_be_mixed = std::ranges::any_of(classes, [&](const RobustClass& other) {
      return nearest.inner_product(own, other.mean) >
             kSmall.mix_cosine * std::sqrt(nearest.inner_product(own, own) *
                                           nearest.inner_product(other.mean, other.mean));
    });
    if (may_be_mixed ? std::abs(agreement - 1) < kSmall.mix_tolerance &&
                           sample.roughness[i] < kSmall.most_roughness * usual_roughness
                     : agreement > kSmall.least_agreement && agreement < kSmall.most_agreement)
      outliers.push_back({own, nearest.distance(around), k, sample.roughness[i]});
  }
  return outliers;
}

/// Few of a small class's voxels may be pure. Those with the furthest neighbours are the purest,
/// and choosing them by their neighbours leaves their own noise unbiased.
RobustClass class_among(std::vector<Outlier> outliers, std::span<const RobustClass> classes,
                        std::size_t voxels) {
  std::ranges::stable_sort(outliers, std::greater(), &Outlier::depth);
  const Outlier typical = outliers[kSmall.least_members / 2];
  RobustClass found = classes[typical.nearest];
  std::erase_if(outliers, [&](const Outlier& other) {
    return other.nearest != typical.nearest || found.fraction_towards(other.own, typical.own) < 0.5;
  });
  const std::size_t purest = std::min(
      std::max(outliers.size() / kSmall.purest_one_in, kSmall.least_members), outliers.size());
  for (std::size_t i = 0; i < found.mean.size(); ++i) {
    std::vector<double> values;
    for (const Outlier& own : std::span(outliers).first(purest)) values.push_back(own.own[i]);
    found.mean[i] = median_of(values);
  }
  found.weight = static_cast<double>(outliers.size()) / static_cast<double>(voxels);
  return found;
}

/// Voxels half-way to a class are mixed, and so lie on a steep edge. If many do not, they are the
/// darker regions of something large and varied, such as a body on a background.
bool is_heterogeneous(const RobustClass& found, std::span<const Outlier> outliers,
                      std::span<const RobustClass> classes, const IntensityStatistics& statistics) {
  double half_way = 0;
  double flat = 0;
  for (const Outlier& outlier : outliers) {
    const RobustClass& large = classes[outlier.nearest];
    if (std::abs(large.fraction_towards(outlier.own, found.mean) - 0.5) > kSmall.half_way_reach)
      continue;
    double square = 0;
    for (std::size_t i = 0; i < found.mean.size(); ++i) {
      const double contrast = (found.mean[i] - large.mean[i]) / statistics.channels[i].sd;
      square += contrast * contrast;
    }
    ++half_way;
    const double variance = outlier.roughness / (kFaces - 1);
    flat += variance < kSmall.least_steepness * kSmall.least_steepness * square ? 1 : 0;
  }
  return flat > kSmall.most_flat_proportion * half_way && flat > kSmall.most_flat_voxels;
}

/// The pores' class of a solid that has none. It lies so far below that no noise passes for a pore.
RobustClass absent_pores(RobustClass solid) {
  for (std::size_t i = 0; i < solid.mean.size(); ++i)
    solid.mean[i] -= 4 * kOutlierSds * solid.sd(i);
  solid.weight = 1e-9;
  return solid;
}

SmallClasses in_input_units(std::span<const RobustClass> classes, std::size_t count,
                            const IntensityStatistics& statistics) {
  SmallClasses result{{}, count, statistics.windows()};
  double total = 0;
  for (const RobustClass& own : classes) total += own.weight;
  for (const RobustClass& own : classes) {
    Gaussian& gaussian = result.model.classes.emplace_back();
    gaussian.label = static_cast<int>(result.model.classes.size());
    gaussian.weight = own.weight / total;
    for (std::size_t i = 0; i < own.mean.size(); ++i) {
      const double sd = own.sd(i) * statistics.calibrations[i].scale;
      gaussian.mean.push_back(statistics.calibrations[i].value(own.mean[i]));
      gaussian.covariance.push_back(sd * sd);
      const double reach = kOutlierSds * own.sd(i);
      Window& window = result.windows[i];
      window = {std::min(window.low, static_cast<float>(own.mean[i] - reach)),
                std::max(window.high, static_cast<float>(own.mean[i] + reach))};
    }
  }
  return result;
}

/// Whether each class is even, or far from all others. Overlapping tissues are neither, and k-means
/// may split one of them although they need every class.
bool are_distinct(std::span<const RobustClass> classes, const RobustClass& as_noise) {
  return std::ranges::all_of(classes, [&](const RobustClass& own) {
    return own.is_homogeneous || width_ratio(own, as_noise) < kSmall.most_even_width ||
           std::ranges::all_of(classes, [&](const RobustClass& other) {
             return &other == &own || own.distance(other.mean) > 2 * kOutlierSds;
           });
  });
}

}  // namespace

bool may_have_small_class(const Scan& scan, const IntensityStatistics& statistics,
                          const FitOptions& options) {
  const auto count = static_cast<std::size_t>(options.classes);
  if (count > kSmall.most_classes) return false;
  std::vector<RobustClass> classes = kmeans_classes(statistics, count, options.mrf.seed);
  const NeighbourhoodSample sample = draw_sample(scan, statistics, kSmall.test_voxels);
  return splits_a_mode(classes, sample, count == 2) || drop_rare_class(classes, sample, options);
}

std::optional<SmallClasses> find_small_classes(const Scan& scan,
                                               const IntensityStatistics& statistics,
                                               const FitOptions& options) {
  const auto wanted = static_cast<std::size_t>(options.classes);
  const std::uint64_t seed = options.mrf.seed;
  const NeighbourhoodSample few = draw_sample(scan, statistics, kSmall.class_voxels);
  std::vector<RobustClass> common = kmeans_classes(statistics, wanted, seed);
  const bool has_rare = !splits_a_mode(common, few, false) && drop_rare_class(common, few, options);
  const auto large_classes = [&](std::size_t count) {
    std::vector<RobustClass> classes = has_rare ? common : kmeans_classes(statistics, count, seed);
    estimate_robustly(classes, few);
    return classes;
  };
  const auto has_too_many = [&](std::size_t count) {
    return splits_a_mode(kmeans_classes(statistics, count, seed), few, false) ||
           std::ranges::min(large_classes(count), {}, &RobustClass::weight).weight <
               kSmall.least_large_weight;
  };
  std::size_t large = wanted - 1;
  while (!has_rare && large > 1 && has_too_many(large)) --large;
  std::vector<RobustClass> classes = large_classes(large);
  if (!are_distinct(classes, common.front()) ||
      proportion_explained(classes, few) <
          (has_rare ? kSmall.least_explained_if_rare : kSmall.least_explained))
    return std::nullopt;

  const double usual_roughness = median_of(few.roughness);
  const NeighbourhoodSample many = draw_sample(scan, statistics, kSmall.search_voxels);
  while (classes.size() < wanted) {
    const std::vector<Outlier> outliers = outliers_in(many, classes, usual_roughness);
    if (outliers.size() < kSmall.least_members) break;
    const RobustClass found = class_among(outliers, classes, many.size());
    if (is_heterogeneous(found, outliers, classes, statistics)) break;
    classes.push_back(found);
  }
  if (classes.size() == 1 && wanted == 2 && options.partial_volume &&
      classes.front().is_homogeneous)
    classes.push_back(absent_pores(classes.front()));
  const std::size_t small = classes.size() - large;
  if (small == 0 || !are_distinct(classes, common.front())) return std::nullopt;
  std::vector<RobustClass> all = large_classes(wanted - small);
  all.insert(all.end(), classes.end() - static_cast<std::ptrdiff_t>(small), classes.end());
  return in_input_units(all, small, statistics);
}

}  // namespace voxseg
