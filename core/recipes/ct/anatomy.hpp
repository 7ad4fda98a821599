// What Hounsfield units alone cannot tell, by thresholds, morphology and measures of connected
// components. docs/bodies.md describes the rules.
#pragma once

#include "core/model/memory_need.hpp"
#include "core/recipes/ct/ct_scan.hpp"

namespace voxseg {

/// The labels of the ct preset.
enum CtLabel : Label { kAir = 1, kLung, kFat, kSoftTissue, kBone };

/// Where lung gives way to tissue, in HU.
constexpr int kDensestLung = -260;

/// A voxel below this, in HU, holds more air than tissue.
constexpr int kHalfAir = -500;

struct Body {
  Region whole;
  Region lungs;
};

Body find_body(const CtScan& ct);

/// The bones with their marrow, and without what holds contrast agent. They lie within the
/// `tissue`.
Region find_bones(const CtScan& ct, const Region& tissue);

struct Anatomy {
  Body body;
  Region bones;
  /// The voxels below kHalfAir.
  Region gas;
};

/// The scan is in Hounsfield units.
Anatomy find_anatomy(const Scan& scan);

MemoryNeed memory_for_anatomy(const JobShape& shape);

/// Corrects labels that were given by the values alone.
void apply_anatomy(const Anatomy& anatomy, const Volume<Label>& labels);

}  // namespace voxseg
