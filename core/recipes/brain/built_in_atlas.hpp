// The atlas of the head that is compiled in, and what the brain recipe needs of any such atlas.
#pragma once

#include <string_view>

#include "core/atlas/atlas.hpp"

namespace voxseg {

/// See `AtlasDescription::recipe`.
constexpr std::string_view kBrainRecipe = "brain";

/// Its output classes, from 0.
enum Tissue : std::size_t { kCsf, kGreyMatter, kWhiteMatter };
constexpr int kTissues = 3;

/// The intensity classes that the recipe knows by their names.
struct HeadClasses {
  /// Throws an input error if the table lacks one.
  explicit HeadClasses(const LabelTable& table);

  std::size_t soft_tissue;
  std::size_t vessel;
  std::size_t csf;
  std::size_t ventricle;
  std::size_t plexus;
  std::size_t cortex;
  std::size_t cerebellar_cortex;
  std::size_t white_matter;
  std::size_t brain_stem;
};

AtlasDescription built_in_description();
Atlas built_in_atlas();

/// Throws an input error unless the recipe can label with such an atlas.
void check_head_description(const AtlasDescription& description);

}  // namespace voxseg
