// The passes' kernels, and the arguments that sweeps share with them.
#pragma once

#include "core/device/layout.hpp"
#include "core/ops/passes/arithmetic.hpp"
#include "cuda/ops/passes/plain_terms.hpp"
#include "cuda/runtime/kernel.hpp"

namespace voxseg::cuda {

/// Up to so many channels, a thread keeps many voxels in its registers.
constexpr unsigned kMostFastChannels = 4;

/// The terms of one channel. They travel in the launch's parameters, which saves a copy per pass.
struct ClassTable {
  std::uint32_t count;
  ClassTerm terms[kMaxClasses];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.
};

/// Whatever a tuned kernel works with. Each reads the classes in one of the two forms, and `terms`
/// are in GPU memory.
struct PassArguments : Costs {
  Label* labels;
  Counter* counters;
  ClassTable classes;
};

struct TileArguments : PassArguments {
  PassKind pass;
  PlainTerms plain;
  std::uint64_t first_tile;
  std::uint64_t end_tile;
  /// That a block takes at a time.
  std::uint32_t block_voxels;
};

/// For one channel. They read `classes`. Only labelling takes priors, and then samples of floats.
Kernel<TileArguments> hard_kernel(PassKind pass, bool is_float, unsigned classes, bool has_priors);
Kernel<TileArguments> mixture_kernel(bool is_float, unsigned classes);
/// For two channels to kMostFastChannels. Each warp keeps all sums in shared memory, which bounds
/// the classes. It reads `terms`.
constexpr unsigned kMostFastClasses = 64;
Kernel<TileArguments> few_channels_kernel(PassKind pass, const TermTable& terms);
/// For more, up to kMostSteppedChannels, if the GPU has the shared memory. They read `terms`.
constexpr unsigned kMostSteppedChannels = 16;
/// For diagonal classes, which is what k-means has.
Kernel<TileArguments> many_channels_kmeans_kernel(const TermTable& terms);
/// For the other passes.
struct SteppedKernel {
  Kernel<TileArguments> kernel;
  unsigned block_voxels;
};
SteppedKernel many_diagonal_kernel(const TermTable& terms);
SteppedKernel many_full_kernel(const TermTable& terms, std::size_t most_shared_bytes);

}  // namespace voxseg::cuda
