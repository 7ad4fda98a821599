// The work that a GPU can be given, each turned into chunks of launches.
#pragma once

#include "core/backend.hpp"
#include "cuda/card.hpp"

namespace voxseg::cuda {

/// It holds a Turn.
std::unique_ptr<Backend> make_backend(Card& card, Job& job, const Voxels& voxels);

/// See `Device::look_up`.
void look_up(Launcher& launcher, Allowance& allowance, const LookupTable& table,
             std::span<const float> samples, std::span<std::uint16_t> cheapest);

void apply(Launcher& launcher, Allowance& allowance, const Stencil& stencil,
           const StencilData& data);

}  // namespace voxseg::cuda
