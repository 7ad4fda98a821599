#include "core/ops/passes/raw_moments.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/base/triangle.hpp"

namespace voxseg {
namespace {

/// With fewer, the rounded terms cost less, and most of a tensor core's 16 rows would be idle.
constexpr unsigned kLeastRawClasses = 16;
constexpr unsigned kLeastRawChannels = 5;

/// The most deviations that the levels may span. Rounding their product then moves a term of a
/// second moment by at most 2^21 / 2^33, as `second_term` does.
constexpr float kMostSpanned = 1448;
constexpr double kSteps = 1 << RawSums::kLevelBits;

/// Returns whether a float can hold the scale.
bool set_levels(RawSums& raw, unsigned channel, Window window) {
  // The centre moves to a whole step, so that whole numbers have exact levels.
  constexpr double kRoomToMove = 1.001;
  int exponent = 0;
  std::frexp(kRoomToMove * (double{window.high} - window.low), &exponent);
  const double step = std::ldexp(1 / kSteps, exponent);
  const double middle = (double{window.high} + window.low) / 2;
  const auto centre = static_cast<float>(std::rint(middle / step) * step);
  raw.centres[channel] = centre;
  raw.steps_per_unit[channel] = static_cast<float>(1 / step);
  const double reach = std::max(window.high - double{centre}, double{centre} - window.low);
  return std::isnormal(raw.steps_per_unit[channel]) && reach / step < kSteps / 2 - 1;
}

bool are_levels_fine(const RawSums& raw, const TermTable& terms) {
  for (std::uint32_t k = 0; k < terms.classes; ++k) {
    const float* factor = terms.whitening(k);
    for (unsigned i = 0; i < terms.channels; ++i) {
      float per_step = 0;
      for (unsigned j = terms.is_full ? 0 : i; j <= i; ++j)
        per_step += std::abs(*factor++) / raw.steps_per_unit[j];
      if (!(per_step * kSteps <= kMostSpanned)) return false;
    }
  }
  return true;
}

/// One class's sums, in voxels and in the samples' units about its mean. Within kMostSpanned, the
/// doubles' own rounding is far below the products'.
struct Centred {
  Centred(const RawSums& raw, const TermTable& terms, std::span<const std::int64_t> counts,
          std::uint32_t k)
      : first(terms.channels), second(raw.sums - 1 - terms.channels) {
    const auto total = [&](unsigned sum) {
      // However the counters were filled, the carry leaves the same two.
      constexpr std::int64_t kCarry = std::int64_t{1} << RawSums::kLowBits;
      const std::int64_t low = counts[raw.low_counter(k, sum)];
      const std::int64_t high = counts[raw.low_counter(k, sum) + raw.classes] + low / kCarry;
      return (static_cast<double>(high) * kCarry + static_cast<double>(low % kCarry)) * 0x1p-32 /
             kWeightUnit;
    };
    voxels = 4 * total(0);
    // A sample less the mean is its level times the span, plus the offset.
    std::array<double, RawSums::kMostChannels> spans{};
    std::array<double, RawSums::kMostChannels> offsets{};
    std::array<double, RawSums::kMostChannels> levels{};
    for (unsigned i = 0; i < terms.channels; ++i) {
      spans[i] = kSteps / raw.steps_per_unit[i];
      offsets[i] = raw.centres[i] - double{terms.mean(k)[i]} - spans[i] / 2;
      levels[i] = 2 * total(1 + i);
      first[i] = spans[i] * levels[i] + offsets[i] * voxels;
    }
    for (unsigned n = 0; n < second.size(); ++n) {
      const unsigned sum = 1 + terms.channels + n;
      const auto [i, j] = raw.factors[sum];
      second[n] =
          spans[i] * (spans[j] * total(sum) + offsets[j] * levels[i]) + offsets[i] * first[j];
    }
  }

  /// Turns the differences from the mean into deviations.
  void whiten(const float* whitening, bool is_full) {
    const std::size_t channels = first.size();
    if (is_full) {
      const Triangle factors(channels, true, whitening);
      first = product(factors, first);
      second = sandwich(factors, Triangle(channels, true, second.data())).values(true);
    }
    for (std::size_t i = 0; !is_full && i < channels; ++i) {
      first[i] *= whitening[i];
      second[i] *= double{whitening[i]} * whitening[i];
    }
  }

  double voxels = 0;
  std::vector<double> first;
  std::vector<double> second;
};

}  // namespace

std::optional<RawSums> raw_sums_for(PassKind pass, const TermTable& terms, const Window* windows) {
  if (pass != PassKind::mixture_moments || terms.classes < kLeastRawClasses ||
      terms.channels < kLeastRawChannels || terms.channels > RawSums::kMostChannels)
    return std::nullopt;
  RawSums raw{terms.classes, terms.stride(), {}, {}, {{RawSums::kConstant, RawSums::kConstant}}};
  RawSums::Factors* second = &raw.factors[1 + terms.channels];
  for (std::uint8_t i = 0; i < static_cast<std::uint8_t>(terms.channels); ++i) {
    if (!set_levels(raw, i, windows[i])) return std::nullopt;
    raw.factors[1 + i] = {i, RawSums::kConstant};
    for (std::uint8_t j = terms.is_full ? 0 : i; j <= i; ++j) *second++ = {i, j};
  }
  return are_levels_fine(raw, terms) ? std::optional(raw) : std::nullopt;
}

std::vector<float> shifted_terms(const RawSums& raw, const TermTable& terms) {
  std::vector<float> values(terms.values, terms.metric() + terms.channels);
  Point<RawSums::kMostChannels> centre;
  std::ranges::copy(raw.centres, std::begin(centre.at));
  for (std::uint32_t k = 0; k < terms.classes; ++k) {
    for (unsigned i = 0; i < terms.channels; ++i)
      values[std::size_t{k} * terms.stride() + i] = deviation(terms, k, centre, i);
  }
  return values;
}

std::vector<std::int64_t> central_sums(const RawSums& raw, const TermTable& terms,
                                       std::span<const std::int64_t> counts) {
  std::vector<std::int64_t> sums(std::size_t{raw.classes} * raw.sums);
  // Only full classes repay the threads.
  for_pieces(raw.classes, terms.is_full ? 4 : raw.classes, [&](Range piece) {
    std::int64_t* sum = &sums[piece.begin * raw.sums];
    const auto put = [&](double value, double unit) {
      // That would take 2^30 voxels, each a thousand deviations from every class.
      constexpr double kMost = 0x1p62;
      *sum++ = std::llrint(std::clamp(value * unit, -kMost, kMost));
    };
    for (auto k = static_cast<std::uint32_t>(piece.begin); k < piece.end; ++k) {
      Centred own(raw, terms, counts, k);
      own.whiten(terms.whitening(k), terms.is_full);
      put(own.voxels, kWeightUnit);
      for (const double first : own.first) put(first, kFirstMomentUnit);
      for (const double second : own.second) put(second, kSecondMomentUnit);
    }
  });
  return sums;
}

}  // namespace voxseg
