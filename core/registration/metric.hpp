// What the optimisers ask of a similarity metric. A greater value is a better match, and the values
// are log-likelihoods, so that priors on the transform can be added to them.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "core/base/affine.hpp"
#include "core/base/triangle.hpp"
#include "core/ops/registration/registration.hpp"

namespace voxseg {

/// Binned samples at scattered positions, on the host.
struct ScatteredSamples {
  std::vector<Float3> positions;
  std::vector<std::uint8_t> bins;
  std::size_t bin_count;

  /// About `wanted` of them, at random.
  [[nodiscard]] ScatteredSamples thinned(std::size_t wanted) const {
    return std::move(thinned({&wanted, 1}).front());
  }
  /// The same for several numbers at once.
  [[nodiscard]] std::vector<ScatteredSamples> thinned(std::span<const std::size_t> wanted) const;
};

/// A step is a 3 x 4 matrix P, row by row, that is applied after the present map: x + P (x / L, 1).
/// The length L is kCoordinateUnit, 64 of the atlas's units, which gives all parameters a like
/// scale.
constexpr std::size_t kAffineParameters = 12;
constexpr double kCoordinateUnit = AffineSums::kCoordinateUnit;
using AffineStep = std::array<double, kAffineParameters>;

/// Neighbouring samples err together, so however many there are, they count as this many
/// independent ones against a prior. Chosen on the real heads of docs/accuracy.md.
constexpr double kIndependentSamples = 1000;

struct AffineDerivatives {
  /// The metric's value: the mean log2 likelihood of a sample.
  double mean_bits = 0;
  /// Those of kIndependentSamples times the mean natural logarithm, by the parameters of a step.
  /// The Hessian is negated.
  AffineStep gradient{};
  Triangle hessian{kAffineParameters};
};

/// From one map's counters of an `AffineSums` over so many samples.
AffineDerivatives derivatives_in(std::span<const std::int64_t> counts, double samples);

/// A metric of several affine maps at once, which a GPU evaluates in one launch.
class AffineMetric {
 public:
  using Visit = std::function<void(std::size_t, AffineDerivatives)>;

  virtual ~AffineMetric() = default;

  /// Calls `visit`, on any thread, with each map's index and derivatives. A map's first evaluation
  /// may only initialise the metric, such as its histograms, and then has no call.
  virtual void evaluate(std::span<const Affine> affines, const Visit& visit) = 0;
};

/// A metric of a displacement, on samples that lie at the nodes of a lattice.
class DenseMetric {
 public:
  virtual ~DenseMetric() = default;

  /// Each sample's gradient, in nats. It holds until the next call.
  virtual const GradientField& evaluate(const DeviceDisplacement& displacement) = 0;
  /// A sum of squares gives its residuals here, and their Jacobians in place of the gradients.
  [[nodiscard]] virtual Table<float> residuals() const { return {}; }
};

}  // namespace voxseg
