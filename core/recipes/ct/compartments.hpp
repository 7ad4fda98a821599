// Where a patient's compartments lie. They follow from the whole scan's anatomy, and the labels
// then say which of their voxels are fat or muscle. docs/bodies.md describes the steps.
#pragma once

#include "core/recipes/ct/anatomy.hpp"

namespace voxseg {

struct Chest {
  Region left_lung;
  /// The trachea and the large bronchi, with the pharynx if that is open to them.
  Region airways;
};

Chest divide_chest(const CtScan& ct, const Anatomy& anatomy);

Region find_cranial_cavity(const CtScan& ct, const Anatomy& anatomy);

struct BodyWall {
  /// What lies outside the muscles.
  Region subcutaneous;
  /// The cavities of the chest, the abdomen and the pelvis.
  Region visceral;
  /// Where soft tissue is skeletal muscle.
  Region muscular;
};

BodyWall find_body_wall(const CtScan& ct, const Anatomy& anatomy, const Region& cranial_cavity);

struct Compartments {
  Chest chest;
  Region cranial_cavity;
  BodyWall wall;
};

}  // namespace voxseg
