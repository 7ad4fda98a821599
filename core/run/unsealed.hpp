// The first release sealed nothing, so its results are known by how it wrote them.
#pragma once

#include "core/run/replacing.hpp"

namespace voxseg::run {

enum class Origin { other, ours, ours_if_unedited };

/// `all` are the run's outputs, which may vouch for it.
Origin origin_of_unsealed(const Output& output, std::span<const Output> all);

}  // namespace voxseg::run
