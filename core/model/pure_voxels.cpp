#include "core/model/pure_voxels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/estimators.hpp"
#include "core/model/neighbourhood_sample.hpp"
#include "core/model/outliers.hpp"
#include "core/model/start.hpp"
#include "core/ops/passes/sample_passes.hpp"

namespace voxseg {
namespace {

/// Chosen on phantoms, on BrainWeb and on the stripped brains of docs/accuracy.md.
struct PureVoxelParameters {
  /// The voxels that are sampled, and those of them on which several starts are tried.
  std::size_t sample_voxels = 1 << 15;
  std::size_t trial_voxels = 1 << 12;
  /// The proportion of a class's voxels that count as pure.
  double pure_proportion = 0.3;
  /// A class keeps so many voxels, and so many more for each channel, to have a covariance.
  std::size_t least_voxels = 20;
  std::size_t least_voxels_per_channel = 4;
  /// No voxel within so many of the channel's least sds of the median is rejected.
  double least_rejected_sds = 12;
  /// See `keep_outward`. It is in the class's mean absolute deviations.
  double clearly_inwards = 0.2;

  int most_iterations = 50;
  /// The fit has converged when no mean moves by this proportion of its class's sd, and the field
  /// by less than this root mean square.
  double mean_tolerance = 0.02;
  double field_tolerance = 1e-3;
  /// A later start must be better than the first by so many bits a voxel.
  double clearly_better_bits = 0.15;

  /// A slope that spans this ratio is strong. It is fitted in so many steps, and the start for it
  /// leaves out this proportion at either end.
  double strong_slope = 1.6;
  int slope_steps = 4;
  double trimmed = 0.005;
};
constexpr PureVoxelParameters kPure;

/// The pieces are sorted in parallel, and so are the pairs of each level merged.
template <class T>
void merge_sort(std::vector<T>& values) {
  const auto part = [&](Range range) {
    return std::span(values).subspan(range.begin, range.size());
  };
  for_pieces(values.size(), kItemsPerPiece, [&](Range piece) { std::ranges::sort(part(piece)); });
  for (std::size_t sorted = kItemsPerPiece; sorted < values.size(); sorted *= 2) {
    for_pieces(values.size(), 2 * sorted, [&](Range pair) {
      if (const std::span both = part(pair); both.size() > sorted)
        std::ranges::inplace_merge(both, both.subspan(sorted).begin());
    });
  }
}

/// The sampled voxels, in the order of their roughness.
struct RankedSample : NeighbourhoodSample {
  RankedSample(const Scan& scan, const IntensityStatistics& statistics, const Priors& priors)
      : NeighbourhoodSample(scan, statistics, statistics.windows(),
                            kPure.sample_voxels / divide_up(scan.channels(), 8)),
        prior_codes(bytes_at(scan, priors.codes, voxels)),
        prior_unit(priors.unit),
        order(voxels.size()) {
    auto keys = map_items(voxels.size(), [&](std::size_t i) {
      return std::tuple(roughness[i], voxels[i] * 0x9E3779B97F4A7C15, i);
    });
    merge_sort(keys);
    std::ranges::transform(keys, order.begin(), [](const auto& key) { return std::get<2>(key); });
  }

