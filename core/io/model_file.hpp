// Models as JSON, which people also write by hand or from NumPy.
#pragma once

#include <string>
#include <vector>

#include "core/base/model.hpp"
#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// Throws an input error that names the class and the field. May add to `warnings`.
Model read_model(const Path& path, std::vector<std::string>& warnings);

/// A class to a line. It reads back to the same bits.
std::string model_text(const Model& model);

}  // namespace voxseg::io
