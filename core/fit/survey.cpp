#include "core/fit/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/fit/sampling.hpp"
#include "core/fit/window.hpp"

namespace voxseg {
namespace {

constexpr std::size_t kSubsetSize = std::size_t{1} << 16;
constexpr std::size_t kNoiseVoxels = 1 << 12;

Values count_codes(std::span<const std::uint16_t> codes, std::span<const Label> labels) {
  const std::size_t piece_size = std::max(coarse_piece_size(codes.size(), 32), 32 * kAllCodes);
  const auto parts = map_pieces(codes.size(), piece_size, [&](Range piece) {
    // In a run of one code each count would wait for the last, so voxels take turns at several.
    std::vector<std::array<std::uint32_t, 4>> counts(kAllCodes);
    for (std::size_t i = piece.begin; i < piece.end; ++i)
      counts[codes[i]][i % 4] += labels[i] != kOutside ? 1 : 0;
    std::vector<std::uint32_t> sums(kAllCodes);
    std::ranges::transform(counts, sums.begin(),
                           [](const auto& four) { return four[0] + four[1] + four[2] + four[3]; });
    return sums;
  });
  Values values;
  for (std::size_t code = 0; code < kAllCodes; ++code) {
    std::uint64_t count = 0;
    for (const auto& part : parts) count += part[code];
    if (count > 0) values.push_back({static_cast<float>(code), count});
  }
  return values;
}

Values count_floats(std::span<const float> samples, std::span<const Label> labels,
                    std::size_t stride) {
  std::vector<float> seen;
  for (const std::size_t i : sample_voxels(labels, stride)) {
    if (std::abs(samples[i]) <= kAllSamples.high) seen.push_back(samples[i]);
  }
  Values values;
  std::sort(seen.begin(), seen.end());
  for (const float value : seen) {
    if (values.empty() || values.back().value != value) values.push_back({value, 0});
    ++values.back().count;
  }
  return values;
}

void require_distinct(std::size_t distinct, std::size_t classes) {
  if (distinct >= classes) return;
  if (distinct < 2) {
    throw input_error("the voxels to segment all have the same value",
                      "Check that this is the right volume, and the right mask if there is one");
  }
  throw input_error(
      fmt::format("the voxels to segment have only {} distinct values, too few for {} classes",
                  distinct, classes),
      fmt::format("Use -k {}{}", distinct, distinct > 2 ? " or fewer" : ""));
}

Values count_values(const Image& image, std::size_t channel, std::uint64_t inside_voxels,
                    std::size_t wanted) {
  const std::span<const Label> labels = image.labels.span();
  return image.with_channel(channel, [&]<class Sample>(std::span<const Sample> samples) {
    if constexpr (std::is_same_v<Sample, float>) {
      const Values some = count_floats(samples, labels, divide_up(inside_voxels, kSubsetSize));
      return some.size() < wanted ? count_floats(samples, labels, 1) : some;
    } else {
      return count_codes(samples, labels);
    }
  });
}

/// Drops the outliers from `values`, but keeps `wanted` distinct ones if there are so many.
ChannelSurvey survey_channel(Values& values, std::uint64_t inside_voxels, std::size_t wanted,
                             Outliers outliers, const std::optional<Noise>& noise) {
  if (values.empty())
    throw input_error("a channel's values are all too large to be fitted", "Scale them down");
  ChannelSurvey survey{
      .window = outliers == Outliers::kept
                    ? kAllSamples
                    : choose_window(values, inside_voxels, std::min(wanted, values.size()), noise),
      .noise = noise};
  values = within(values, survey.window);
  const Run all = describe(values);
  survey.mean = all.mean;
  survey.spread = all.sd;
  return survey;
}

/// Floats have no grey level, so the floor follows the classes: a constant background must still
/// take in the ripples that resampling leaves on it.
double least_sd_among(const std::vector<Run>& partition) {
  std::vector<double> sds;
  double least_gap = INFINITY;
  for (std::size_t k = 0; k < partition.size(); ++k) {
    sds.push_back(partition[k].sd);
    if (k > 0) least_gap = std::min(least_gap, partition[k].mean - partition[k - 1].mean);
  }
  std::ranges::sort(sds);
  return std::max(std::min(sds[sds.size() / 2], least_gap) / 32, least_gap * 0x1p-20);
}

/// For one of several channels. Whitening one that repeats another must not magnify rounding, and a
/// constant one says nothing. A fill value is one value among many, so it does not widen the range.
double least_sd_among(const Values& values, double sd) {
  const std::size_t tail = values.size() / 100;
  const double range =
      static_cast<double>(values[values.size() - 1 - tail].value) - values[tail].value;
  return values.size() > 1 ? 1e-3 * std::min(sd, range) : 1;
}

void set_least_sd(ChannelSurvey& survey, const Calibration& calibration, double least_sd) {
  // An eighth of a grey level leaves neighbouring levels far apart.
  survey.least_sd = std::max(least_sd, calibration.is_whole ? 0.125 : 1e-30);
  survey.spread = std::max(survey.spread, survey.least_sd);
  const auto can_square = [&](double sd) {
    return std::isnormal(sd * calibration.scale * (sd * calibration.scale));
  };
  if (!can_square(survey.least_sd) || !can_square(1e6 * survey.spread)) {
    throw input_error("its values are so large or so small that their squares cannot be held",
                      "Scale them");
  }
}

std::vector<std::size_t> choose_subset(const Image& image, const Survey& survey,
                                       std::size_t wanted) {
  constexpr std::size_t kSize = 1 << 14;
  std::vector<std::size_t> subset =
      sample_voxels(image.labels.span(), divide_up(survey.inside_voxels, kSize));
  std::set<std::vector<float>> distinct;
  const auto is_new = [&](std::size_t voxel) {
    std::vector<float> point;
    for (std::size_t channel = 0; channel < image.channels(); ++channel) {
      const float sample =
          image.with_channel(channel, [&](auto all) -> float { return all[voxel]; });
      point.push_back(clamp_to(survey.channels[channel].window, sample));
    }
    return distinct.insert(point).second;
  };
  const std::size_t voxels = image.labels.size();
  for (std::size_t i = 0; i < subset.size() && distinct.size() < wanted; ++i) is_new(subset[i]);
  for (std::size_t voxel = 0; voxel < voxels && distinct.size() < wanted; ++voxel) {
    if (image.labels[voxel] != kOutside && is_new(voxel)) subset.push_back(voxel);
  }
  require_distinct(distinct.size(), wanted);
  return subset;
}

}  // namespace

std::vector<Window> Survey::windows() const {
  std::vector<Window> all(channels.size());
  std::ranges::transform(channels, all.begin(), &ChannelSurvey::window);
  return all;
}

std::uint64_t count_inside(const Image& image) {
  const std::span<const Label> labels = image.labels.span();
  const auto counts = map_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    std::uint32_t count = 0;
    for (const Label label : labels.subspan(piece.begin, piece.size())) count += label != kOutside;
    return count;
  });
  const std::uint64_t inside = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  if (inside == 0) {
    throw input_error("no voxel is left to segment: all are masked out, NaN, infinite or padding",
                      "Check that this is the right volume, and the right mask if there is one");
  }
  return inside;
}

