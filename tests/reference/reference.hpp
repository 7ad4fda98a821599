// The passes, written naively from their definitions: serial, in double precision and nats, with
// the C library's exp and log. They share no arithmetic with core/math but the random words.
#pragma once

#include <cstdint>
#include <vector>

#include "core/backend.hpp"

namespace voxseg::reference {

struct Volume {
  explicit Volume(const Voxels& voxels);

  Extent extent;
  std::vector<double> values;
  /// 0 is outside.
  std::vector<int> labels;
  double low;
  double high;
};

/// Sums of r, r z and r z^2.
struct Sums {
  double weight = 0;
  double first = 0;
  double second = 0;
};

std::vector<Sums> nearest_sums(const Volume& volume, ClassTerms terms);
std::vector<Sums> label_sums(const Volume& volume, ClassTerms terms);
std::vector<Sums> mixture_sums(const Volume& volume, ClassTerms terms);

/// Minus the log of the mixture's density, summed over the voxels.
double mixture_energy(const Volume& volume, ClassTerms terms);

/// The data term of one voxel.
double data_energy(const Volume& volume, ClassTerms terms, std::size_t voxel, int label);

/// The field's whole energy: data terms, and a weighted cost for each unequal pair.
double field_energy(const Volume& volume, ClassTerms terms, const SweepRule& rule);

/// One Metropolis sweep. Where a decision is too close for single precision to call, it follows
/// `tie_breaks`, the labels that the sweep under test gave. Returns how often it did.
int sweep(Volume& volume, ClassTerms terms, const SweepRule& rule,
          std::span<const Label> tie_breaks);

}  // namespace voxseg::reference
