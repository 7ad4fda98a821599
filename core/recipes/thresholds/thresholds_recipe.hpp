#pragma once

#include "core/recipes/recipe.hpp"

namespace voxseg {

/// Fixed borders between the classes, in one channel. Nothing is fitted.
class ThresholdsRecipe final : public Recipe {
 public:
  /// A CT's values must be Hounsfield units.
  ThresholdsRecipe(SegmentOptions options, bool is_ct)
      : Recipe(std::move(options)), is_ct_(is_ct) {}

  void check_channels(std::size_t channels) const override;
  [[nodiscard]] MemoryNeed memory(const JobShape& shape) const override;
  [[nodiscard]] Padding padding() const override;

 private:
  void label(Job& job) const override;

  bool is_ct_;
};

}  // namespace voxseg
