// From a model, in the input's units and double precision, to the tables that the passes read.
// A table depends on nothing but the model and the calibrations, so a saved model gives it again.
#pragma once

#include <span>
#include <vector>

#include "core/base/image.hpp"
#include "core/base/model.hpp"
#include "core/math/log2_of.hpp"
#include "core/math/lookup.hpp"

namespace voxseg {

/// A Potts field is a prior of its own, so it leaves the weights out.
enum class Weights { included, left_out };

/// Owns a TermTable's values.
class ClassTerms {
 public:
  /// All values are 0.
  ClassTerms(std::size_t classes, std::size_t channels, bool is_full);

  /// A voxel's cost plus `offset()` is -log2(weight * density * (2 pi)^(channels / 2)).
  ClassTerms(const Model& model, std::span<const Calibration> calibrations, Weights weights);

  operator TermTable() const { return table(); }
  [[nodiscard]] TermTable table() const { return {values_.data(), classes_, channels_, is_full_}; }
  [[nodiscard]] double offset() const { return offset_; }

  /// The mean, W and the normaliser.
  [[nodiscard]] std::span<float> of_class(std::size_t k) {
    return std::span(values_).subspan(k * table().stride(), table().stride());
  }
  [[nodiscard]] std::span<float> metric() { return std::span(values_).last(channels_); }

 private:
  std::vector<float> values_;
  std::uint32_t classes_;
  std::uint32_t channels_;
  bool is_full_;
  double offset_ = 0;
};

/// The layout of a model's table, without its values.
LookupTable lookup_shape(const Model& model);

/// Owns a LookupTable's values.
class LookupTerms {
 public:
  LookupTerms(const Model& model, std::span<const Calibration> calibrations);

  [[nodiscard]] LookupTable table() const {
    LookupTable table = shape_;
    table.values = values_.data();
    return table;
  }

 private:
  LookupTable shape_;
  Buffer<float> values_;
};

/// Half the squared Mahalanobis distance of class k's mean from class `from`, in bits.
float bits_between(const TermTable& terms, std::uint32_t k, std::uint32_t from);

}  // namespace voxseg
