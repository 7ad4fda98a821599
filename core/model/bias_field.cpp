#include "core/model/bias_field.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/terms.hpp"

namespace voxseg {
namespace {

/// Chosen on phantoms and on BrainWeb. For a term of degree d, lambda is
/// d (least_penalty + d stiffness times the sum of the voxels' weights).
struct BiasParameters {
  /// A tenth of this absorbs differences between tissues, and ten times it misses a field of 40 %.
  double stiffness = 1e-4;
  /// The precision of a prior that a coefficient is within about 0.3 nats. It matters where the
  /// voxels are few.
  double least_penalty = 10;
  /// The least s, as a proportion of m.
  double least_variation = 0.02;
  /// A sample is an outlier beyond so many MADs. Chosen on the real heads of docs/accuracy.md.
  float most_mads = 4;
};
constexpr BiasParameters kBias;

/// The voxels' longest side runs from -1 to 1, and the others have its scale in millimetres. So the
/// field is as stiff across a few slices as along them.
BiasFrame frame_around(std::span<const Site> sites, const Grid& grid) {
  std::array<std::int32_t, 3> low{INT32_MAX, INT32_MAX, INT32_MAX};
  std::array<std::int32_t, 3> high{};
  for (const auto [x, y, z] : sites) {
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

/// Four sums take turns, so that an addition need not wait for the last.
template <class Term>
double sum_of(std::size_t count, const Term& term) {
  std::array<double, 4> sums{};
  for (std::size_t first = 0; first < count; first += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += first + i < count ? term(first + i) : 0;
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// The change of the coefficients, in bits. Terms above `degree` stay as they are.
std::vector<double> solve_step(BiasEquations equations, std::span<const float> coefficients,
                               int degree) {
  for (std::size_t i = 0; i < kBiasTerms; ++i) {
    const int own = kBiasExponents[i][0] + kBiasExponents[i][1] + kBiasExponents[i][2];
    const double penalty = (kBias.least_penalty + kBias.stiffness * equations.weight * own) * own;
    const bool is_free = own > 0 && own <= degree;
    equations.matrix(i, i) += is_free ? penalty : 1e30;
    equations.right_hand_side[i] -= penalty * coefficients[i] / kLog2E;
  }
  std::vector<double> change =
      solved(equations.matrix, equations.right_hand_side, std::vector(kBiasTerms, 1.0));
  for (double& own : change) own *= kLog2E;
  return change;
}

}  // namespace

void BiasEstimate::divide(const Scan& scan) const {
  divide_bias(scan, fields);
  if (detail) divide_detail(scan.channel(detailed_channel), *detail, fields[detailed_channel].zero);
}

Volume<float> BiasEstimate::draw(const Scan& scan) const {
  Volume<float> factors = draw_bias(scan, fields);
  if (detail) draw_detail(scan, *detail, Volume<float>(factors.part(detailed_channel)));
  return factors;
}

BiasField::BiasField(const Scan& scan, const VoxelList& voxels)
    : factors_(scan.channels(), std::vector<float>(voxels.size(), 1)) {
  const std::vector<Site> sites =
      map_items(voxels.size(), [&](std::size_t i) { return site_of(voxels[i], scan.grid.extent); });
  const BiasFrame frame = frame_around(sites, scan.grid);
  for (const Calibration& calibration : scan.calibrations)
    polynomials_.push_back({frame, {}, calibration.zero()});
  positions_ = map_items(sites.size(), [&](std::size_t i) { return frame.at(sites[i]); });
}

void BiasField::correct(std::size_t channel, std::span<const float> samples,
                        std::span<float> into) const {
  divide_samples(samples, factors_[channel], polynomials_[channel].zero, into);
}

double BiasField::refine(std::size_t channel, std::span<const float> corrected,
                         std::span<const Label> labels, int degree, BiasOutliers outliers) {
  BiasPolynomial& field = polynomials_[channel];
  const std::span coefficients(field.coefficients);
  BiasWeighting weighting{kBias.least_variation, {}};
  if (outliers == BiasOutliers::left_out) weighting.most_mads = kBias.most_mads;
  const std::vector<double> change =
      solve_step(sum_bias_equations(positions_, corrected, field.zero, labels, weighting),
                 coefficients, degree);
  for (std::size_t i = 0; i < kBiasTerms; ++i) coefficients[i] += static_cast<float>(change[i]);

  std::vector<float> fresh = evaluate_bias(positions_, field);
  // Its mean is 1, so that the corrected image keeps the input's scale.
  const auto count = static_cast<double>(fresh.size());
  const double mean = sum_of(fresh.size(), [&](std::size_t i) { return fresh[i]; }) / count;
  coefficients.back() -= static_cast<float>(log2_of(mean));
  for (const auto scale = static_cast<float>(1 / mean); float& factor : fresh) factor *= scale;
  const double moved = sum_of(fresh.size(), [&, &old = factors_[channel]](std::size_t i) {
    return (fresh[i] - old[i]) * (fresh[i] - old[i]);
  });
  factors_[channel] = std::move(fresh);
  return std::sqrt(moved / count);
}

std::array<double, 2> BiasField::range(std::size_t channel) const {
  const auto [least, greatest] = std::ranges::minmax(factors_[channel]);
  return {least, greatest};
}

BiasEstimate BiasField::estimate() const {
  BiasEstimate found{polynomials_, {}};
  for (std::size_t i = 0; i < polynomials_.size(); ++i) found.ranges.push_back(range(i));
  return found;
}

}  // namespace voxseg
