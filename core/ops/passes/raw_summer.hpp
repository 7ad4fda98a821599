// The sums of core/ops/passes/raw_sums.hpp on the CPU. A product is cut in two halves, so that a
// block's sum of each, times the weights, is a whole number that a double holds exactly. Vectors
// multiply doubles faster than integers of 64 bits.
#pragma once

#include <span>
#include <utility>

#include "core/ops/passes/block.hpp"
#include "core/ops/passes/raw_sums.hpp"

namespace voxseg::cpu {

/// One thread's scratch space.
class RawSummer {
 public:
  explicit RawSummer(const RawSums& raw)
      : raw_(raw), levels_(RawSums::kConstant + 1), classes_(raw.classes) {
    levels_[RawSums::kConstant].fill(RawSums::kHalf);
  }

  /// The other functions need it so.
  void centre(Block& block) const {
    for (unsigned channel = 0; channel < block.samples.size(); ++channel) {
      Lanes<float>& x = block.samples[channel];
      for (const std::size_t i : block.lanes) x[i] = raw_.centred(channel, x[i]);
    }
  }

  /// `shifted_cost`, with the priors.
  static void costs(const Block& block, const TermTable& shifted, std::uint32_t k,
                    Lanes<float>& sums) {
    constexpr std::array<float, RawSums::kMostChannels> kNoMeans{};
    sums.fill(shifted.normaliser(k));
    for (unsigned row = 0; row < shifted.channels; ++row) {
      const float* factors = shifted.whitening(k) + (shifted.is_full ? triangle(row) : 0);
      const auto add_row = [&, factor = factors[row]](const auto& start_of) {
        const Lanes<float>& x = block.samples[row];
        for (const std::size_t i : block.lanes) {
          const float z = fmaf(x[i], factor, start_of(i));
          sums[i] = fmaf(z, z, sums[i]);
        }
      };
      const float shift = shifted.mean(k)[row];
      if (!shifted.is_full) {
        add_row([&](std::size_t) { return shift; });
        continue;
      }
      Lanes<float> starts;
      starts.fill(shift);
      block.add_columns({0, row}, kNoMeans.data(), factors, starts);
      add_row([&](std::size_t i) { return starts[i]; });
    }
    block.add_priors(k, sums);
  }

  /// Class k has a member among the block's voxels.
  void offer(const Block& block, std::uint32_t k, const Lanes<float>& shares) {
    Class& own = classes_[offered_++];
    own.k = k;
    Lanes<std::uint8_t> flags;
    for (const std::size_t i : block.lanes) {
      own.weights[i] = static_cast<std::int32_t>(weight_term(shares[i]));
      flags[i] = shares[i] >= kLeastShare ? 1 : 0;
    }
    own.runs = 0;
    for (std::size_t first = 0; first < block.lanes.size(); first += kRunLanes) {
      std::uint64_t any = 0;
      std::memcpy(&any, &flags[first], kRunLanes);
      own.runs |= (any != 0 ? 1U : 0) << first / kRunLanes;
    }
  }

  void add_offered(const Block& block, std::int64_t* counters) {
    for (unsigned channel = 0; channel < block.samples.size(); ++channel) {
      for (const std::size_t i : block.lanes)
        levels_[channel][i] = raw_.level(channel, block.samples[channel][i]);
    }
    const auto offered = std::span(classes_).first(std::exchange(offered_, 0));
    for (unsigned first = 0; first < raw_.sums; first += kSumsAtOnce) {
      const unsigned count = std::min(kSumsAtOnce, raw_.sums - first);
      for (unsigned i = 0; i < count; ++i)
        multiply(block.lanes, raw_.factors[first + i], halves_[std::size_t{2} * i],
                 halves_[std::size_t{2} * i + 1]);
      for (const Class& own : offered) {
        const Totals totals = own.weighted_sums(halves_);
        for (unsigned i = 0; i < count; ++i) {
          raw_.add_part(own.k, first + i, totals[i], [&](unsigned counter, std::int64_t amount) {
            counters[counter] += amount;
          });
        }
      }
    }
  }

 private:
  /// The doubles in the widest vector.
  static constexpr std::size_t kRunLanes = 8;
  static_assert(kBlockVoxels / kRunLanes <= 32);
  /// As many as AVX2 has the registers for.
  static constexpr unsigned kSumsAtOnce = 3;
  static constexpr std::size_t kRows = std::size_t{2} * kSumsAtOnce;
  using Rows = std::array<Lanes<double>, kRows>;
  using Totals = std::array<std::uint64_t, kSumsAtOnce>;

  /// kRoundingShift, for doubles below 2^51.
  static constexpr double kShift = 0x1.8p52;

  void multiply(UsedLanes lanes, RawSums::Factors factors, Lanes<double>& lows,
                Lanes<double>& highs) const {
    const Lanes<std::uint32_t>& first = levels_[factors.first];
    const Lanes<std::uint32_t>& second = levels_[factors.second];
    for (const std::size_t i : lanes) {
      const std::uint32_t product = RawSums::product(first[i], second[i]);
      lows[i] = static_cast<std::int32_t>(product & 0xFFFF);
      highs[i] = static_cast<std::int32_t>(product >> 16);
    }
  }

  struct Class {
    [[nodiscard]] Totals weighted_sums(const Rows& rows) const {
      // The compiler may not reorder a sum of doubles, so each has a part for every lane of a run.
      // Their loops become vectors only if they are not unrolled first.
      std::array<std::array<double, kRunLanes>, kRows> parts;
      for (auto& own : parts) own.fill(kShift);
      for (std::uint32_t rest = runs; rest != 0; rest &= rest - 1) {
        const std::size_t first = kRunLanes * std::countr_zero(rest);
#pragma GCC unroll 2
        for (std::size_t i = 0; i < kRunLanes; ++i) {
          for (std::size_t row = 0; row < kRows; ++row)
            parts[row][i] = std::fma(weights[first + i], rows[row][first + i], parts[row][i]);
        }
      }
      Totals totals{};
#pragma GCC unroll 2
      for (std::size_t i = 0; i < kRunLanes; ++i) {
        const auto whole = [&](std::size_t row) {
          return bits_of(parts[row][i]) - bits_of(kShift);
        };
        for (std::size_t sum = 0; sum < kSumsAtOnce; ++sum)
          totals[sum] += whole(2 * sum) + (whole(2 * sum + 1) << 16);
      }
      return totals;
    }

    Lanes<double> weights;
    /// A bit for each run of lanes that has a member.
    std::uint32_t runs;
    std::uint32_t k;
  };

  RawSums raw_;
  std::vector<Lanes<std::uint32_t>> levels_;
  std::vector<Class> classes_;
  Rows halves_{};
  std::size_t offered_ = 0;
};

}  // namespace voxseg::cpu