  std::vector<PriorCode> prior_codes;
  float prior_unit;
  /// The smoothest come first. A hash shuffles equals, so that the first lie all over the volume.
  std::vector<std::size_t> order;
};

std::size_t pure_count(std::size_t members) {
  return static_cast<std::size_t>(kPure.pure_proportion * static_cast<double>(members));
}

/// The direction in the space of samples that leads from the other classes towards class `k`. It is
/// empty unless all the others lie on one side of it.
std::vector<double> outward(const Model& model, std::size_t k,
                            const IntensityStatistics& statistics) {
  const auto lead = [&](const Gaussian& other, std::size_t i) {
    return (model.classes[k].mean[i] - other.mean[i]) / statistics.calibrations[i].scale;
  };
  std::vector<double> way(model.channels());
  for (std::size_t i = 0; i < way.size(); ++i) {
    const double sd = statistics.channels[i].sd;
    for (const Gaussian& other : model.classes) way[i] += lead(other, i) / sd / sd;
  }
  for (const Gaussian& other : model.classes) {
    double along = 0;
    for (std::size_t i = 0; i < way.size(); ++i) along += way[i] * lead(other, i);
    if (along < 0) return {};
  }
  return way;
}

/// The steps of the classification EM, on some of the ranked voxels.
class ClassificationEm {
 public:
  ClassificationEm(const IntensityStatistics& statistics, const RankedSample& ranked,
                   std::span<const std::size_t> chosen, bool with_priors)
      : statistics_(statistics), prior_unit_(ranked.prior_unit) {
    const auto choose = [&]<class T>(const std::vector<T>& all) {
      std::vector<T> some;
      for (std::size_t start = 0; start < all.size(); start += ranked.voxels.size()) {
        for (const std::size_t i : chosen) some.push_back(all[start + i]);
      }
      return some;
    };
    voxels_ = choose(ranked.voxels);
    labels_ = choose(ranked.labels);
    corrected_ = read_ = {choose(ranked.own), choose(ranked.local_means)};
    if (with_priors) priors_ = choose(ranked.prior_codes);
  }

  [[nodiscard]] const VoxelList& voxels() const { return voxels_; }

  /// Labels the voxels by their local means, which have less noise.
  void label(const Mixture& mixture) {
    std::ranges::fill(labels_, 1);
    passes(corrected_.local)->assign(mixture.terms(Weights::left_out));
  }

  /// Puts all but each class's smoothest voxels outside, and of those the ones far from its median.
  void keep_pure(const Model& model) {
    const std::size_t least =
        kPure.least_voxels + kPure.least_voxels_per_channel * statistics_.channels.size();
    std::vector<std::vector<std::size_t>> members(model.classes.size());
    for (std::size_t i = 0; i < labels_.size(); ++i) members[labels_[i] - 1].push_back(i);
    is_scarce_.resize(members.size());
    for_pieces(members.size(), 1, [&](Range k) {
      std::vector<std::size_t>& own = members[k.begin];
      if (own.size() > 2 * least) keep_outward(own, model, k.begin);
      for (const std::size_t wanted = pure_count(own.size()); own.size() > std::max(wanted, least);
           own.pop_back())
        labels_[own.back()] = kOutside;
      for (std::size_t channel = 0; !own.empty() && channel < statistics_.channels.size();
           ++channel)
        reject_outliers(own, channel);
    });
  }

  /// Minus log2 of the likelihood of the smoother half, per voxel, with all of them labelled and
  /// each class in its own width. Splitting one tissue raises it, and so does joining two.
  double misfit(const Mixture& mixture) {
    label(mixture);
    std::fill(labels_.begin() + (std::ssize(labels_) + 1) / 2, labels_.end(), kOutside);
    Mixture own(mixture.model(), Covariance::diagonal, statistics_);
    fit_labels(*passes(corrected_.local), own);
    double bits = 0;
    for (std::size_t k = 0; k < own.model().classes.size(); ++k) {
      const double weight = own.model().classes[k].weight;
      if (weight == 0) continue;
      bits -= weight * log2_of(weight);
      for (std::size_t i = 0; i < statistics_.channels.size(); ++i)
        bits += weight * log2_of(own.sd(k, i));
    }
    return bits;
  }

  /// Fits a slope to all voxels as one class. Nothing if it is mild; else the classes that k-means
  /// finds in the first channel without it.
  std::optional<Model> divide_slope(BiasField& field, std::size_t classes) {
    std::ranges::fill(labels_, 1);
    for (int step = 0; step < kPure.slope_steps; ++step) refine(field, 1);
    const std::span<const float> first = channel_of(corrected_.local, 0);
    const Window window{quantile_of(std::vector(first.begin(), first.end()), kPure.trimmed),
                        quantile_of(std::vector(first.begin(), first.end()), 1 - kPure.trimmed)};
    const Values values = within(count_floats(first), window);
    if (field.range(0)[1] < kPure.strong_slope * field.range(0)[0] || values.size() < classes)
      return std::nullopt;
    const std::vector<Statistics> runs = optimal_partition(values, classes);
    for (std::size_t i = 0; i < first.size(); ++i) {
      const auto distance = [&](const Statistics& run) { return std::abs(run.mean - first[i]); };
      labels_[i] =
          static_cast<Label>(std::ranges::min_element(runs, {}, distance) - runs.begin() + 1);
    }
    Mixture mixture(alike_classes(classes, statistics_).model(), Covariance::tied, statistics_);
    estimate(mixture, 2);
    return mixture.model();
  }

