// The table that `voxseg atlas --labels` names. docs/atlas.md has its columns.
#pragma once

#include "core/recipes/atlas/organ_atlas.hpp"
#include "core/run/context.hpp"

namespace voxseg::run {

/// Throws an input error that names the line, unless the rows are as `OrganAtlasMaker` needs them.
std::vector<LabelRow> read_label_rows(const io::Path& path, Context& context);

}  // namespace voxseg::run
