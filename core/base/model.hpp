#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace voxseg {

/// In the input's units.
struct Gaussian {
  int label = 0;
  double weight = 0;
  std::vector<double> mean;
  /// The variances or, in a full model, the lower triangle packed by rows. Positive definite.
  std::vector<double> covariance;
  /// May be empty.
  std::string name = {};

  bool operator==(const Gaussian&) const = default;
};

/// Its labels rise.
struct Model {
  bool is_full = false;
  std::vector<Gaussian> classes;

  [[nodiscard]] std::size_t channels() const { return classes.front().mean.size(); }
  bool operator==(const Model&) const = default;
};

}  // namespace voxseg
