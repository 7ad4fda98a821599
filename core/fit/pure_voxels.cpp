#include "core/fit/pure_voxels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/cpu/cpu_device.hpp"
#include "core/fit/fit.hpp"
#include "core/fit/preparation.hpp"
#include "core/fit/sampling.hpp"

namespace voxseg {
namespace {

constexpr std::size_t kSampleVoxels = 1 << 16;
constexpr int kMaxIterations = 50;

/// A voxel of the sample.
struct Probe {
  std::size_t voxel;
  /// The variance of its six neighbours. Its own value is left out, so choosing the smoothest does
  /// not narrow a class. Infinite at the edge of the mask, where any voxel may be mixed.
  double roughness = 0;
  /// Of the voxel and those neighbours, for each channel.
  std::vector<float> local_means = {};
};

Probe probe_at(const Patch& patch, Site site, const Survey& survey) {
  constexpr std::array<Site, 3> kAxes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Probe probe{patch.index(site)};
  std::vector<Site> neighbours;
  for (const Site axis : kAxes) {
    const std::int32_t size = axis.x * patch.size.x + axis.y * patch.size.y + axis.z * patch.size.z;
    for (const Site other : {site + axis, site + Site{-axis.x, -axis.y, -axis.z}}) {
      if (patch.label(other) != kOutside) {
        neighbours.push_back(other);
      } else if (size > 2) {
        probe.roughness = INFINITY;
      }
    }
  }
  const auto count = static_cast<double>(neighbours.size());
  for (std::uint32_t channel = 0; channel < survey.channels.size(); ++channel) {
    const ChannelSurvey& own = survey.channels[channel];
    const double centre = clamp_to(own.window, patch.sample(site, channel));
    double sum = 0;
    double squares = 0;
    for (const Site other : neighbours) {
      const double step = clamp_to(own.window, patch.sample(other, channel)) - centre;
      sum += step;
      squares += step * step;
    }
    probe.roughness += (squares - sum * sum / std::max(count, 1.0)) / (own.spread * own.spread);
    probe.local_means.push_back(static_cast<float>(centre + sum / (count + 1)));
  }
  return probe;
}

/// The smoothest first. Equals are shuffled, so that the first of them lie all over the volume.
std::vector<Probe> probes_of(const Image& image, const Survey& survey) {
  const std::size_t wanted = kSampleVoxels / divide_up(image.channels(), 8);
  const std::vector<std::size_t> voxels =
      sample_voxels(image.labels.span(), divide_up(survey.inside_voxels, wanted));
  const Patch patch = stencil_data(image, {}).patch();
  std::vector<Probe> probes(voxels.size());
  for_pieces(voxels.size(), 4096, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i)
      probes[i] = probe_at(patch, site_of(voxels[i], image.grid.extent), survey);
  });
  std::ranges::sort(probes, {}, [](const Probe& probe) {
    return std::pair(probe.roughness, probe.voxel * 0x9E3779B97F4A7C15);
  });
  return probes;
}

double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The sample, as an image of one row.
class Sample {
 public:
  Sample(const Image& image, const Survey& survey, std::span<const Probe> probes, PriorView priors)
      : survey_(survey) {
    for (const Probe& probe : probes) {
      voxels_.push_back(probe.voxel);
      labels_.push_back(image.labels[probe.voxel]);
    }
    for (std::size_t channel = 0; channel < image.channels(); ++channel) {
      image.with_channel(channel, [&](auto samples) {
        for (const Probe& probe : probes) {
          read_.own.push_back(samples[probe.voxel]);
          read_.local.push_back(probe.local_means[channel]);
        }
      });
    }
    corrected_ = read_;
    for (std::size_t start = 0; start < priors.codes.size(); start += image.labels.size()) {
      for (const std::size_t voxel : voxels_) priors_.push_back(priors.codes[start + voxel]);
    }
    prior_unit_ = priors.unit;
  }

  [[nodiscard]] const std::vector<std::size_t>& voxels() const { return voxels_; }

  /// By the local means, which have less noise.
  void label(const Mixture& mixture) {
    std::ranges::fill(labels_, 1);
    load(corrected_.local)->assign(mixture.terms(Weights::left_out));
  }

  /// Puts all but each class's smoothest voxels outside, and of those the ones far from its median.
  void keep_pure(std::size_t classes) {
    constexpr double kPureShare = 0.3;
    // Fewer would not give a covariance.
    const std::size_t least = 20 + 4 * survey_.channels.size();
    std::vector<std::vector<std::size_t>> members(classes);
    for (std::size_t i = 0; i < labels_.size(); ++i) members[labels_[i] - 1].push_back(i);
    for (std::vector<std::size_t>& own : members) {
      const auto share = static_cast<std::size_t>(kPureShare * static_cast<double>(own.size()));
      for (; own.size() > std::max(share, least); own.pop_back()) labels_[own.back()] = kOutside;
      for (std::size_t channel = 0; !own.empty() && channel < survey_.channels.size(); ++channel)
        drop_strays(own, channel);
    }
  }

