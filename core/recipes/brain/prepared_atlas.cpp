#include "core/recipes/brain/prepared_atlas.hpp"

#include "core/recipes/brain/label_rules.hpp"

namespace voxseg {

PreparedAtlas::PreparedAtlas(const AtlasPyramid& own)
    : pyramid(own),
      rules(label_rules(own)),
      calvariae{calvaria_of(own.cells_within(Zone::margin), {}),
                calvaria_of(own.cells_within(Zone::surroundings), {})} {}

}  // namespace voxseg
