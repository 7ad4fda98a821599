#include "core/ops/bias/least_squares.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

/// The sums are taken piece by piece, so this size is part of their bits.
constexpr std::size_t kBiasPieceVoxels = 1 << 11;

struct ClassMeans {
  double voxels = 0;
  double mean = 0;
  double variance = 0;
  std::array<double, kBiasTerms> basis{};
};

struct PartialSums {
  /// Only the lower triangle counts. Rows are summed in whole vectors, and so a little beyond it.
  static constexpr std::size_t kLanes = 8;
  using Row = std::array<double, divide_up(kBiasTerms, kLanes) * kLanes>;
  std::vector<Row> rows = std::vector<Row>(kBiasTerms);
  std::vector<double> right_hand_side = std::vector<double>(kBiasTerms);
  double weight = 0;

  void add(const ClassMeans& means, const BiasBasis& basis, double value, double least_variation) {
    const double square = means.mean * means.mean;
    const double variance = means.variance + least_variation * least_variation * square;
    if (!(variance > 0)) return;
    Row centred{};
    for (std::size_t i = 0; i < kBiasTerms; ++i) centred[i] = basis[i] - means.basis[i];
    const double own = square / variance;
    const double residual = (value - means.mean) * means.mean / variance;
    weight += own;
    for (std::size_t i = 0; i < kBiasTerms; ++i) right_hand_side[i] += residual * centred[i];
    for (std::size_t first = 0; first < kBiasTerms; first += kLanes) {
      for (std::size_t i = first; i < kBiasTerms; ++i) {
        const double factor = own * centred[i];
        double* __restrict lanes = &rows[i][first];
#pragma GCC unroll 1
        for (std::size_t j = 0; j < kLanes; ++j) lanes[j] += factor * centred[first + j];
      }
    }
  }
};

template <class Value>
std::vector<ClassMeans> class_means(std::span<const Label> labels, std::span<const BiasBasis> bases,
                                    const Value& value) {
  std::vector<ClassMeans> all(std::ranges::max(labels) + 1);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] == kOutside) continue;
    ClassMeans& own = all[labels[i]];
    own.voxels += 1;
    own.mean += value(i);
    own.variance += value(i) * value(i);
    for (std::size_t j = 0; j < kBiasTerms; ++j) own.basis[j] += bases[i][j];
  }
  for (ClassMeans& own : all) {
    if (own.voxels == 0) continue;
    own.mean /= own.voxels;
    own.variance = own.variance / own.voxels - own.mean * own.mean;
    for (double& term : own.basis) term /= own.voxels;
  }
  return all;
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

BiasEquations sum_bias_equations(std::span<const BiasBasis> bases, std::span<const float> samples,
                                 float zero, std::span<const Label> labels,
                                 double least_variation) {
  const cpu::InstructionSet set = cpu::supported_instruction_sets().back();
  const auto value = [&](std::size_t i) { return static_cast<double>(samples[i]) - zero; };
  std::vector<ClassMeans> means;
  cpu::run_with(set, [&] { means = class_means(labels, bases, value); });
  const auto pieces = map_pieces(labels.size(), kBiasPieceVoxels, [&](Range piece) {
    PartialSums sums;
    cpu::run_with(set, [&] {
      for (std::size_t i = piece.begin; i < piece.end; ++i) {
        if (labels[i] != kOutside) sums.add(means[labels[i]], bases[i], value(i), least_variation);
      }
    });
    return sums;
  });
  BiasEquations equations;
  for (const PartialSums& sums : pieces) {
    equations.weight += sums.weight;
    for (std::size_t i = 0; i < kBiasTerms; ++i) {
      equations.right_hand_side[i] += sums.right_hand_side[i];
      for (std::size_t j = 0; j <= i; ++j) equations.matrix(i, j) += sums.rows[i][j];
    }
  }
  return equations;
}

std::vector<float> evaluate_bias(std::span<const BiasBasis> bases, const BiasPolynomial& field) {
  std::vector<float> factors(bases.size());
  for_pieces(bases.size(), kBiasPieceVoxels, [&](Range piece) {
    cpu::run_with(cpu::supported_instruction_sets().back(), [&] {
      for (std::size_t i = piece.begin; i < piece.end; ++i) {
        const float bits = std::inner_product(std::begin(field.coefficients),
                                              std::end(field.coefficients), bases[i].begin(), 0.0F);
        factors[i] = portable_exp2(bounded(bits, kMostBiasBits));
      }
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
