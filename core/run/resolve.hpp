#pragma once

#include <optional>

#include "core/run/request.hpp"

namespace voxseg::run {

/// What the engine is given.
struct Resolved {
  SegmentOptions options;
  /// The request's own, or its preset's.
  std::optional<Model> start;
  /// A head is labelled under an atlas. Otherwise, if the preset has one: why it is not.
  bool has_atlas = false;
  std::optional<std::string> why_no_atlas = std::nullopt;
  /// The user's classes take the atlas's place, but nothing else says where a head's brain is.
  bool masks_by_atlas = false;
  /// The classes are the ct preset's.
  bool has_anatomy = false;

  [[nodiscard]] bool registers_atlas() const { return has_atlas || masks_by_atlas; }
};

/// Throws a usage error if they come with an option that needs a fit.
void check_thresholds(const SegmentRequest& request);

/// Throws a usage error if one option needs an atlas, and another rules it out.
bool may_use_atlas(const SegmentRequest& request);

/// Joins the request with what its files say. `start` is the model that it names, or the classes of
/// its initial labels once they are read. These, the priors and -k must agree on the classes.
Resolved resolve(const SegmentRequest& request, const Subject& subject, std::optional<Model> start);

}  // namespace voxseg::run
