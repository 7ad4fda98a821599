#include "core/fit/head/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/triangle.hpp"
#include "core/fit/terms.hpp"
#include "core/math/philox.hpp"

namespace voxseg {
namespace {

/// A step's entry 4 i + j moves the atlas's coordinate i, by coordinate j or, for j = 3, by 1.
constexpr std::size_t kEntries = 12;
using Step = std::array<double, kEntries>;

/// Neighbouring points err together, so all of a head's count as about so many.
constexpr double kIndependentPoints = 1000;
/// Standard deviations among heads: of the logarithm of the size, and of any other strain.
constexpr double kSizeSpread = 0.15;
constexpr double kShapeSpread = 0.04;

/// Entry (i, j) of the strain that is left without the turn and the size.
double strain_of(const Affine& affine, std::size_t i, std::size_t j) {
  const double scale = affine.scale();
  return (dot(affine.rows[i], affine.rows[j]) / (scale * scale) - (i == j ? 1 : 0)) / 2;
}

/// The equations of a step, in nats.
struct StepEquations {
  Triangle curvature{kEntries};
  Step gradient{};
  double penalty = 0;

  StepEquations(std::span<const std::int64_t> counts, double weight) {
    const auto sum = [&](std::size_t i) {
      return weight * static_cast<double>(counts[i]) / kTallyUnit;
    };
    const auto packed = [](std::size_t a, std::size_t b) {
      return triangle(std::max(a, b)) + std::min(a, b);
    };
    for (std::size_t a = 0; a < kEntries; ++a) {
      gradient[a] = sum(ScorePoses::kGradient + a);
      for (std::size_t b = 0; b <= a; ++b)
        curvature(a, b) =
            sum(ScorePoses::kCurvature + 10 * packed(a / 4, b / 4) + packed(a % 4, b % 4));
    }
  }

  /// Holds `now + slopes . step` near 0.
  void restrain(double now, const Step& slopes, double spread) {
    const double weight = 1 / (spread * spread);
    penalty += weight * now * now / 2;
    for (std::size_t a = 0; a < kEntries; ++a) {
      gradient[a] -= weight * now * slopes[a];
      for (std::size_t b = 0; b <= a; ++b) curvature(a, b) += weight * slopes[a] * slopes[b];
    }
  }

  void expect_a_head(const Affine& affine) {
    constexpr double kUnit = 1 / ScorePoses::kLeverMm;
    Step size{};
    for (std::size_t i = 0; i < 3; ++i) size[5 * i] = kUnit / 3;
    restrain(log2_of(affine.scale()) / kLog2E, size, kSizeSpread);
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j) {
        Step slopes{};
        slopes[4 * i + j] += kUnit / 2;
        slopes[4 * j + i] += kUnit / 2;
        for (std::size_t a = 0; i == j && a < kEntries; ++a) slopes[a] -= size[a];
        restrain(strain_of(affine, i, j), slopes, kShapeSpread);
      }
    }
  }

  [[nodiscard]] Step solve() const {
    const std::vector<double> step =
        solved(curvature, gradient, std::vector<double>(kEntries, 0.1));
    Step own{};
    std::ranges::copy(step, own.begin());
    return own;
  }
};

/// Far from the best map the curvature is overrated, so steps grow while they keep their direction.
class Stepper {
 public:
  Affine next(const Step& step, double most_mm) {
    const auto product = [](const Step& a, const Step& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const double size = std::sqrt(product(step, step));
    const double agreement = product(step, last_);
    if (agreement > 0.5 * size * std::sqrt(product(last_, last_)))
      gain_ = std::min(1.5 * gain_, 8.0);
    if (agreement < 0) gain_ = std::max(gain_ / 2, 1.0);
    last_ = step;
    const double factor = std::min(gain_, most_mm / std::max(size, 1e-9));
    Affine change;
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j)
        change.rows[i][j] += factor * step[4 * i + j] / ScorePoses::kLeverMm;
      change.shift[i] = factor * step[4 * i + 3];
    }
    return change;
  }

 private:
  Step last_{};
  double gain_ = 2;
};

}  // namespace

ScatteredPoints ScatteredPoints::thinned(std::size_t wanted) const {
  const auto count = static_cast<std::uint32_t>(places.size());
  const auto chosen =
      items_where(count, [&](std::size_t i) { return philox({}, i).a % count < wanted; });
  return {items_at(places, chosen), items_at(bins, chosen), bin_count};
}

void align(Queue& queue, const HeldAtlas& atlas, const ScatteredPoints& points,
           std::span<Alignment> alignments, int steps) {
  const HeldPoints held{queue.share(std::span(points.places)), queue.share(std::span(points.bins)),
                        points.bin_count};
  const auto count = static_cast<double>(points.places.size());
  const std::size_t table_size = points.bin_count * atlas.atlas->kinds();
  std::vector<Stepper> steppers(alignments.size());
  std::vector<Pose> poses(alignments.size());
  std::vector<float> likelihoods(alignments.size() * table_size);
  const auto for_each = [&](const auto& visit) {
    for_pieces(alignments.size(), 8, [&](Range piece) {
      for (std::size_t i = piece.begin; i < piece.end; ++i) visit(i, alignments[i]);
    });
  };
  for (int step = 0; step < steps; ++step) {
    for_each([&](std::size_t i, const Alignment& own) {
      poses[i] = Pose::of(own.affine);
      std::ranges::copy(own.histograms.likelihoods(*atlas.atlas, kFullKinship),
                        &likelihoods[i * table_size]);
    });
    const std::vector<std::int64_t> all = score_poses(queue, atlas, held, poses, likelihoods);
    for_each([&](std::size_t i, Alignment& own) {
      const std::span counts(&all[i * (all.size() / poses.size())], all.size() / poses.size());
      const bool was_blind =
          own.histograms.count(Look::white) + own.histograms.count(Look::air) == 0;
      own.histograms.learn(counts.subspan(ScorePoses::kHistograms), *atlas.atlas);
      if (was_blind) return;
      StepEquations equations(counts, kIndependentPoints / count);
      equations.expect_a_head(own.affine);
      own.score = static_cast<double>(counts[0]) / kTallyUnit / count -
                  kLog2E * equations.penalty / kIndependentPoints;
      own.affine = steppers[i].next(equations.solve(), atlas.atlas->spacing) * own.affine;
    });
  }
}

double distortion_of(const Affine& affine) {
  double sum = 0;
  for (std::size_t i = 0; i < 9; ++i)
    sum += strain_of(affine, i / 3, i % 3) * strain_of(affine, i / 3, i % 3);
  return std::sqrt(sum / 3);
}

}  // namespace voxseg
