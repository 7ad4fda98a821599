// Labels a scan of any organ, in any contrast, under an atlas from `voxseg atlas --labels`.
//
// The atlas is registered with histograms for its classes. Each class then gets a Gaussian from the
// voxels well within it, and the background around the organ a mixture of them. The voxels are
// labelled by these, by the atlas's priors and by the Markov field.
#pragma once

#include "core/recipes/recipe.hpp"
#include "core/recipes/shared_atlas.hpp"

namespace voxseg {

/// See `AtlasDescription::recipe`.
constexpr std::string_view kAtlasRecipe = "atlas";

/// Sets the options that such an atlas stands for.
void set_atlas_defaults(FitOptions& options);

/// Throws an input error unless the recipe can label with such an atlas.
void check_atlas_description(const AtlasDescription& description);

class AtlasRecipe final : public Recipe {
 public:
  /// The atlas must outlive it. Unless the user `insists_on_bias`, a scan whose values are no
  /// magnitudes, such as a CT, is labelled without a bias field.
  AtlasRecipe(SegmentOptions options, SharedAtlas& atlas, bool has_sides, bool insists_on_bias)
      : Recipe(std::move(options)),
        atlas_(atlas),
        has_sides_(has_sides),
        insists_on_bias_(insists_on_bias) {}

  [[nodiscard]] bool needs_sides() const override { return has_sides_; }
  void prepare() const override { atlas_.start(); }
  [[nodiscard]] double cpu_seconds(const JobShape& shape) const override {
    return Recipe::cpu_seconds(shape) + atlas_seconds(shape.grid.extent);
  }
  [[nodiscard]] MemoryNeed memory(const JobShape& shape) const override;
  [[nodiscard]] std::size_t table_bytes(const JobShape& shape) const override;
  void check_values(const Inputs& inputs) const override {
    if (insists_on_bias_) Recipe::check_values(inputs);
  }

 private:
  void label(Job& job) const override;

  SharedAtlas& atlas_;
  bool has_sides_;
  bool insists_on_bias_;
};

}  // namespace voxseg
