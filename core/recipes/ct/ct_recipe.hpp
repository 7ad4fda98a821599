// The recipes of `--preset ct`. Both require Hounsfield units, and find the body in the whole scan.
#pragma once

#include "core/recipes/recipe.hpp"

namespace voxseg {

/// Air, lung, fat, soft tissue and bone.
constexpr int kCtClasses = 5;

/// Sets the options that the preset stands for.
void set_ct_defaults(FitOptions& options);

/// The preset's own classes. They are not fitted unless the user asks for a covariance, so that an
/// absent tissue cannot take another's voxels.
Model ct_classes();

/// What both recipes ask of their input.
class HounsfieldRecipe : public Recipe {
 public:
  using Recipe::Recipe;

  void check_channels(std::size_t channels) const final;
  [[nodiscard]] Padding padding() const final;

 private:
  [[nodiscard]] bool expects_tissues() const { return options().fit.classes == kCtClasses; }
};

/// Labels a CT with the classes that its options give, and no rules of anatomy. Five are taken to
/// be the preset's tissues, whoever gives them.
class CtByIntensityRecipe final : public HounsfieldRecipe {
 public:
  using HounsfieldRecipe::HounsfieldRecipe;

  [[nodiscard]] MemoryNeed memory(const JobShape& shape) const override;

 private:
  void label(Job& job) const override;
};

/// Labels a CT with the preset's classes, and corrects these by its anatomy.
class CtRecipe final : public HounsfieldRecipe {
 public:
  using HounsfieldRecipe::HounsfieldRecipe;

  [[nodiscard]] bool needs_sides() const override { return true; }
  [[nodiscard]] MemoryNeed memory(const JobShape& shape) const override;

 private:
  void label(Job& job) const override;
};

}  // namespace voxseg
