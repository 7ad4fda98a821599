#include "core/fit/start.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/fit/fit.hpp"
#include "core/ops/histogram/histogram.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

constexpr std::uint32_t kRestarts = 4;
constexpr int kSubsetIterations = 20;

Model start_from_partition(const Survey& survey, std::size_t classes) {
  const Calibration calibration = survey.calibrations.front();
  Model model;
  for (const Run& run : classes == survey.partition.size()
                            ? survey.partition
                            : optimal_partition(survey.values, classes)) {
    const double sd =
        calibration.scale * std::max(run.sd, survey.channels.front().least_sd_at(run.mean));
    model.classes.push_back({static_cast<int>(model.classes.size() + 1),
                             run.weight,
                             {calibration.value(run.mean)},
                             {sd * sd}});
  }
  return model;
}

/// Greedy k-means++: each seed is the best of a few that are drawn in proportion to their squared
/// distance from the seeds so far.
class Seeder {
 public:
  Seeder(const Survey& survey, std::uint64_t seed, std::uint32_t restart)
      : samples_(survey.subset),
        count_(survey.subset.size() / survey.channels.size()),
        survey_(survey),
        seed_(seed),
        restart_(restart) {}

  std::vector<std::vector<double>> seeds(std::size_t classes) {
    std::vector<std::vector<double>> chosen{point(draw(std::vector<double>(count_, 1)))};
    std::vector<double> nearest = distances(chosen.back(), std::vector<double>(count_, INFINITY));
    while (chosen.size() < classes) {
      std::vector<double> best;
      double least = INFINITY;
      chosen.emplace_back();
      for (std::size_t trial = 0; trial < 1 + std::bit_width(classes); ++trial) {
        const std::vector<double> candidate = point(draw(nearest));
        std::vector<double> then = distances(candidate, nearest);
        const double potential = std::accumulate(then.begin(), then.end(), 0.0);
        if (potential >= least) continue;
        least = potential;
        best = std::move(then);
        chosen.back() = candidate;
      }
      nearest = std::move(best);
    }
    return chosen;
  }

 private:
  std::size_t draw(const std::vector<double>& weights) {
    // No sweep has this number, so seeding shares nothing with the sampler.
    constexpr std::uint32_t kStream = 0xFFFFFFFE;
    std::vector<double> running(count_);
    std::partial_sum(weights.begin(), weights.end(), running.begin());
    const double target =
        philox({draws_++, restart_, 0, kStream}, seed_).a * 0x1p-32 * running.back();
    return static_cast<std::size_t>(std::upper_bound(running.begin(), running.end() - 1, target) -
                                    running.begin());
  }

  [[nodiscard]] std::vector<double> point(std::size_t index) const {
    std::vector<double> values;
    for (std::size_t at = index; at < samples_.size(); at += count_) values.push_back(samples_[at]);
    return values;
  }

  /// To the nearest seed, if `centre` became one.
  [[nodiscard]] std::vector<double> distances(const std::vector<double>& centre,
                                              const std::vector<double>& before) const {
    std::vector<double> sums(count_);
    for (std::size_t channel = 0; channel < centre.size(); ++channel) {
      const double factor = 1 / survey_.channels[channel].spread;
      const double middle = centre[channel];
      for (std::size_t i = 0; i < count_; ++i) {
        const double z = (samples_[channel * count_ + i] - middle) * factor;
        sums[i] += z * z;
      }
    }
    for (std::size_t i = 0; i < count_; ++i) sums[i] = std::min(sums[i], before[i]);
    return sums;
  }

  std::span<const float> samples_;
  std::size_t count_;
  const Survey& survey_;
  std::uint64_t seed_;
  std::uint32_t restart_;
  std::uint32_t draws_ = 0;
};

/// What k-means minimises, per voxel.
double inertia_of(const Model& model, const Survey& survey) {
  double inertia = 0;
  for (const Gaussian& gaussian : model.classes) {
    for (std::size_t i = 0; i < model.channels(); ++i) {
      const double spread = survey.channels[i].spread * survey.calibrations[i].scale;
      inertia += gaussian.weight * gaussian.covariance[i] / (spread * spread);
    }
  }
  return inertia;
}

}  // namespace

