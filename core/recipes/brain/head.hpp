// Finds a head in an MR scan of any contrast, by fitting an atlas to it.
#pragma once

#include <variant>

#include "core/atlas/pyramid.hpp"
#include "core/model/bias_field.hpp"
#include "core/recipes/brain/tissues.hpp"
#include "core/recipes/recipe.hpp"

namespace voxseg {

struct Head {
  /// The scan, with only the voxels inside that are to get a tissue.
  Scan scan;
  AtlasPlacement placement;
  /// What the user should know of the fit.
  std::vector<std::string> warnings;
  BiasEstimate bias;
  /// For each tissue: its prior, and if structures are wanted its likeliest label.
  Volume<PriorCode> priors;
  Volume<std::uint8_t> likeliest_labels;
  TissueCores cores;
  /// The scan is a brain amid zeros.
  bool is_stripped;
};

/// Why a scan is plainly no human head, or why the atlas does not fit what may be one.
struct NoHead {
  std::string reason;
  bool may_be_one = false;
};

/// The atlas is fitted to the whole scan. `mask` says what is to be labelled; if it is empty,
/// that is the brain.
std::variant<Head, NoHead> find_head(Job& job, const Scan& given, const AtlasPyramid& atlas,
                                     const Volume<Label>& mask);

/// The volumes that `find_head` needs on the device.
MemoryNeed memory_to_find_head(const SegmentOptions& options);

/// About how long one CPU thread takes.
double seconds_to_find_head(const Grid& grid);

/// The error for a scan that may be a head.
Error head_misfit(const std::string& fault);

}  // namespace voxseg
