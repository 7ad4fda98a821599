// Deals with what would mislead a fit, before it runs: the spikes of heavy-tailed noise, and
// classes that are too small for k-means to find.
#pragma once

#include "core/model/fit_state.hpp"

namespace voxseg {

/// The state's scan loses its spikes. If an automatic start has small classes, it gets a fixed
/// model that includes them. A model that is fixed already, and k-means alone, are not screened.
void screen(FitState& state, const FitOptions& options, StageLog& stages);

MemoryNeed memory_to_screen(const JobShape& shape, const FitOptions& options);

}  // namespace voxseg