  /// See `fit_labels`.
  void estimate(Mixture& mixture, int count = 1) {
    fit_labels(*passes(corrected_.own), mixture, count);
  }

  /// Returns by how much the field has changed.
  double refine(BiasField& field, int degree) {
    double moved = 0;
    for (std::size_t i = 0; i < statistics_.channels.size(); ++i) {
      moved = std::max(moved, field.refine(i, channel_of(corrected_.local, i), labels_, degree));
      field.correct(i, channel_of(read_.own, i), channel_of(corrected_.own, i));
      field.correct(i, channel_of(read_.local, i), channel_of(corrected_.local, i));
    }
    return moved;
  }

 private:
  /// Channel by channel: the voxels' samples, and their local means.
  struct Samples {
    std::vector<float> own;
    std::vector<float> local;
  };

  std::span<float> channel_of(std::vector<float>& samples, std::size_t channel) const {
    return std::span(samples).subspan(channel * voxels_.size(), voxels_.size());
  }

  SamplePasses passes(std::span<const float> samples) {
    return {samples, labels_, statistics_.windows(), priors_, prior_unit_};
  }

  /// Mixing draws the voxels of an outermost class inwards, so its smoothest should not lie further
  /// in than the rest. If they do, it has few pure voxels, as a thin layer has, and these are its
  /// neighbour's. From then on only its outer half counts, or it would slide onto that neighbour.
  void keep_outward(std::vector<std::size_t>& members, const Model& model, std::size_t k) {
    const std::vector<double> way = outward(model, k, statistics_);
    if (way.empty()) return;
    std::vector<double> heights(members.size());
    for (std::size_t channel = 0; channel < way.size(); ++channel) {
      const std::span<const float> samples = channel_of(corrected_.local, channel);
      for (std::size_t i = 0; i < members.size(); ++i)
        heights[i] += way[channel] * samples[members[i]];
    }
    std::vector<double> smoothest(heights.data(), heights.data() + pure_count(heights.size()));
    const double median = median_of(heights, Median::upper);
    double deviation = 0;
    const auto count = static_cast<double>(heights.size());
    for (const double height : heights) deviation += std::abs(height - median) / count;
    const double mean = std::accumulate(heights.begin(), heights.end(), 0.0) / count;
    if (median_of(smoothest, Median::upper) < mean - kPure.clearly_inwards * deviation)
      is_scarce_[k] = 1;
    if (is_scarce_[k] == 0) return;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (heights[i] < median) labels_[members[i]] = kOutside;
    }
    std::erase_if(members, [&](std::size_t i) { return labels_[i] == kOutside; });
  }

  void reject_outliers(const std::vector<std::size_t>& members, std::size_t channel) {
    const std::span<const float> samples = channel_of(corrected_.own, channel);
    std::vector<double> values(members.size());
    std::ranges::transform(members, values.begin(), [&](std::size_t i) { return samples[i]; });
    const RobustStatistics robust(std::move(values), Median::upper);
    const ChannelStatistics& own = statistics_.channels[channel];
    const double limit = std::max(kMostMads * robust.mad, kPure.least_rejected_sds * own.least_sd);
    for (const std::size_t i : members) {
      if (robust.deviation_of(samples[i]) > limit || clamp_to(own.window, samples[i]) != samples[i])
        labels_[i] = kOutside;
    }
  }

