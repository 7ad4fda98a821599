#include "core/algo/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/error.hpp"
#include "core/math/philox.hpp"
#include "core/parallel.hpp"

namespace voxseg {
namespace {

using Values = std::vector<ValueCount>;

constexpr std::size_t kCodes = std::size_t{1} << 16;
constexpr std::size_t kSubsetSize = std::size_t{1} << 16;
/// Larger floats are always outliers, so that no difference of two samples can overflow.
constexpr float kLargestFitted = 1e30F;

std::uint64_t count_inside(std::span<const Label> labels) {
  const auto counts = map_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    std::uint32_t count = 0;
    for (const Label label : labels.subspan(piece.begin, piece.size())) count += label != kOutside;
    return count;
  });
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

Values count_codes(std::span<const std::uint16_t> codes, std::span<const Label> labels) {
  const std::size_t piece_size = std::max(coarse_piece_size(codes.size(), 32), 16 * kCodes);
  const auto parts = map_pieces(codes.size(), piece_size, [&](Range piece) {
    std::vector<std::uint32_t> counts(kCodes);
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      if (labels[i] != kOutside) ++counts[codes[i]];
    }
    return counts;
  });
  Values values;
  for (std::size_t code = 0; code < kCodes; ++code) {
    std::uint64_t count = 0;
    for (const auto& part : parts) count += part[code];
    if (count > 0) values.push_back({static_cast<float>(code), count});
  }
  return values;
}

/// Looks at one voxel in each run of `stride`, at a random place so that it cannot keep step with
/// the rows.
Values count_floats(std::span<const float> samples, std::span<const Label> labels,
                    std::size_t stride) {
  std::map<float, std::uint64_t> counts;
  for (std::size_t start = 0; start < samples.size(); start += stride) {
    const std::size_t i = start + (stride == 1 ? 0 : philox({}, start).a % stride);
    if (i < samples.size() && labels[i] != kOutside && std::abs(samples[i]) <= kLargestFitted) {
      ++counts[samples[i]];
    }
  }
  Values values;
  for (const auto& [value, count] : counts) values.push_back({value, count});
  return values;
}

double total_count(const Values& values) {
  double total = 0;
  for (const ValueCount& entry : values) total += static_cast<double>(entry.count);
  return total;
}

/// The first value after `skipped` voxels.
template <class Iterator>
double value_after(Iterator entry, double skipped) {
  for (; static_cast<double>(entry->count) <= skipped; ++entry) {
    skipped -= static_cast<double>(entry->count);
  }
  return entry->value;
}

/// The range of the values without `tail` voxels at either end, widened by half of it each way.
Window fences(const Values& values, double tail) {
  const double low = value_after(values.begin(), tail);
  const double high = value_after(values.rbegin(), tail);
  const double margin = (high - low) / 2;
  return {static_cast<float>(low - margin), static_cast<float>(high + margin)};
}

Values within(const Values& values, Window window) {
  Values kept;
  std::copy_if(values.begin(), values.end(), std::back_inserter(kept),
               [&](ValueCount entry) { return clamp_to(window, entry.value) == entry.value; });
  return kept;
}

/// "A few" of n voxels is at most sqrt(n), and at most 1 %: a structure that grows with the volume
/// soon outgrows that. The tail shrinks where the classes need its values.
Window choose_window(const Values& values, std::uint64_t inside_voxels, std::size_t classes) {
  const double share = std::min(0.01, 1 / std::sqrt(static_cast<double>(inside_voxels)));
  double tail = share * total_count(values);
  while (within(values, fences(values, tail)).size() < classes) tail /= 2;
  return fences(values, tail);
}

double standard_deviation(const Values& values) {
  const double total = total_count(values);
  double sum = 0;
  for (const auto [value, count] : values) sum += value * static_cast<double>(count);
  double squares = 0;
  for (const auto [value, count] : values) {
    squares += (value - sum / total) * (value - sum / total) * static_cast<double>(count);
  }
  return std::sqrt(squares / total);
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

}  // namespace

Survey survey_image(const Image& image, int classes) {
  const auto wanted = static_cast<std::size_t>(classes);
  const std::span<const Label> labels = image.labels.span();
  Survey survey;
  survey.inside_voxels = count_inside(labels);
  if (survey.inside_voxels == 0) {
    throw input_error("no voxel is left to segment: all are masked out, NaN, infinite or padding",
                      "Check that this is the right volume, and the right mask if there is one");
  }

  Values values;
  if (const auto* codes = std::get_if<Buffer<std::uint16_t>>(&image.samples)) {
    values = count_codes(codes->span(), labels);
    survey.is_histogram = true;
  } else {
    const auto floats = std::get<Buffer<float>>(image.samples).span();
    values = count_floats(floats, labels, divide_up(survey.inside_voxels, kSubsetSize));
    if (values.size() < wanted) values = count_floats(floats, labels, 1);
  }
  require_distinct(values.size(), wanted);

  survey.window = choose_window(values, survey.inside_voxels, wanted);
  survey.values = within(values, survey.window);
  // An eighth of a grey level, or a few steps of a float: neighbouring levels stay far apart.
  const double magnitude = std::max(std::abs(survey.window.low), std::abs(survey.window.high));
  survey.least_sd = survey.is_histogram ? 0.125 : std::max(magnitude * 0x1p-23, 1e-36);
  survey.spread = std::max(standard_deviation(survey.values), survey.least_sd);
  return survey;
}

}  // namespace voxseg
