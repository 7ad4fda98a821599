// What Hounsfield units alone cannot tell, by morphology and by the evidence of connected
// components. docs/bodies.md describes it.
#pragma once

#include "core/model/memory_need.hpp"
#include "core/recipes/ct/ct_scan.hpp"

namespace voxseg {

/// The labels of the ct preset.
enum CtLabel : Label { kAir = 1, kLung, kFat, kSoftTissue, kBone };

/// Where fat gives way to lean tissue, in HU.
constexpr int kLightestFat = -30;

/// A table, clothes, cables and the walls between hollow organs are thinner than twice this, in a
/// human's mm.
constexpr double kThinMm = 3;

/// The patient's outline, with any lung that the field of view cuts open.
Region find_outline_of_patient(const CtScan& ct);

struct Body {
  Region whole;
  Region lungs;
  /// Hollow organs: the airways, the bowel and the sinuses.
  Region gas;
};

Body find_body(const CtScan& ct);

/// The bones with their marrow, and without what holds contrast agent. They lie within the
/// `tissue`.
Region find_bones(const CtScan& ct, const Region& tissue);

struct Anatomy {
  Body body;
  Region bones;
  /// The voxels below kHalfAir.
  Region dark;
  /// The mix of gas and matter in the bowel, which has the values of fat.
  Region stool;
};

Anatomy find_anatomy(const CtScan& ct);

MemoryNeed memory_for_anatomy(const JobShape& shape);

/// Corrects labels that were given by the values alone.
void apply_anatomy(const Anatomy& anatomy, const Volume<Label>& labels);

}  // namespace voxseg
