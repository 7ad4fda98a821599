// Finds a head in an MR scan of any contrast, by fitting an atlas to it.
#pragma once

#include <variant>

#include "core/atlas/plausibility.hpp"
#include "core/model/bias_field.hpp"
#include "core/ops/atlas_posteriors/atlas_posteriors.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"
#include "core/recipes/brain/prepared_atlas.hpp"
#include "core/recipes/recipe.hpp"

namespace voxseg {

/// What registering the atlas has found. It holds no volume.
struct HeadRegistration {
  /// From the scan's grid as `in_atlas_units` gives it, and the indices of the voxels that count.
  Transform to_atlas;
  Bounds valid;
  /// The channel that the atlas was registered to, and its bias field.
  std::size_t lead;
  BiasEstimate bias;
  AtlasPlacement placement;
  FitMeasures measures;
  /// See `TissueModelOptions`.
  bool is_csf_blank;
  /// The scan is a brain amid zeros.
  bool is_stripped;
};

struct Head : HeadRegistration {
  /// The scan, with only the voxels inside that are to get a tissue.
  Scan scan;
  /// For each channel, the calibration in which it is a magnitude: see `as_magnitudes`.
  std::vector<Calibration> magnitudes;
  /// What the user should know of the registration.
  std::vector<std::string> warnings;
  /// For each tissue: its prior, and its likeliest label.
  AtlasPriors atlas;
};

/// Why a scan is plainly no human head, or why the atlas does not fit what may be one.
struct NoHead {
  std::string reason;
  bool may_be_one = false;
};

/// The atlas is fitted to the whole scan. `mask` says what is to be labelled; if it is empty,
/// that is the brain. Without a `given_lead`, the channel to register is chosen.
std::variant<Head, NoHead> find_head(Job& job, const Scan& given, const PreparedAtlas& prepared,
                                     const Volume<Label>& mask,
                                     std::optional<std::size_t> given_lead = std::nullopt);

/// The same for a head whose registration is known.
Head place_head(Job& job, const Scan& given, const PreparedAtlas& prepared,
                const Volume<Label>& mask, HeadRegistration registration);

/// What to add to the cause of a poor fit if the cranium has an infant's size, and else nothing.
std::string doubt_of_age(const FitMeasures& measures);

/// The volumes that `find_head` needs on the device.
MemoryNeed memory_to_find_head();

/// About how long one CPU thread takes.
double seconds_to_find_head(const Grid& grid);

/// The error for a scan that may be a head.
Error head_misfit(const std::string& fault);

}  // namespace voxseg
