// The passes, written naively from their definitions: serial, in double precision and nats, with
// the C library's exp and log. They share no arithmetic with core/math but the random words.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/base/model.hpp"
#include "tests/support/loaded.hpp"

namespace voxseg::reference {

struct Volume {
  explicit Volume(const test::Voxels& voxels);

  Extent extent;
  /// By voxel and channel, clamped to the windows.
  std::vector<std::vector<double>> values;
  /// Inside, and within the windows.
  std::vector<bool> is_fitted;
  /// 0 is outside.
  std::vector<int> labels;
  std::vector<int> beliefs;
  /// What the priors add to the data terms, class by class.
  std::vector<double> prior_energies;
};

/// For each class the sums of r, of r z, and of r z z' in the shape of its W.
using Sums = std::vector<std::vector<double>>;

Sums nearest_sums(const Volume& volume, const TermTable& terms);
Sums label_sums(const Volume& volume, const TermTable& terms);
Sums mixture_sums(const Volume& volume, const TermTable& terms);

/// Minus the log of the mixture's density, summed over the voxels.
double mixture_energy(const Volume& volume, const TermTable& terms);

/// The data term of one voxel.
double data_energy(const Volume& volume, const TermTable& terms, std::size_t voxel, int label);

/// Calls `visit(neighbour, cost)` with what each would cost if its label were another.
void for_neighbours(const Volume& volume, const SweepRule& rule, std::size_t voxel,
                    const std::function<void(std::size_t, double)>& visit);

/// A weighted cost for each unequal pair.
double pair_energy(const Volume& volume, const SweepRule& rule);

/// The field's whole energy: the data terms and the pairs.
double field_energy(const Volume& volume, const TermTable& terms, const SweepRule& rule);

/// One sweep. Where a decision is too close for single precision to call, it follows `tested`,
/// which the sweep under test gave. Returns for how many labels it did.
int sweep(Volume& volume, const TermTable& terms, const SweepRule& rule, const Volume& tested);

/// Minus the log of a class's weighted density, by Gaussian elimination.
double energy_under(const Gaussian& gaussian, bool is_full, const std::vector<double>& values);

}  // namespace voxseg::reference