Model start_from_survey(const Survey& survey, std::size_t classes, std::uint64_t seed) {
  if (survey.channels.size() == 1) return start_from_partition(survey, classes);
  std::vector<Label> inside(survey.subset.size() / survey.channels.size(), 1);
  const auto tries = map_pieces(kRestarts, 1, [&](Range restart) {
    Seeder seeder(survey, seed, static_cast<std::uint32_t>(restart.begin));
    Mixture mixture(model_around(seeder.seeds(classes), survey), Covariance::diagonal, survey);
    Queue host;
    VoxelPasses subset(in_one_row(host, survey.subset, inside), survey.windows());
    fit_kmeans(subset, mixture, kSubsetIterations);
    return mixture.model();
  });
  const Model* best = &tries.front();
  for (const Model& model : tries) {
    // Between equally good ones, rounding must not decide: it changes with the channels' scales.
    if (inertia_of(model, survey) < 0.999 * inertia_of(*best, survey)) best = &model;
  }
  return *best;
}

std::vector<Model> starts_from_quantiles(const Scan& scan, const Survey& survey,
                                         std::span<const std::vector<double>> lists) {
  if (lists.empty()) return {};
  const std::vector<float> samples = samples_at(scan, sample_voxels(scan, 1 << 13));
  std::vector<std::size_t> order(samples.size() / scan.channels());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(samples[i], i); });
  const auto mean_at = [&, last = static_cast<double>(order.size() - 1)](double quantile) {
    const std::span near(&order[static_cast<std::size_t>((quantile - kQuantileReach) * last)],
                         static_cast<std::size_t>(2 * kQuantileReach * last) + 1);
    std::vector<double> mean(scan.channels());
    for (std::size_t i = 0; i < mean.size(); ++i) {
      for (const std::size_t voxel : near)
        mean[i] += clamp_to(survey.channels[i].window, samples[i * order.size() + voxel]);
      mean[i] /= static_cast<double>(near.size());
    }
    return mean;
  };
  std::vector<Model> starts;
  for (const std::vector<double>& quantiles : lists) {
    std::vector<std::vector<double>> means(quantiles.size());
    std::ranges::transform(quantiles, means.begin(), mean_at);
    starts.push_back(model_around(means, survey));
  }
  return starts;
}

Mixture alike_classes(std::size_t classes, const Survey& survey) {
  std::vector<double> centre(survey.channels.size());
  std::ranges::transform(survey.channels, centre.begin(), &ChannelSurvey::mean);
  return {model_around(std::vector(classes, centre), survey),
          centre.size() > 1 ? Covariance::full : Covariance::diagonal, survey};
}

Model start_from_labels(const Scan& scan, const Survey& survey,
                        std::span<const std::uint16_t> given) {
  const Volume<std::uint16_t> volume = scan.queue->upload(scan.grid.extent, given);
  const std::vector<std::int64_t> counts = count_codes(scan, volume);
  std::vector<std::uint16_t> index_of{kOutside};
  std::vector<int> labels;
  for (std::size_t label = 1; label < kAllCodes; ++label) {
    if (counts[label] == 0) continue;
    labels.push_back(static_cast<int>(label));
    index_of.resize(label);
    index_of.push_back(static_cast<std::uint16_t>(labels.size()));
  }
  if (labels.size() < 2 || labels.size() > kMaxClasses) {
    throw input_error(
        fmt::format("it has {} labels other than 0 among the voxels to segment", labels.size()),
        "Give labels of 2 to 255 classes");
  }
  Scan known = scan;
  known.labels = scan.make<Label>();
  relabel(scan, volume, index_of, known.labels);
  VoxelPasses voxels(known, survey.windows());
  Mixture mixture = alike_classes(labels.size(), survey);
  // Sums are rounded in the units of the class's present shape, so each pass sharpens the next.
  for (int pass = 0; pass < 4; ++pass) fit_labels(voxels, mixture);
  Model model = mixture.model();
  for (std::size_t k = 0; k < labels.size(); ++k) model.classes[k].label = labels[k];
  return model;
}

}  // namespace voxseg
