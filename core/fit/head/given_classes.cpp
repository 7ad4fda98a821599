#include "core/fit/head/given_classes.hpp"

#include <algorithm>
#include <map>

#include "core/fit/head/head.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

/// From 1, or 0 where no class is preferred to all others.
std::size_t class_at(GivenClasses given, std::size_t voxel, std::size_t voxels) {
  if (!given.init.empty()) return given.init[voxel];
  std::size_t likeliest = 0;
  for (std::size_t k = 0; k < given.priors.size() / voxels; ++k) {
    if (given.priors[k * voxels + voxel] != 0) continue;
    if (likeliest != 0) return 0;
    likeliest = k + 1;
  }
  return likeliest;
}

}  // namespace

bool has_class_beyond(const Scan& scan, const Scan& brain, GivenClasses given) {
  struct Count {
    int all = 0;
    int within = 0;
  };
  const VoxelList voxels = sample_voxels(scan, 1 << 15);
  const std::vector<Label> within = bytes_at(scan, brain.labels, voxels);
  std::map<std::size_t, Count> counts;
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    Count& count = counts[class_at(given, voxels[i], scan.grid.extent.voxels())];
    ++count.all;
    count.within += within[i] != kOutside ? 1 : 0;
  }
  counts.erase(0);
  // Of three, none is the scalp, though a blurred prior for CSF may be the only one there.
  return counts.size() > kTissues && std::ranges::any_of(counts, [](const auto& entry) {
           return 20 * entry.second.within < entry.second.all;
         });
}

}  // namespace voxseg
