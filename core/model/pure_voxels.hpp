// Estimates the classes from the voxels that hold one tissue alone, as mixed ones would widen and
// shift them (Tohka, Zijdenbos and Evans 2004).
//
// It is classification EM (Celeux and Govaert 1992) on a sample. The C-step labels each voxel by
// its local mean. The M-step takes each class's smoothest voxels, less those that Hampel's
// identifier rejects, for its mean, for one shared covariance, and for the bias field.
#pragma once

#include "core/model/fit_state.hpp"

namespace voxseg {

/// Estimates the state's model unless it is fixed, and divides out a bias field if it is to. The
/// classes end equally likely, so that a mixed voxel goes to the one that fills most of it.
///
/// An automatic start competes with those at `start_quantiles`, and under a strong field with one
/// for which a slope is divided out first.
Outcome fit_pure_voxels(FitState& state);

/// The classes of a labelled scan, with one covariance. One without voxels stays as `model` has it.
Model pure_classes_of(const Scan& scan, const IntensityStatistics& statistics, const Model& model);

/// Hampel's identifier rejects what lies more MADs than this from the median. That is three
/// standard deviations of a Gaussian.
constexpr float kMostMads = 4.5;

}  // namespace voxseg
