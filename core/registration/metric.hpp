// What the optimisers ask of a similarity metric. A greater value is a better match, and the values
// are log-likelihoods, so that priors on the transform can be added to them.
#pragma once

#include <functional>
#include <span>

#include "core/base/affine.hpp"
#include "core/ops/affine_steps/gauss_newton.hpp"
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

/// A metric of several affine maps at once, which a GPU evaluates in one launch.
class AffineMetric {
 public:
  using Visit = std::function<void(std::size_t, const AffineDerivatives&)>;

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
