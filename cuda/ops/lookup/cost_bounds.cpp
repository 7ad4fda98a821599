#include "cuda/ops/lookup/cost_bounds.hpp"

#include "core/device/slab.hpp"

namespace voxseg::cuda {
namespace {

std::size_t classes_of(const LookupTable& table) {
  return std::size_t{table.groups} * LookupTable::kGroupClasses;
}

/// The mean of some classes' means, weighted to make M least.
std::vector<float> centres_of(const LookupTable& table) {
  std::vector<float> centres;
  for (std::uint32_t channel = 0; channel < table.channels; ++channel) {
    double sum = 0;
    double weight = 0;
    for (std::size_t k = 0; k < classes_of(table); k += 61) {
      const ChannelFactors own(table, k, channel);
      sum += own.scale * (own.scale * own.anchor - own.shift);
      weight += own.scale * own.scale;
    }
    centres.push_back(static_cast<float>(weight > 0 ? sum / weight : 0));
  }
  return centres;
}

}  // namespace

std::size_t bounds_size(const LookupTable& table) {
  return divide_up(classes_of(table), kStageClasses) * stage_size(table.channels);
}

std::optional<CostBounds> bounds_of(const LookupTable& table, const float* values,
                                    const Slab& slab) {
  const std::vector<float> centres = centres_of(table);
  FillBounds fill{{divide_up(classes_of(table), kStageClasses) * kStageClasses},
                  table,
                  slab.send<float>(centres),
                  slab.zeros<float>(bounds_size(table)),
                  slab.zeros<std::uint32_t>(1)};
  fill.table.values = values;
  on_gpu(fill, slab);
  if (slab.fetch(fill.is_beyond, 1)[0] != 0) return std::nullopt;
  return CostBounds{centres, fill.stages};
}

}  // namespace voxseg::cuda
