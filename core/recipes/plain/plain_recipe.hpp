#pragma once

#include "core/recipes/recipe.hpp"

namespace voxseg {

/// Gaussian classes under a Markov field, for any volume.
class PlainRecipe final : public Recipe {
 public:
  using Recipe::Recipe;

 private:
  void label(Job& job) const override;
};

}  // namespace voxseg
