#include "core/fit/pure_voxels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fit/fit.hpp"
#include "core/fit/quantile.hpp"
#include "core/fit/start.hpp"
#include "core/fit/window.hpp"

namespace voxseg {
namespace {

constexpr std::size_t kSampleVoxels = 1 << 15;
constexpr int kMaxIterations = 50;

/// The voxels of the sample, and what they hold.
struct Probed {
  Probed(const Scan& scan, const Survey& survey, const Priors& priors)
      : voxels(sample_voxels(scan, kSampleVoxels / divide_up(scan.channels(), 8))),
        prior_codes(bytes_at(scan, priors.codes, voxels)),
        prior_unit(priors.unit),
        order(voxels.size()) {
    std::vector<double> spreads;
    for (const ChannelSurvey& channel : survey.channels) spreads.push_back(channel.spread);
    probes = probes_at(scan, survey.windows(), spreads, voxels);
    auto keys = map_items(voxels.size(), [&](std::size_t i) {
      return std::tuple(probes.roughness[i], voxels[i] * 0x9E3779B97F4A7C15, i);
    });
    std::ranges::sort(keys);
    std::ranges::transform(keys, order.begin(), [](const auto& key) { return std::get<2>(key); });
  }

  VoxelList voxels;
  Probes probes;
  std::vector<PriorCode> prior_codes;
  float prior_unit;
  /// The smoothest first. Equals are shuffled, so that the first of them lie all over the volume.
  std::vector<std::size_t> order;
};

double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::size_t pure_count(std::size_t members) {
  constexpr double kPureShare = 0.3;
  return static_cast<std::size_t>(kPureShare * static_cast<double>(members));
}

/// A factor on each channel's samples, whose sum grows from the other classes towards class `k`.
/// Empty unless all the others lie on one side of it.
std::vector<double> outward(const Model& model, std::size_t k, const Survey& survey) {
  const auto lead = [&](const Gaussian& other, std::size_t i) {
    return (model.classes[k].mean[i] - other.mean[i]) / survey.calibrations[i].scale;
  };
  std::vector<double> way(model.channels());
  for (std::size_t i = 0; i < way.size(); ++i) {
    const double spread = survey.channels[i].spread;
    for (const Gaussian& other : model.classes) way[i] += lead(other, i) / spread / spread;
  }
  for (const Gaussian& other : model.classes) {
    double along = 0;
    for (std::size_t i = 0; i < way.size(); ++i) along += way[i] * lead(other, i);
    if (along < 0) return {};
  }
  return way;
}

/// Some of the probed voxels, in an order.
class Sample {
 public:
  Sample(const Survey& survey, const Probed& probed, std::span<const std::size_t> chosen,
         bool with_priors)
      : survey_(survey), prior_unit_(probed.prior_unit) {
    const auto choose = [&]<class T>(const std::vector<T>& all) {
      std::vector<T> some;
      for (std::size_t start = 0; start < all.size(); start += probed.voxels.size()) {
        for (const std::size_t i : chosen) some.push_back(all[start + i]);
      }
      return some;
    };
    voxels_ = choose(probed.voxels);
    labels_ = choose(probed.probes.labels);
    corrected_ = read_ = {choose(probed.probes.own), choose(probed.probes.local_means)};
    if (with_priors) priors_ = choose(probed.prior_codes);
  }

  [[nodiscard]] const VoxelList& voxels() const { return voxels_; }

  /// By the local means, which have less noise.
  void label(const Mixture& mixture) {
    std::ranges::fill(labels_, 1);
    passes(corrected_.local).assign(mixture.terms(Weights::left_out));
  }

  /// Puts all but each class's smoothest voxels outside, and of those the ones far from its median.
  void keep_pure(const Model& model) {
    // Fewer would not give a covariance.
    const std::size_t least = 20 + 4 * survey_.channels.size();
    std::vector<std::vector<std::size_t>> members(model.classes.size());
    for (std::size_t i = 0; i < labels_.size(); ++i) members[labels_[i] - 1].push_back(i);
    is_scarce_.resize(members.size());
    for_pieces(members.size(), 1, [&](Range k) {
      std::vector<std::size_t>& own = members[k.begin];
      if (own.size() > 2 * least) keep_outward(own, model, k.begin);
      for (const std::size_t share = pure_count(own.size()); own.size() > std::max(share, least);
           own.pop_back())
        labels_[own.back()] = kOutside;
      for (std::size_t channel = 0; !own.empty() && channel < survey_.channels.size(); ++channel)
        drop_strays(own, channel);
    });
  }