Survey survey_image(const Image& image, int classes, Outliers outliers) {
  const auto wanted = static_cast<std::size_t>(classes);
  Survey survey;
  survey.inside_voxels = count_inside(image);
  survey.calibrations = image.calibrations;
  const std::vector<std::size_t> probes =
      sample_voxels(image.labels.span(), divide_up(survey.inside_voxels, kNoiseVoxels));
  if (image.channels() == 1) {
    survey.values = count_values(image, 0, survey.inside_voxels, wanted);
    survey.is_histogram = std::holds_alternative<Buffer<std::uint16_t>>(image.samples);
    require_distinct(survey.values.size(), wanted);
    survey.channels = {survey_channel(survey.values, survey.inside_voxels, wanted, outliers,
                                      measure_noise(image, 0, probes))};
    survey.partition = optimal_partition(survey.values, wanted);
    const Calibration& calibration = image.calibrations.front();
    set_least_sd(survey.channels.front(), calibration,
                 calibration.is_whole ? 0 : least_sd_among(survey.partition));
    return survey;
  }
  survey.channels = map_pieces(image.channels(), 1, [&](Range channel) {
    Values values = count_values(image, channel.begin, survey.inside_voxels, 2);
    ChannelSurvey own = survey_channel(values, survey.inside_voxels, wanted, outliers,
                                       measure_noise(image, channel.begin, probes));
    set_least_sd(own, image.calibrations[channel.begin], least_sd_among(values, own.spread));
    return own;
  });
  survey.subset = choose_subset(image, survey, wanted);
  return survey;
}

Voxels voxels_of(Image& image, std::vector<Window> windows) {
  const auto view = [](const auto& samples) { return SampleView(samples.span()); };
  return {image.grid.extent, std::visit(view, image.samples), image.labels.span(),
          std::move(windows)};
}

}  // namespace voxseg
