// `Fractions::split` for one channel, for a block of a row at a time.
#include "core/ops/apply.hpp"
#include "core/ops/fractions/arithmetic.hpp"
#include "core/ops/passes/block.hpp"
#include "core/ops/sweep/label_supports.hpp"

namespace voxseg::cpu {
namespace {

class FractionBlocks {
 public:
  FractionBlocks(const Fractions& op, const Voxels& voxels)
      : op_(op),
        voxels_(voxels),
        block_(voxels),
        supports_(op.weights),
        classes_(op.terms.classes) {}

  void find(Place place) {
    const Range range = place.voxels(voxels_.extent);
    const bool has_inside = block_.load_labels(voxels_, range);
    copy_bytes(block_.labels.data(), range.size(), op_.bases + range.begin);
    if (!has_inside) {
      std::fill_n(op_.partners + range.begin, range.size(), kOutside);
      std::fill_n(op_.parts + range.begin, range.size(), 0);
      return;
    }
    block_.load_samples(voxels_, range);
    supports_.load(voxels_.labels.data(), voxels_.extent, place);
    split(range);
  }

 private:
  /// Of each voxel, for one class.
  struct Evidence {
    Lanes<std::int32_t> supports;
    Lanes<float> deviations;
  };

  /// Sets that of each class, and returns that of each voxel's own.
  Evidence weigh(const Lanes<std::uint32_t>& labels) {
    const UsedLanes lanes = block_.lanes;
    Evidence own{};
    for (std::uint32_t k = 0; k < op_.terms.classes; ++k) {
      Lanes<std::int16_t> supports;
      supports_.find(lanes, static_cast<Label>(k + 1), supports);
      Lanes<float> deviations;
      block_.deviations(op_.terms, k, 0, deviations);
      Evidence& evidence = classes_[k];
      for (const std::size_t i : lanes) {
        const std::int32_t support = evidence.supports[i] = supports[i];
        const float deviation = evidence.deviations[i] =
            bounded(deviations[i], kMostMixingDeviation);
        own.supports[i] = labels[i] == k + 1 ? support : own.supports[i];
        own.deviations[i] = labels[i] == k + 1 ? deviation : own.deviations[i];
      }
    }
    return own;
  }

  void split(Range range) {
    const UsedLanes lanes = block_.lanes;
    Lanes<std::uint32_t> labels;
    for (const std::size_t i : lanes) labels[i] = block_.labels[i];
    const Evidence own = weigh(labels);
    Lanes<std::uint32_t> partners = labels;
    Lanes<float> gains{};
    Lanes<float> parts{};
    const std::int32_t least_support = op_.has_lone_classes ? 0 : 1;
    for (std::uint32_t other = 1; other <= op_.terms.classes; ++other) {
      const Evidence& evidence = classes_[other - 1];
      for (const std::size_t i : lanes) {
        Mix mix;
        mix.add(own.deviations[i], evidence.deviations[i]);
        const Fractions::Guess offered = op_.guess(mix, own.supports[i], evidence.supports[i]);
        const bool is_better = (labels[i] != kOutside) & (labels[i] != other) &
                               (evidence.supports[i] >= least_support) & (offered.gain > gains[i]);
        partners[i] = is_better ? other : partners[i];
        gains[i] = is_better ? offered.gain : gains[i];
        parts[i] = is_better ? offered.part : parts[i];
      }
    }
    std::transform(partners.data(), partners.data() + range.size(), op_.partners + range.begin,
                   [](std::uint32_t label) { return static_cast<Label>(label); });
    std::copy_n(parts.data(), range.size(), op_.parts + range.begin);
  }

  const Fractions op_;
  const Voxels& voxels_;
  Block block_;
  LabelSupports supports_;
  std::vector<Evidence> classes_;
};

}  // namespace
}  // namespace voxseg::cpu

void voxseg::on_cpu(const Fractions& op, const Slab& slab) {
  if (op.terms.channels > 1) return on_cpu<Fractions>(op, slab);
  const Costs costs{op.samples, op.terms, nullptr, 0};
  const cpu::Voxels voxels(costs, slab.extent, const_cast<Label*>(slab.patch.labels));
  cpu::find_in_blocks(slab, [&] { return cpu::FractionBlocks(op, voxels); });
}
