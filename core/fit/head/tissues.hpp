// From a head to the classes and priors that label its tissues.
#pragma once

#include "core/fit/head/head.hpp"
#include "core/fit/mixture.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

/// Pure CSF, grey and white matter, from the head's cores in `scan`. They are equally likely and
/// share one covariance, so that a mixed voxel goes to the tissue that fills most of it.
Model anchored_classes(const Head& head, const Scan& scan, const Survey& survey);

/// The head's priors, with the weight that suits those classes if `weight` is a half.
Priors tissue_priors(const Head& head, const Model& classes, const Survey& survey, double weight);

}  // namespace voxseg
