// Affine registration by Gauss-Newton steps on a metric plus a Gaussian prior on the map's size and
// shape (Ashburner et al. 1997). For the map's matrix A and its scale s, it raises
//
//   N metric(A)  -  log(s)^2 / (2 size_sd^2)  -  |E|^2 / (2 strain_sd^2)
//
// where the metric is one sample's mean log-likelihood, N is kIndependentSamples, and
// E = (A A' / s^2 - I) / 2 is the strain that is left without the rotation and the size.
#pragma once

#include "core/model/histogram_classes.hpp"
#include "core/registration/metric.hpp"

namespace voxseg {

struct AffineSteps {
  AffinePrior prior;
  /// No step moves a point by much more.
  double longest;
  int count;
};

/// Takes each map so many steps further, under the metric of atlas_likelihood.hpp. Each has its own
/// histograms, in which the classes of a group share one. If those are empty, its first step only
/// estimates them. Returns each map's objective before its last step, in bits for one sample.
std::vector<double> register_affines(Queue& queue, const DeviceMap& atlas,
                                     const ScatteredSamples& samples, std::span<Affine> affines,
                                     std::span<HistogramClasses> histograms,
                                     const AffineSteps& steps);

struct RigidSteps {
  double longest;
  int most;
  /// The greatest factor on a Gauss-Newton step. A large one travels far, but may not settle.
  double most_relaxation;
};

/// The same under any metric, with steps that only rotate and translate, and so without a prior. It
/// ends early once all maps have converged.
std::vector<double> register_rigidly(AffineMetric& metric, std::span<Affine> maps,
                                     const RigidSteps& steps);

/// The root mean square of E's eigenvalues: how far the map is from a similarity transform.
double strain_of(const Affine& affine);

}  // namespace voxseg
