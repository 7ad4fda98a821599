#include "core/ops/bias/least_squares.hpp"

#include <algorithm>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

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
      Floats* next = lanes.data();
      for (int i = 0; i <= kDegree; ++i, in_x *= x) {
        Floats in_y = in_x;
        for (int j = 0; i + j <= kDegree; ++j, in_y *= y) {
          Floats in_z = in_y;
          for (int k = 0; i + j + k <= kDegree; ++k, in_z *= z) *next++ += in_z;
        }
      }
    }
    for (std::size_t i = 0; i < kCount; ++i) {
      for (std::size_t lane = 0; lane < kMomentLanes; ++lane) sums[i] += lanes[i][lane];
    }
  }
};

struct BiasClass {
  std::vector<std::uint32_t> voxels;
  double mean = 0;
  double variance = 0;
};

/// For each label. That of kOutside has no voxels.
std::vector<BiasClass> bias_classes(std::span<const float> samples, float zero,
                                    std::span<const Label> labels) {
  std::vector<BiasClass> all(std::ranges::max(labels) + 1);
  for (std::uint32_t i = 0; i < labels.size(); ++i) all[labels[i]].voxels.push_back(i);
  all[kOutside] = {};
  for (BiasClass& own : all) {
    double sum = 0;
    double squares = 0;
    for (const std::uint32_t i : own.voxels) {
      const double value = static_cast<double>(samples[i]) - zero;
      sum += value;
      squares += value * value;
    }
    const double count = std::max(static_cast<double>(own.voxels.size()), 1.0);
    own.mean = sum / count;
    own.variance = squares / count - own.mean * own.mean;
  }
  return all;
}

struct ClassMoments {
  PositionMoments<kMomentDegree> plain;
  /// Weighted by the residuals.
  PositionMoments<kBiasDegree> of_residuals;
};

/// Adds a class's terms, with its monomials centred. `weight` is that of each voxel.
void add_class(const ClassMoments& moments, double weight, BiasEquations& equations) {
  const double voxels = moments.plain[{}];
  equations.weight += weight * voxels;
  for (std::size_t i = 0; i < kBiasTerms; ++i) {
    const std::array<int, 3>& a = kBiasExponents[i];
    const double mean = moments.plain[a] / voxels;
    equations.right_hand_side[i] += moments.of_residuals[a] - mean * moments.of_residuals[{}];
    for (std::size_t j = 0; j <= i; ++j) {
      const std::array<int, 3>& b = kBiasExponents[j];
      equations.matrix(i, j) += weight * (moments.plain[{a[0] + b[0], a[1] + b[1], a[2] + b[2]}] -
                                          mean * moments.plain[b]);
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
                                 double least_variation) {
  std::vector<BiasClass> classes = bias_classes(samples, zero, labels);
  for (BiasClass& own : classes)
    own.variance += least_variation * least_variation * own.mean * own.mean;
  std::erase_if(classes, [](const BiasClass& own) { return !(own.variance > 0); });
  const auto moments = map_pieces(classes.size(), 1, [&](Range one) {
    const BiasClass& own = classes[one.begin];
    const auto residual = [&, scale = own.mean / own.variance](std::uint32_t i) {
      return static_cast<float>((static_cast<double>(samples[i]) - zero - own.mean) * scale);
    };
    ClassMoments all;
    for (const ClassMoments& some :
         map_pieces(own.voxels.size(), kBiasPieceVoxels, [&](Range piece) {
           const auto listed = std::span(own.voxels).subspan(piece.begin, piece.size());
           ClassMoments sums;
           cpu::run_with(cpu::supported_instruction_sets().back(), [&] {
             sums.plain.add(positions, listed, [](std::uint32_t /*i*/) { return 1.0F; });
             sums.of_residuals.add(positions, listed, residual);
           });
           return sums;
         })) {
      all.plain += some.plain;
      all.of_residuals += some.of_residuals;
    }
    return all;
  });
  BiasEquations equations;
  for (std::size_t k = 0; k < classes.size(); ++k)
    add_class(moments[k], classes[k].mean * classes[k].mean / classes[k].variance, equations);
  return equations;
}

std::vector<float> evaluate_bias(std::span<const Float3> positions, const BiasPolynomial& field) {
  std::vector<float> factors(positions.size());
  for_pieces(positions.size(), kItemsPerPiece, [&](Range piece) {
    cpu::run_with(cpu::supported_instruction_sets().back(), [&] {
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
  cpu::run_with(cpu::supported_instruction_sets().back(), [=] {
    for (std::size_t i = 0; i < samples.size(); ++i)
      corrected[i] = without_bias(samples[i], zero, factors[i]);
  });
}

}  // namespace voxseg
