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

SharedAtlas::SharedAtlas(const std::shared_ptr<const AtlasFile>& file)
    : atlas_([file] {
        if (!file) return AtlasPyramid(built_in_atlas());
        return concerning(file->name,
                          [&] { return AtlasPyramid(parse_atlas(file->bytes, file->header)); });
      }),
      head_([this] { return PreparedAtlas(atlas_.get()); }),
      parcels_(built_in_parcels),
      mni_(built_in_template) {}

double atlas_seconds(const Extent& extent) {
  // From `scripts/bench jobs device-choice`.
  constexpr double kRegistrationSeconds = 3.3;
  constexpr double kVoxelSeconds = 40e-9;
  return kRegistrationSeconds + kVoxelSeconds * static_cast<double>(extent.voxels());
}

ClassSummary row_of(const AtlasLabel& label) {
  ClassSummary row{label.number, label.name, 0, 0, {}, {}};
  row.colour = label.colour;
  return row;
}

std::vector<ClassSummary> structures_of(const LabelTable& table) {
  std::vector<ClassSummary> rows;
  for (const std::size_t index : table.structures()) rows.push_back(row_of(table.labels[index]));
  return rows;
}

}  // namespace voxseg