  /// Minus log2 of the likelihood of the smoother half, per voxel, with all of them labelled and
  /// each class in its own width. Splitting one tissue raises it, and so does joining two.
  double misfit(const Mixture& mixture) {
    label(mixture);
    std::fill(labels_.begin() + (std::ssize(labels_) + 1) / 2, labels_.end(), kOutside);
    Mixture own(mixture.model(), Covariance::diagonal, survey_);
    VoxelPasses local = passes(corrected_.local);
    fit_labels(local, own);
    double bits = 0;
    for (std::size_t k = 0; k < own.model().classes.size(); ++k) {
      const double weight = own.model().classes[k].weight;
      if (weight == 0) continue;
      bits -= weight * log2_of(weight);
      for (std::size_t i = 0; i < survey_.channels.size(); ++i)
        bits += weight * log2_of(own.sd(k, i));
    }
    return bits;
  }

  /// Fits a slope to all voxels as one class. Nothing if it is mild; else the classes that k-means
  /// finds in the first channel without it.
  std::optional<Model> level(BiasField& field, std::size_t classes) {
    constexpr double kMildRatio = 1.6;
    std::ranges::fill(labels_, 1);
    for (int step = 0; step < 4; ++step) refine(field, 1);
    const std::span<const float> first = channel_of(corrected_.local, 0);
    const Window window{quantile_of(std::vector(first.begin(), first.end()), 0.005),
                        quantile_of(std::vector(first.begin(), first.end()), 0.995)};
    const Values values = within(count_floats(first), window);
    if (field.range(0)[1] < kMildRatio * field.range(0)[0] || values.size() < classes)
      return std::nullopt;
    const std::vector<Run> runs = optimal_partition(values, classes);
    for (std::size_t i = 0; i < first.size(); ++i) {
      const auto distance = [&](const Run& run) { return std::abs(run.mean - first[i]); };
      labels_[i] =
          static_cast<Label>(std::ranges::min_element(runs, {}, distance) - runs.begin() + 1);
    }
    Mixture mixture(alike_classes(classes, survey_).model(), Covariance::tied, survey_);
    for (int pass = 0; pass < 2; ++pass) estimate(mixture);
    return mixture.model();
  }

  void estimate(Mixture& mixture) {
    VoxelPasses own = passes(corrected_.own);
    fit_labels(own, mixture);
  }

  /// Returns by how much the field has changed.
  double refine(BiasField& field, int degree) {
    double moved = 0;
    for (std::size_t i = 0; i < survey_.channels.size(); ++i) {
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

  VoxelPasses passes(std::span<const float> samples) {
    Scan row = in_one_row(host_, samples, labels_);
    const Priors priors{host_.upload(row.grid.extent, std::span(priors_)), prior_unit_};
    return {std::move(row), survey_.windows(), priors};
  }

  /// Mixing draws the voxels of an outermost class inwards, so its smoothest should not lie further
  /// in than the rest. If they do, it has few pure voxels, as a brain's CSF has, and these are its
  /// neighbour's. From then on only its outer half counts, or it would slide onto that neighbour.
  void keep_outward(std::vector<std::size_t>& members, const Model& model, std::size_t k) {
    // In the members' mean distances from their median.
    constexpr double kClearlyInwards = 0.2;
    const std::vector<double> way = outward(model, k, survey_);
    if (way.empty()) return;
    std::vector<double> heights(members.size());
    for (std::size_t channel = 0; channel < way.size(); ++channel) {
      const std::span<const float> samples = channel_of(corrected_.local, channel);
      for (std::size_t i = 0; i < members.size(); ++i)
        heights[i] += way[channel] * samples[members[i]];
    }
    std::vector<double> all = heights;
    std::vector<double> smoothest(heights.data(), heights.data() + pure_count(heights.size()));
    const double median = median_of(all);
    double spread = 0;
    for (const double height : heights)
      spread += std::abs(height - median) / static_cast<double>(all.size());
    const double mean =
        std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size());
    if (median_of(smoothest) < mean - kClearlyInwards * spread) is_scarce_[k] = 1;
    if (is_scarce_[k] == 0) return;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (heights[i] < median) labels_[members[i]] = kOutside;
    }
    std::erase_if(members, [&](std::size_t i) { return labels_[i] == kOutside; });
  }

  void drop_strays(const std::vector<std::size_t>& members, std::size_t channel) {
    // Three standard deviations of a Gaussian.
    constexpr double kMostMedianDistances = 4.5;
    const std::span<const float> samples = channel_of(corrected_.own, channel);
    std::vector<double> values(members.size());
    std::ranges::transform(members, values.begin(), [&](std::size_t i) { return samples[i]; });
    const double median = median_of(values);
    for (double& value : values) value = std::abs(value - median);
    const ChannelSurvey& own = survey_.channels[channel];
    const double limit = std::max(kMostMedianDistances * median_of(values), 12 * own.least_sd);
    for (const std::size_t i : members) {
      if (std::abs(samples[i] - median) > limit || clamp_to(own.window, samples[i]) != samples[i])
        labels_[i] = kOutside;
    }
  }

