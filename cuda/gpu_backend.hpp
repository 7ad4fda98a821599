// The work that a GPU can be given, each turned into chunks of launches.
#pragma once

#include "core/backend.hpp"
#include "cuda/allowance.hpp"
#include "cuda/launcher.hpp"

namespace voxseg::cuda {

/// `copier` moves the voxels, so that a slab can travel while another is worked on.
std::unique_ptr<Backend> make_backend(Launcher& launcher, Launcher& copier, Allowance& allowance,
                                      const Voxels& voxels, std::optional<std::size_t> forced_period = {});

/// See `Device::look_up`.
void look_up(Launcher& launcher, Allowance& allowance, const LookupTable& table,
             std::span<const float> samples, std::span<std::uint16_t> cheapest);

void apply(Launcher& launcher, Allowance& allowance, const Stencil& stencil,
           const StencilData& data);

}  // namespace voxseg::cuda
