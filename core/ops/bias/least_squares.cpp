#include "core/ops/bias/least_squares.hpp"

#include <algorithm>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"
#include "core/base/statistics.hpp"

namespace voxseg {
namespace {

/// The sums are taken lane by lane and piece by piece, so these sizes are part of their bits.
constexpr std::size_t kMomentLanes = 16;
constexpr std::size_t kBiasPieceVoxels = 1 << 10;

constexpr int kMomentDegree = 2 * kBiasDegree;

/// The sums of weight times x^i y^j z^k, for i + j + k up to a degree.
template <int kDegree>
struct PositionMoments {
  static constexpr std::size_t kCount = (kDegree + 1) * (kDegree + 2) * (kDegree + 3) / 6;
  static constexpr auto kIndices = [] {
    std::array<std::array<std::array<std::size_t, kDegree + 1>, kDegree + 1>, kDegree + 1> all{};
    std::size_t next = 0;
    for (int i = 0; i <= kDegree; ++i) {
      for (int j = 0; i + j <= kDegree; ++j) {
        for (int k = 0; i + j + k <= kDegree; ++k) all[i][j][k] = next++;
      }
    }
    return all;
  }();

  std::array<double, kCount> sums{};

  [[nodiscard]] double operator[](const std::array<int, 3>& exponents) const {
    return sums[kIndices[exponents[0]][exponents[1]][exponents[2]]];
  }
  void operator+=(const PositionMoments& more) {
    for (std::size_t i = 0; i < kCount; ++i) sums[i] += more.sums[i];
  }

  /// Adds the listed positions, each with `weight_of(its index)`.
  template <class Weight>
  void add(std::span<const Float3> positions, std::span<const std::uint32_t> listed,
           const Weight& weight_of) {
    using Floats [[gnu::vector_size(sizeof(float) * kMomentLanes)]] = float;
    std::array<Floats, kCount> lanes{};
    for (std::size_t first = 0; first < listed.size(); first += kMomentLanes) {
      Floats x{};
      Floats y{};
      Floats z{};
      Floats in_x{};
      for (std::size_t lane = 0; lane < std::min(kMomentLanes, listed.size() - first); ++lane) {
        const std::uint32_t index = listed[first + lane];
        x[lane] = positions[index].x;
        y[lane] = positions[index].y;
        z[lane] = positions[index].z;
        in_x[lane] = weight_of(index);
      }
      // With these at hand, no product waits for the one before.
      std::array<Floats, kDegree + 1> in_z{Floats{} + 1};
      for (int k = 1; k <= kDegree; ++k) in_z[k] = in_z[k - 1] * z;
      VOXSEG_UNROLL
      for (int i = 0; i <= kDegree; ++i, in_x *= x) {
        Floats in_y = in_x;
        VOXSEG_UNROLL
        for (int j = 0; i + j <= kDegree; ++j, in_y *= y) {
          for (int k = 0; i + j + k <= kDegree; ++k) lanes[kIndices[i][j][k]] += in_y * in_z[k];
        }
      }
    }
    for (std::size_t i = 0; i < kCount; ++i) {
      for (std::size_t lane = 0; lane < kMomentLanes; ++lane) sums[i] += lanes[i][lane];
    }
  }
};

/// The voxels of one class, without its outliers.
std::vector<std::uint32_t> members_of(Label label, std::span<const Label> labels,
                                      std::span<const float> samples,
                                      std::optional<float> most_mads) {
  std::vector<std::uint32_t> members(labels.size());
  const auto keep = [&](const auto& voxel_at, const auto& test) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < members.size(); ++i)
      count += test(members[count] = voxel_at(i)) ? 1 : 0;
    members.resize(count);
  };
  keep([](std::size_t i) { return static_cast<std::uint32_t>(i); },
       [&](std::uint32_t voxel) { return labels[voxel] == label; });
  if (!most_mads || members.empty()) return members;
  std::vector<float> values(members.size());
  std::ranges::transform(members, values.begin(), [&](std::uint32_t i) { return samples[i]; });
  const RobustStatistics statistics(std::move(values));
  keep([&](std::size_t i) { return members[i]; },
       [&, limit = *most_mads * statistics.mad](std::uint32_t voxel) {
         return !(statistics.deviation_of(samples[voxel]) > limit);
       });
  return members;
}

struct ClassMoments {
  /// That of each voxel. It is 0 for a class that says nothing.
  double weight = 0;
  PositionMoments<kMomentDegree> plain = {};
  /// Weighted by the residuals.
  PositionMoments<kBiasDegree> of_residuals = {};
};

