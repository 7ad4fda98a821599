// Finds a head in a scan by registering an atlas to it, in turn with EM on each part's histogram
// and with a bias field. docs/heads.md has the method.
#pragma once

#include <variant>

#include "core/base/affine.hpp"
#include "core/fit/bias_field.hpp"
#include "core/fit/head/levels.hpp"
#include "core/fit/outcome.hpp"
#include "core/ops/anatomy/anatomy.hpp"

namespace voxseg {

struct HeadOptions {
  /// Either may hold nothing. The mask says what is labelled; the atlas is fitted to all.
  Volume<Label> mask;
  Volume<Label> ignored;
  bool has_structures = false;
  /// The voxels that are outside the scan are zeros, and none lacks data.
  bool lacks_only_zeros = true;
};

/// What a report says of a registration.
struct HeadPlace {
  /// From positions in the scan to the atlas's.
  Affine affine;
  /// If not, the head lies otherwise than the scan's axes say, so its sides are not known.
  bool agrees_with_axes = true;
  double intracranial_ml = 0;
  /// The part of the cranium that the scan covers.
  double seen = 1;
};

struct Head {
  /// The scan, with only the voxels inside that get a tissue.
  Scan scan;
  HeadPlace place;
  /// For each tissue.
  Volume<PriorCode> priors;
  /// See `choose_parts`.
  Volume<std::uint8_t> parts;
  BiasField field;
  /// For each tissue, some voxels that lie well within it.
  std::array<VoxelList, kTissues> cores;
  /// As in a FLAIR: a mix of CSF and grey matter looks like white.
  bool is_white_between;
  bool is_stripped;
};

/// Why a scan is plainly no human head, or why the atlas does not fit what may be one.
struct NoHead {
  std::string reason;
  bool may_be_one = false;
};

std::variant<Head, NoHead> find_head(const Scan& given, const AtlasLevels& atlas,
                                     const HeadOptions& options, Stages& stages);

}  // namespace voxseg
