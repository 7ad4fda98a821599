// The EM pass. Layout: cuda/tile.cuh. It reads a sample and a label per voxel (3 or 5 bytes), and
// is bound by arithmetic: an exp per class and a log and a division per voxel.
#include "cuda/tile.cuh"

namespace voxseg::cuda {
namespace {

/// Few classes: a voxel's densities stay in registers, so each is computed once.
template <class Sample, unsigned kClasses>
__global__ void __launch_bounds__(kBlockThreads)
    sum_small_mixture(const __grid_constant__ TileArguments arguments) {
  const ClassTerm* terms = arguments.classes.terms;
  BlockSums sums(kSumsPerClass * kClasses);
  for_tiles<Sample>(arguments, [&](const LaneVoxels& lane) {
    PartialMoments partials[kClasses];
    std::uint32_t lane_cost = 0;
#pragma unroll
    for (unsigned i = 0; i < kLaneVoxels; ++i) {
      const float sample = lane.samples[i];
      float least = cost(terms[0], sample);
#pragma unroll
      for (unsigned k = 1; k < kClasses; ++k) least = at_most(cost(terms[k], sample), least);
      float densities[kClasses];
      float total = 0;
#pragma unroll
      for (unsigned k = 0; k < kClasses; ++k) {
        densities[k] = relative_density(cost(terms[k], sample), least);
        total = k == 0 ? densities[k] : total + densities[k];
      }
      const float whole = share_per_density(total);
      const float to_share = lane.counted[i] ? whole : 0;
      const std::uint32_t voxel_cost = mixture_cost(least, total);
      lane_cost += lane.counted[i] ? voxel_cost : 0;
#pragma unroll
      for (unsigned k = 0; k < kClasses; ++k) {
        add_moments(partials[k], densities[k] * to_share, deviation(terms[k], sample));
      }
    }
    sums.add_total(lane_cost);
#pragma unroll
    for (unsigned k = 0; k < kClasses; ++k) sums.add_class(k, partials[k]);
  });
  sums.flush(arguments.counters);
}

/// Any number of classes: three loops over them, and each density is computed twice.
template <class Sample>
__global__ void __launch_bounds__(kBlockThreads)
    sum_any_mixture(const __grid_constant__ TileArguments arguments) {
  const ClassTable& classes = arguments.classes;
  BlockSums sums(kSumsPerClass * classes.count);
  for_tiles<Sample>(arguments, [&](const LaneVoxels& lane) {
    const auto for_classes = [&](const auto& visit) {
#pragma unroll 1
      for (unsigned k = 0; k < classes.count; ++k) visit(k, classes.terms[k]);
    };
    const float(&x)[kLaneVoxels] = lane.samples;
    float least[kLaneVoxels];
    for_voxels([&](unsigned i) { least[i] = INFINITY; });
    for_classes([&](unsigned, ClassTerm term) {
      for_voxels([&](unsigned i) { least[i] = at_most(cost(term, x[i]), least[i]); });
    });
    float total[kLaneVoxels] = {};
    for_classes([&](unsigned, ClassTerm term) {
      for_voxels([&](unsigned i) { total[i] += relative_density(cost(term, x[i]), least[i]); });
    });
    float to_share[kLaneVoxels];
    std::uint32_t lane_cost = 0;
    for_voxels([&](unsigned i) {
      to_share[i] = lane.counted[i] ? share_per_density(total[i]) : 0;
      lane_cost += lane.counted[i] ? mixture_cost(least[i], total[i]) : 0;
    });
    sums.add_total(lane_cost);
    for_classes([&](unsigned k, ClassTerm term) {
      PartialMoments partial;
      for_voxels([&](unsigned i) {
        add_moments(partial, relative_density(cost(term, x[i]), least[i]) * to_share[i],
                    deviation(term, x[i]));
      });
      sums.add_class(k, partial);
    });
  });
  sums.flush(arguments.counters);
}

constexpr const char* kName = "an EM pass";

template <unsigned kClasses>
Kernel<TileArguments> small_mixture(SampleType type) {
  return tile_kernel(kName, type, kClasses, sum_small_mixture<std::uint16_t, kClasses>,
                     sum_small_mixture<float, kClasses>);
}

}  // namespace

Kernel<TileArguments> mixture_kernel(SampleType type, unsigned classes) {
  if (classes == 2) return small_mixture<2>(type);
  if (classes == 3) return small_mixture<3>(type);
  if (classes == 4) return small_mixture<4>(type);
  if (classes == 5) return small_mixture<5>(type);
  return tile_kernel(kName, type, classes, sum_any_mixture<std::uint16_t>, sum_any_mixture<float>);
}

}  // namespace voxseg::cuda
