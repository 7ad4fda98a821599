#include "core/recipes/shared_atlas.hpp"

#include "core/recipes/atlas/atlas_recipe.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"

namespace voxseg {

AtlasFile::AtlasFile(std::string own_name, std::string own_bytes)
    : name(std::move(own_name)), bytes(std::move(own_bytes)) {
  concerning(name, [&] {
    // Format 1 left its anatomy to the program, and the built-in atlas still has that.
    header = parse_atlas_header(bytes, built_in_description);
    const AtlasDescription& description = header.shape.description;
    if (is_of_head()) return check_head_description(description);
    if (description.recipe == kAtlasRecipe) return check_atlas_description(description);
    throw input_error("it is for the recipe '" + description.recipe + "', which this voxseg lacks",
                      "Use a later voxseg");
  });
}

bool AtlasFile::is_of_head() const {
  return header.shape.description.recipe == kBrainRecipe;
}

void SharedAtlas::start() {
  std::call_once(once_, [&] {
    loaded_ = std::async(std::launch::async, [this] {
      std::optional<AtlasPyramid> atlas;
      with_threads(threads_, [&] {
        if (!file_) return void(atlas.emplace(built_in_atlas()));
        concerning(file_->name, [&] { atlas.emplace(parse_atlas(file_->bytes, file_->header)); });
      });
      return std::move(atlas.value());
    });
  });
}

const AtlasPyramid& SharedAtlas::get() {
  start();
  return std::shared_future(loaded_).get();
}

double atlas_seconds(const Extent& extent) {
  // From `scripts/bench jobs device-choice`.
  constexpr double kRegistrationSeconds = 3.3;
  constexpr double kVoxelSeconds = 40e-9;
  return kRegistrationSeconds + kVoxelSeconds * static_cast<double>(extent.voxels());
}

std::vector<ClassSummary> structures_of(const LabelTable& table) {
  std::vector<ClassSummary> rows;
  for (const std::size_t index : table.structures()) {
    const AtlasLabel& label = table.labels[index];
    rows.push_back({label.number, label.name, 0, 0, {}, {}});
    rows.back().colour = label.colour;
  }
  return rows;
}

}  // namespace voxseg