  /// Minus log2 of the likelihood of the smoother half, per voxel, with all of them labelled and
  /// each class in its own width. Splitting one tissue raises it, and so does joining two.
  double misfit(const Mixture& mixture) {
    label(mixture);
    std::fill(labels_.begin() + (std::ssize(labels_) + 1) / 2, labels_.end(), kOutside);
    Mixture own(mixture.model(), Covariance::diagonal, survey_);
    fit_labels(*load(corrected_.local), own);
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

  void estimate(Mixture& mixture) { fit_labels(*load(corrected_.own), mixture); }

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

  std::unique_ptr<Backend> load(std::span<const float> samples) {
    return cpu_->load(
        {{voxels_.size(), 1, 1}, samples, labels_, survey_.windows(), {}, {priors_, prior_unit_}});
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
  std::unique_ptr<Device> cpu_ = cpu::open_cpu();
  std::vector<std::size_t> voxels_;
  std::vector<Label> labels_;
  Samples read_;
  Samples corrected_;
  std::vector<PriorCode> priors_;
  float prior_unit_ = 0;
};

Model equally_likely(Model model) {
  for (Gaussian& gaussian : model.classes)
    gaussian.weight = 1 / static_cast<double>(model.classes.size());
  return model;
}

/// Leaves the sample labelled, and gives the classes with one covariance unless they are kept.
PureFit iterate(Sample& sample, const Image& image, const Survey& survey, const Model& start,
                const SegmentOptions& options) {
  // In standard deviations of a class, and as a part of the field.
  constexpr double kSettledMean = 0.02;
  constexpr double kSettledField = 1e-3;
  // Classes of their own widths would let one grow into a catch-all while the field is still wrong.
  Mixture mixture(start, options.keep_model ? options.covariance.value() : Covariance::tied,
                  survey);
  PureFit fit{start, std::nullopt, {}};
  if (options.bias) fit.field.emplace(image, sample.voxels());
  while (!fit.outcome.converged && fit.outcome.iterations < kMaxIterations) {
    // A field that is free at once can settle on the first, wrong labels.
    const int degree = std::min(1 + fit.outcome.iterations++ / 2, kBiasDegree);
    const Model before = mixture.model();
    sample.label(mixture);
    sample.keep_pure(before.classes.size());
    const bool is_field_settled =
        !fit.field || (sample.refine(*fit.field, degree) < kSettledField && degree == kBiasDegree);
    if (!options.keep_model) sample.estimate(mixture);
    fit.outcome.converged = is_field_settled && has_settled(before, mixture, kSettledMean);
  }
  fit.model = mixture.model();
  return fit;
}

Model best_start(const Image& image, const Survey& survey, std::span<const Probe> probes,
                 std::span<const Model> starts, const SegmentOptions& options) {
  constexpr std::size_t kTrialVoxels = 1 << 12;
  constexpr double kClearlyBetterBits = 0.15;
  std::vector<Probe> few;
  for (std::size_t i = 0; i < probes.size(); i += divide_up(probes.size(), kTrialVoxels))
    few.push_back(probes[i]);
  const auto trials = map_pieces(starts.size(), 1, [&](Range start) {
    Sample sample(image, survey, few, {});
    const Model model = iterate(sample, image, survey, starts[start.begin], options).model;
    const double misfit = sample.misfit({model, Covariance::tied, survey});
    return std::pair(misfit - (start.begin == 0 ? kClearlyBetterBits : 0), model);
  });
  return std::ranges::min(trials, {}, &std::pair<double, Model>::first).second;
}

}  // namespace

PureFit fit_pure_voxels(const Image& image, const Survey& survey, std::span<const Model> starts,
                        PriorView priors, const SegmentOptions& options) {
  const std::vector<Probe> probes = probes_of(image, survey);
  const Model start =
      starts.size() > 1 ? best_start(image, survey, probes, starts, options) : starts.front();
  Sample sample(image, survey, probes, priors);
  PureFit fit = iterate(sample, image, survey, start, options);
  if (options.keep_model) return fit;
  Mixture shaped(fit.model, options.covariance.value(), survey);
  sample.estimate(shaped);
  fit.model = equally_likely(shaped.model());
  return fit;
}

Model pure_classes_of(const Image& image, const Survey& survey, const Model& model) {
  Sample sample(image, survey, probes_of(image, survey), {});
  sample.keep_pure(model.classes.size());
  Mixture mixture(model, Covariance::tied, survey);
  // Sums are rounded in the units of the present shape, so one pass sharpens the next.
  for (int pass = 0; pass < 2; ++pass) sample.estimate(mixture);
  return mixture.model();
}

}  // namespace voxseg
