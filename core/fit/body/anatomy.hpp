// What Hounsfield units alone cannot tell. docs/bodies.md has the rules.
#pragma once

#include "core/fit/body/ct_scan.hpp"

namespace voxseg {

/// The labels of the ct preset.
enum CtLabel : Label { kAir = 1, kLung, kFat, kSoftTissue, kBone };

/// Where lung gives way to tissue, in HU.
constexpr int kDensestLung = -260;

/// The most that finding a body and its bones holds at one time.
constexpr std::size_t kAnatomyRegions = 22;

struct Body {
  Region whole;
  Region lungs;
};

Body find_body(const CtScan& ct);

/// With their marrow, and without what holds contrast agent. They lie within the `tissue`.
Region find_bones(const CtScan& ct, const Region& tissue);

struct Anatomy {
  Body body;
  Region bones;
  /// More air than tissue.
  Region gas;
};

/// The scan is in Hounsfield units.
Anatomy find_anatomy(const Scan& scan);

/// Corrects labels that were given by the values alone.
void apply_anatomy(const Anatomy& anatomy, const Volume<Label>& labels);

}  // namespace voxseg
