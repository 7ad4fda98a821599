// How an atlas is registered to a scan, from coarse to fine. An atlas's file holds its own
// schedule. Lengths are in the atlas's unit, and level 0 of its pyramid is the finest.
#pragma once

#include <cstddef>
#include <vector>

#include "core/registration/affine_registration.hpp"

namespace voxseg {

/// One round of the search among many affine starts.
struct SearchRound {
  std::size_t level;
  std::size_t samples;
  int steps;
  /// So many of the best go on, among those that agree with the header, and among the others.
  std::size_t kept;
};

/// Some steps of the displacement, and then perhaps one of the bias field.
struct DeformationStep {
  double sample_spacing;
  double node_spacing;
  std::size_t level;
  /// So many Gauss-Newton steps are taken.
  int steps;
  /// The strength of the Dirichlet prior that draws each class's histogram towards its group's.
  double pseudo_counts;
  /// The bias field's polynomial is updated up to this degree; 0 for not at all.
  int bias_degree;
};

struct Schedule {
  AffinePrior affine_prior;
  std::vector<SearchRound> search;
  /// The weight of the membrane energy, in nats a sample.
  double stiffness;
  /// The level at which the organ's outline is found, and how far from that samples are taken.
  std::size_t outline_level;
  double reach;
  /// How far the displacement's lattice extends beyond the outline.
  double margin;
  /// The level at which samples get their classes for the bias field, and the fit is judged.
  std::size_t class_level;
  /// The fit is judged between these two, so that one which fails ends early. The coarse steps all
  /// have the same samples, to which the bias field is fitted.
  std::vector<DeformationStep> coarse;
  std::vector<DeformationStep> fine;
};

}  // namespace voxseg
