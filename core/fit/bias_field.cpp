#include "core/fit/bias_field.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/instruction_set.hpp"
#include "core/base/triangle.hpp"
#include "core/fit/terms.hpp"

namespace voxseg {
namespace {

constexpr std::size_t kPieceVoxels = 1 << 11;

/// Of x, y and z, in the order of `bias_at`.
constexpr auto kPowers = [] {
  std::array<std::array<int, 3>, kBiasTerms> powers{};
  auto* next = powers.begin();
  for (int i = 0; i <= kBiasDegree; ++i) {
    for (int j = 0; j <= i; ++j) {
      for (int k = 0; k <= j; ++k) *next++ = {kBiasDegree - i, i - j, j - k};
    }
  }
  return powers;
}();

/// The voxels' longest side runs from -1 to 1, and the others have its scale in millimetres. So the
/// field is as stiff across a few slices as along them.
BiasFrame frame_around(const VoxelList& voxels, const Grid& grid) {
  std::array<std::int32_t, 3> low{INT32_MAX, INT32_MAX, INT32_MAX};
  std::array<std::int32_t, 3> high{};
  for (const std::size_t voxel : voxels) {
    const auto [x, y, z] = site_of(voxel, grid.extent);
    low = {std::min(low[0], x), std::min(low[1], y), std::min(low[2], z)};
    high = {std::max(high[0], x), std::max(high[1], y), std::max(high[2], z)};
  }
  Vector3 sides{};
  for (std::size_t i = 0; i < 3; ++i) sides[i] = (high[i] - low[i]) * grid.spacing()[i];
  const double longest = std::max(std::ranges::max(sides), std::ranges::min(grid.spacing()));
  const auto axis = [&](std::size_t i) {
    return BiasAxis{static_cast<float>(low[i] + high[i]) / 2,
                    static_cast<float>(2 * grid.spacing()[i] / longest),
                    static_cast<float>(sides[i] / longest)};
  };
  return {axis(0), axis(1), axis(2)};
}

/// What the field's fit needs of one class. Only the differences within a class count, so the field
/// gains nothing by making one class look like another.
struct ClassCentre {
  double voxels = 0;
  double mean = 0;
  double variance = 0;
  std::array<double, kBiasTerms> terms{};
};

struct NormalEquations {
  /// Its lower triangle counts. Rows are summed in whole vectors, and so a little beyond it.
  static constexpr std::size_t kLanes = 8;
  using Row = std::array<double, divide_up(kBiasTerms, kLanes) * kLanes>;
  std::vector<Row> rows = std::vector<Row>(kBiasTerms);
  std::vector<double> target = std::vector<double>(kBiasTerms);
  double weight = 0;

  /// A voxel's value should be its class's mean times 1 + the change of the field.
  void add(const ClassCentre& centre, std::span<const float> terms, double value) {
    // No class counts as if it were known to better than this part of its mean.
    constexpr double kLeastSpread = 0.02;
    const double square = centre.mean * centre.mean;
    const double variance = centre.variance + kLeastSpread * kLeastSpread * square;
    if (!(variance > 0)) return;
    Row centred{};
    for (std::size_t i = 0; i < kBiasTerms; ++i) centred[i] = terms[i] - centre.terms[i];
    const double own = square / variance;
    const double residual = (value - centre.mean) * centre.mean / variance;
    weight += own;
    for (std::size_t i = 0; i < kBiasTerms; ++i) target[i] += residual * centred[i];
    for (std::size_t first = 0; first < kBiasTerms; first += kLanes) {
      for (std::size_t i = first; i < kBiasTerms; ++i) {
        const double factor = own * centred[i];
        double* __restrict lanes = &rows[i][first];
#pragma GCC unroll 1
        for (std::size_t j = 0; j < kLanes; ++j) lanes[j] += factor * centred[first + j];
      }
    }
  }

  void add(const NormalEquations& other) {
    weight += other.weight;
    for (std::size_t i = 0; i < kBiasTerms; ++i) {
      target[i] += other.target[i];
      for (std::size_t j = 0; j <= i; ++j) rows[i][j] += other.rows[i][j];
    }
  }