  const Survey& survey_;
  Queue host_;
  VoxelList voxels_;
  std::vector<Label> labels_;
  Samples read_;
  Samples corrected_;
  /// For each class: see `keep_outward`.
  std::vector<std::uint8_t> is_scarce_;
  std::vector<PriorCode> priors_;
  float prior_unit_;
};

Model equally_likely(Model model) {
  for (Gaussian& gaussian : model.classes)
    gaussian.weight = 1 / static_cast<double>(model.classes.size());
  return model;
}

struct Start {
  Model model;
  /// It is for the scan without the slope that `Sample::level` finds.
  bool is_levelled = false;
};

/// Leaves the sample labelled, and gives the classes with one covariance unless they are kept.
PureFit iterate(Sample& sample, const Scan& scan, const Survey& survey, const Start& start,
                const SegmentOptions& options) {
  // In standard deviations of a class, and as a part of the field.
  constexpr double kSettledMean = 0.02;
  constexpr double kSettledField = 1e-3;
  // Classes of their own widths would let one grow into a catch-all while the field is still wrong.
  Mixture mixture(start.model, options.keep_model ? options.covariance.value() : Covariance::tied,
                  survey);
  PureFit fit{start.model, std::nullopt, {}};
  if (options.bias) fit.field.emplace(scan, sample.voxels());
  if (start.is_levelled) sample.level(fit.field.value(), start.model.classes.size());
  while (!fit.outcome.converged && fit.outcome.iterations < kMaxIterations) {
    // A field that is free at once can settle on the first, wrong labels.
    const int degree = std::min(1 + fit.outcome.iterations++ / 2, kBiasDegree);
    const Model before = mixture.model();
    sample.label(mixture);
    sample.keep_pure(before);
    const bool is_field_settled =
        !fit.field || (sample.refine(*fit.field, degree) < kSettledField && degree == kBiasDegree);
    if (!options.keep_model) sample.estimate(mixture);
    fit.outcome.converged = is_field_settled && has_settled(before, mixture, kSettledMean);
  }
  fit.model = mixture.model();
  return fit;
}

Start best_start(const Scan& scan, const Survey& survey, const Probed& probed,
                 std::span<const Model> models, bool may_level, const SegmentOptions& options) {
  constexpr std::size_t kTrialVoxels = 1 << 12;
  constexpr double kClearlyBetterBits = 0.15;
  std::vector<std::size_t> few;
  for (std::size_t i = 0; i < probed.order.size();
       i += divide_up(probed.order.size(), kTrialVoxels))
    few.push_back(probed.order[i]);
  std::vector<Start> starts;
  for (const Model& model : models) starts.push_back({model});
  if (may_level) {
    // Under a strong field, the classes of k-means are places and not tissues.
    Sample sample(survey, probed, few, false);
    BiasField field(scan, sample.voxels());
    if (const auto model = sample.level(field, models.front().classes.size()))
      starts.insert(starts.begin(), {*model, true});
  }
  if (starts.size() == 1) return starts.front();
  const auto trials = map_pieces(starts.size(), 1, [&](Range start) {
    Sample sample(survey, probed, few, false);
    const Model model = iterate(sample, scan, survey, starts[start.begin], options).model;
    const double misfit = sample.misfit({model, Covariance::tied, survey});
    return std::pair(misfit - (start.begin == 0 ? kClearlyBetterBits : 0),
                     Start{model, starts[start.begin].is_levelled});
  });
  return std::ranges::min(trials, {}, &std::pair<double, Start>::first).second;
}

}  // namespace

PureFit fit_pure_voxels(const Scan& scan, const Survey& survey, std::span<const Model> starts,
                        bool is_guided, const Priors& priors, const SegmentOptions& options) {
  const Probed probed(scan, survey, priors);
  const Start start = best_start(scan, survey, probed, starts,
                                 options.bias && !is_guided && !options.keep_model, options);
  Sample sample(survey, probed, probed.order, true);
  PureFit fit = iterate(sample, scan, survey, start, options);
  if (options.keep_model) return fit;
  Mixture shaped(fit.model, options.covariance.value(), survey);
  sample.estimate(shaped);
  fit.model = equally_likely(shaped.model());
  return fit;
}

Model pure_classes_of(const Scan& scan, const Survey& survey, const Model& model) {
  Probed probed(scan, survey, {});
  // Outliers count as if they lay on the window's edge, as they do in rims and fractions.
  std::vector<float>& own = probed.probes.own;
  for (std::size_t i = 0; i < own.size(); ++i)
    own[i] = clamp_to(survey.channels[i / probed.voxels.size()].window, own[i]);
  Sample sample(survey, probed, probed.order, false);
  sample.keep_pure(model);
  Mixture mixture(model, Covariance::tied, survey);
  // Sums are rounded in the units of the present shape, so one pass sharpens the next.
  for (int pass = 0; pass < 2; ++pass) sample.estimate(mixture);
  return mixture.model();
}

}  // namespace voxseg