ClassMoments class_moments(std::span<const std::uint32_t> members,
                           std::span<const Float3> positions, std::span<const float> samples,
                           double zero, double least_variation) {
  double sum = 0;
  double squares = 0;
  for (const std::uint32_t i : members) {
    sum += samples[i] - zero;
    squares += (samples[i] - zero) * (samples[i] - zero);
  }
  const double count = std::max(static_cast<double>(members.size()), 1.0);
  const double mean = sum / count;
  const double variance = squares / count - mean * mean * (1 - least_variation * least_variation);
  if (!(variance > 0)) return {};
  const auto residual = [&, scale = mean / variance](std::uint32_t i) {
    return static_cast<float>((samples[i] - zero - mean) * scale);
  };
  const auto pieces = map_pieces(members.size(), kBiasPieceVoxels, [&](Range piece) {
    const std::span listed = members.subspan(piece.begin, piece.size());
    ClassMoments some;
    cpu::run_with_fastest([&] {
      some.plain.add(positions, listed, [](std::uint32_t /*i*/) { return 1.0F; });
      some.of_residuals.add(positions, listed, residual);
    });
    return some;
  });
  ClassMoments all{mean * mean / variance};
  for (const ClassMoments& some : pieces) {
    all.plain += some.plain;
    all.of_residuals += some.of_residuals;
  }
  return all;
}

/// Adds a class's terms, with its monomials centred.
void add_class(const ClassMoments& moments, BiasEquations& equations) {
  if (moments.weight == 0) return;
  const double voxels = moments.plain[{}];
  equations.weight += moments.weight * voxels;
  for (std::size_t i = 0; i < kBiasTerms; ++i) {
    const std::array<int, 3>& a = kBiasExponents[i];
    const double mean = moments.plain[a] / voxels;
    equations.right_hand_side[i] += moments.of_residuals[a] - mean * moments.of_residuals[{}];
    for (std::size_t j = 0; j <= i; ++j) {
      const std::array<int, 3>& b = kBiasExponents[j];
      const double product = moments.plain[{a[0] + b[0], a[1] + b[1], a[2] + b[2]}];
      equations.matrix(i, j) += moments.weight * (product - mean * moments.plain[b]);
    }
  }
}

}  // namespace

BiasBasis bias_basis_at(const BiasFrame& frame, Site site) {
  std::array<std::array<float, 3>, kBiasDegree + 1> powers{{{1, 1, 1}}};
  for (std::size_t n = 1; n < powers.size(); ++n) {
    const auto [x, y, z] = powers[n - 1];
    powers[n] = {x * frame.x.at(site.x), y * frame.y.at(site.y), z * frame.z.at(site.z)};
  }
  BiasBasis basis{};
  std::ranges::transform(kBiasExponents, basis.begin(), [&](const std::array<int, 3>& own) {
    return powers[own[0]][0] * powers[own[1]][1] * powers[own[2]][2];
  });
  return basis;
}

BiasEquations sum_bias_equations(std::span<const Float3> positions, std::span<const float> samples,
                                 float zero, std::span<const Label> labels,
                                 BiasWeighting weighting) {
  const auto classes = map_pieces(std::ranges::max(labels), 1, [&](Range k) {
    return class_moments(
        members_of(static_cast<Label>(k.end), labels, samples, weighting.most_mads), positions,
        samples, zero, weighting.least_variation);
  });
  BiasEquations equations;
  for (const ClassMoments& moments : classes) add_class(moments, equations);
  return equations;
}

std::vector<float> evaluate_bias(std::span<const Float3> positions, const BiasPolynomial& field) {
  std::vector<float> factors(positions.size());
  for_pieces(positions.size(), kItemsPerPiece, [&](Range piece) {
    cpu::run_with_fastest([&] {
      // A copy, which no store can be thought to change, lets the loop be vectorised.
      const BiasPolynomial own = field;
      for (std::size_t i = piece.begin; i < piece.end; ++i)
        factors[i] = bias_at(own.coefficients, positions[i]);
    });
  });
  return factors;
}

void divide_samples(std::span<const float> samples, std::span<const float> factors, float zero,
                    std::span<float> corrected) {
  cpu::run_with_fastest([=] {
    for (std::size_t i = 0; i < samples.size(); ++i)
      corrected[i] = without_bias(samples[i], zero, factors[i]);
  });
}

}  // namespace voxseg
