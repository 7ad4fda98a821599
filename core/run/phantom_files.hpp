#pragma once

#include <optional>

#include "core/io/voxel_type.hpp"
#include "core/phantom/phantom.hpp"
#include "core/run/context.hpp"

namespace voxseg::run {

struct PhantomRequest {
  io::Path output;
  std::optional<io::Path> truth;
  std::optional<io::Path> fractions;
  std::optional<io::Path> bias_output;
  io::VoxelType type = io::VoxelType::int16;
  bool overwrites = false;
  PhantomOptions options;
};

/// Makes the phantom, and commits its files.
void write_phantom(const PhantomRequest& request, Context& context);

}  // namespace voxseg::run
