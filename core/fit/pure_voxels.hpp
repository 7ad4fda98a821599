// Fits to the voxels that hold one tissue alone: those whose neighbours differ least.
//
// A few dozen numbers need no more than a sample of the voxels, so these fits run on the host.
#pragma once

#include <optional>

#include "core/fit/bias_field.hpp"
#include "core/fit/mixture.hpp"
#include "core/fit/outcome.hpp"
#include "core/ops/passes/passes.hpp"

namespace voxseg {

struct PureFit {
  /// Its classes are equally likely: a mixed voxel belongs to the tissue that fills most of it.
  Model model;
  std::optional<BiasField> field;
  Outcome outcome;
};

/// Classification EM on a scan. Each M-step estimates the classes, unless the options
/// keep them, and the bias field if they ask for one. Several `starts` are tried on a part of the
/// sample; the first is taken unless another ends clearly better. Unless it `is_guided` by them,
/// a strong field brings one more, which comes first.
PureFit fit_pure_voxels(const Scan& scan, const Survey& survey, std::span<const Model> starts,
                        bool is_guided, const Priors& priors, const SegmentOptions& options);

/// The classes of a labelled scan, with one covariance. One without voxels stays as
/// `model` has it.
Model pure_classes_of(const Scan& scan, const Survey& survey, const Model& model);

}  // namespace voxseg