  const IntensityStatistics& statistics_;
  VoxelList voxels_;
  std::vector<Label> labels_;
  Samples read_;
  Samples corrected_;
  /// For each class: see `keep_outward`.
  std::vector<std::uint8_t> is_scarce_;
  std::vector<PriorCode> priors_;
  float prior_unit_;
};

struct Candidate {
  Model model;
  /// It is for the scan without the slope that `ClassificationEm::divide_slope` finds.
  bool is_without_slope = false;
};

struct PureFit {
  Model model;
  std::optional<BiasField> field;
  Outcome outcome;
};

/// Leaves the sample labelled, and gives the classes one covariance unless they are fixed.
PureFit iterate(ClassificationEm& sample, const FitState& state, const Candidate& start) {
  // Classes of their own widths would let one grow into a catch-all while the field is still wrong.
  Mixture mixture(start.model, state.is_fixed ? state.covariance : Covariance::tied,
                  state.statistics);
  PureFit fit{start.model, std::nullopt, {}};
  if (state.corrects_bias) fit.field.emplace(state.scan, sample.voxels());
  if (start.is_without_slope) sample.divide_slope(fit.field.value(), start.model.classes.size());
  while (!fit.outcome.converged && fit.outcome.iterations < kPure.most_iterations) {
    // A field that is free at once can fit itself to the first, wrong labels.
    const int degree = std::min(1 + fit.outcome.iterations++ / 2, kBiasDegree);
    const Model before = mixture.model();
    sample.label(mixture);
    sample.keep_pure(before);
    const bool has_field_converged =
        !fit.field ||
        (sample.refine(*fit.field, degree) < kPure.field_tolerance && degree == kBiasDegree);
    if (!state.is_fixed) sample.estimate(mixture);
    fit.outcome.converged =
        has_field_converged && has_converged(before, mixture, kPure.mean_tolerance);
  }
  fit.model = mixture.model();
  return fit;
}

Candidate best_start(const FitState& state, const RankedSample& ranked) {
  if (state.start != Start::automatic) return {state.model};
  const IntensityStatistics& statistics = state.statistics;
  const std::vector<std::size_t> few = at_most_of(ranked.order, kPure.trial_voxels);
  std::vector<Candidate> starts;
  if (state.corrects_bias && !state.is_fixed) {
    // Under a strong field, the classes of k-means are regions of space and not tissues.
    ClassificationEm sample(statistics, ranked, few, false);
    BiasField field(state.scan, sample.voxels());
    if (const auto model = sample.divide_slope(field, state.model.classes.size()))
      starts.push_back({*model, true});
  }
  for (const Model& model : starts_from_quantiles(state.scan, statistics, state.start_quantiles))
    starts.push_back({model});
  starts.push_back({state.model});
  if (starts.size() == 1) return starts.front();
  const auto trials = map_pieces(starts.size(), 1, [&](Range start) {
    ClassificationEm sample(statistics, ranked, few, false);
    const Model model = iterate(sample, state, starts[start.begin]).model;
    const double misfit = sample.misfit({model, Covariance::tied, statistics});
    return std::pair(misfit - (start.begin == 0 ? kPure.clearly_better_bits : 0),
                     Candidate{model, starts[start.begin].is_without_slope});
  });
  return std::ranges::min(trials, {}, &std::pair<double, Candidate>::first).second;
}

}  // namespace

Outcome fit_pure_voxels(FitState& state) {
  const RankedSample ranked(state.scan, state.statistics, state.priors);
  const Candidate start = best_start(state, ranked);
  ClassificationEm sample(state.statistics, ranked, ranked.order, true);
  const PureFit fit = iterate(sample, state, start);
  state.model = fit.model;
  if (!state.is_fixed) {
    Mixture shaped(fit.model, state.covariance, state.statistics);
    sample.estimate(shaped);
    state.model = equally_likely(shaped.model());
  }
  if (fit.field) {
    state.bias = fit.field->estimate();
    divide_bias(state.scan, state.bias->fields);
  }
  return fit.outcome;
}

Model pure_classes_of(const Scan& scan, const IntensityStatistics& statistics, const Model& model) {
  RankedSample ranked(scan, statistics, {});
  // Outliers count as if they lay on the window's edge, as they do in rims and fractions.
  for (std::size_t i = 0; i < ranked.own.size(); ++i)
    ranked.own[i] = clamp_to(statistics.channels[i / ranked.size()].window, ranked.own[i]);
  ClassificationEm sample(statistics, ranked, ranked.order, false);
  sample.keep_pure(model);
  Mixture mixture(model, Covariance::tied, statistics);
  sample.estimate(mixture, 2);
  return mixture.model();
}

}  // namespace voxseg