  /// The change of the coefficients, in bits. A penalty holds each near 0, the more the higher its
  /// degree; terms above `degree` stay as they are.
  std::vector<double> solve(std::span<const float> coefficients, int degree) {
    // Ten times less absorbs deep grey matter; ten times more misses a field of 40 %.
    constexpr double kStiffness = 1e-4;
    // A coefficient is thought to be within about 0.3, which matters where voxels are few.
    constexpr double kLeastPenalty = 10;
    Triangle matrix(kBiasTerms);
    for (std::size_t i = 0; i < kBiasTerms; ++i) {
      std::copy_n(rows[i].begin(), i + 1, &matrix(i, 0));
      const int own = kPowers[i][0] + kPowers[i][1] + kPowers[i][2];
      const double penalty = (kLeastPenalty + kStiffness * weight * own) * own;
      const bool is_free = own > 0 && own <= degree;
      matrix(i, i) += is_free ? penalty : 1e30;
      target[i] -= penalty * coefficients[i] / kLog2E;
    }
    std::vector<double> change = solved(matrix, target, std::vector(kBiasTerms, 1.0));
    for (double& own : change) own *= kLog2E;
    return change;
  }
};

template <class Terms, class Value>
std::vector<ClassCentre> centres_of(std::span<const Label> labels, const std::vector<Terms>& terms,
                                    const Value& value) {
  std::vector<ClassCentre> centres(std::ranges::max(labels) + 1);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] == kOutside) continue;
    ClassCentre& own = centres[labels[i]];
    own.voxels += 1;
    own.mean += value(i);
    own.variance += value(i) * value(i);
    for (std::size_t j = 0; j < kBiasTerms; ++j) own.terms[j] += terms[i][j];
  }
  for (ClassCentre& own : centres) {
    if (own.voxels == 0) continue;
    own.mean /= own.voxels;
    own.variance = own.variance / own.voxels - own.mean * own.mean;
    for (double& term : own.terms) term /= own.voxels;
  }
  return centres;
}

}  // namespace

BiasField::BiasField(const Scan& scan, const VoxelList& voxels)
    : factors_(scan.channels(), std::vector<float>(voxels.size(), 1)) {
  const BiasFrame frame = frame_around(voxels, scan.grid);
  for (const Calibration& calibration : scan.calibrations)
    polynomials_.push_back({frame, {}, calibration.zero()});
  terms_ = map_items(voxels.size(), [&](std::size_t i) {
    const Site site = site_of(voxels[i], scan.grid.extent);
    std::array<std::array<float, 3>, kBiasDegree + 1> powers{{{1, 1, 1}}};
    for (std::size_t n = 1; n < powers.size(); ++n) {
      const auto [x, y, z] = powers[n - 1];
      powers[n] = {x * frame.x.at(site.x), y * frame.y.at(site.y), z * frame.z.at(site.z)};
    }
    Terms terms{};
    std::ranges::transform(kPowers, terms.begin(), [&](const std::array<int, 3>& own) {
      return powers[own[0]][0] * powers[own[1]][1] * powers[own[2]][2];
    });
    return terms;
  });
}

void BiasField::correct(std::size_t channel, std::span<const float> samples,
                        std::span<float> into) const {
  const float* factors = factors_[channel].data();
  cpu::run_with(cpu::supported_instruction_sets().back(), [=, origin = polynomials_[channel].zero] {
    for (std::size_t i = 0; i < samples.size(); ++i)
      into[i] = without_bias(samples[i], origin, factors[i]);
  });
}

double BiasField::refine(std::size_t channel, std::span<const float> corrected,
                         std::span<const Label> labels, int degree) {
  const cpu::InstructionSet set = cpu::supported_instruction_sets().back();
  const auto value = [&, origin = polynomials_[channel].zero](std::size_t i) {
    return static_cast<double>(corrected[i]) - origin;
  };
  std::vector<ClassCentre> centres;
  cpu::run_with(set, [&] { centres = centres_of(labels, terms_, value); });
  const auto parts = map_pieces(labels.size(), kPieceVoxels, [&](Range piece) {
    NormalEquations part;
    cpu::run_with(set, [&] {
      for (std::size_t i = piece.begin; i < piece.end; ++i) {
        if (labels[i] != kOutside) part.add(centres[labels[i]], terms_[i], value(i));
      }
    });
    return part;
  });
  NormalEquations equations;
  for (const NormalEquations& part : parts) equations.add(part);
  const std::span coefficients(polynomials_[channel].coefficients);
  const std::vector<double> change = equations.solve(coefficients, degree);
  for (std::size_t i = 0; i < kBiasTerms; ++i) coefficients[i] += static_cast<float>(change[i]);

  std::vector<float> fresh(labels.size());
  for_pieces(labels.size(), kPieceVoxels, [&](Range piece) {
    cpu::run_with(set, [&] {
      for (std::size_t i = piece.begin; i < piece.end; ++i) {
        const float bits =
            std::inner_product(coefficients.begin(), coefficients.end(), terms_[i].begin(), 0.0F);
        fresh[i] = portable_exp2(bounded(bits, kMostBiasBits));
      }
    });
  });
  // Its mean is 1, so that the corrected image keeps the input's scale.
  const auto count = static_cast<double>(fresh.size());
  const double mean = std::accumulate(fresh.begin(), fresh.end(), 0.0) / count;
  coefficients.back() -= static_cast<float>(log2_of(mean));
  double moved = 0;
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    fresh[i] = static_cast<float>(fresh[i] / mean);
    const double step = fresh[i] - factors_[channel][i];
    moved += step * step;
  }
  factors_[channel] = std::move(fresh);
  return std::sqrt(moved / count);
}

std::array<double, 2> BiasField::range(std::size_t channel) const {
  const auto [least, greatest] = std::ranges::minmax(factors_[channel]);
  return {least, greatest};
}

}  // namespace voxseg
