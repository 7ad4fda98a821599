// The passes in which a voxel does not look at its neighbours.
#pragma once

#include <optional>

#include "core/ops/passes/arithmetic.hpp"
#include "core/ops/passes/label_histogram.hpp"
#include "core/ops/passes/moments.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// The scratch space of a GPU's general kernels. More would not stay in its second cache.
constexpr std::size_t kMostScoreBytes = std::size_t{32} << 20;

/// They add to the costs in EM, in labelling and in sweeps, and need samples of floats.
struct Priors {
  /// A volume for each class, or none.
  Volume<PriorCode> codes = {};
  /// See `with_prior`.
  float unit = 0;
};

/// A pass over a slab. Its table of classes is on the host.
struct Pass : Costs {
  PassKind kind;
  /// The patch's.
  Label* labels;
  std::optional<LabelHistogram>* histogram;
};

void on_cpu(const Pass& pass, const Slab& slab);
void on_gpu(const Pass& pass, const Slab& slab);

/// While it lasts, nothing but its passes and sweeps may change the scan.
class VoxelPasses final : public IntensityPasses {
 public:
  /// There is a window for each channel.
  VoxelPasses(Scan scan, std::vector<Window> windows, Priors priors = {})
      : scan_(std::move(scan)), windows_(std::move(windows)), priors_(std::move(priors)) {}

  Moments nearest_moments(const TermTable& terms) override;
  Moments mixture_moments(const TermTable& terms) override;

  /// Each voxel goes wholly to the class whose label it has.
  Moments label_moments(const TermTable& terms);

  /// Gives each voxel the label of its cheapest class; a tie goes to the first.
  void assign(const TermTable& terms);

  // For other operations on the classes' costs.

  [[nodiscard]] const Scan& scan() const { return scan_; }
  /// With the samples and the priors.
  [[nodiscard]] Footprint footprint(std::vector<Operand> more, std::size_t reach = 0,
                                    std::size_t counters = 0) const;
  [[nodiscard]] Costs costs(const Slab& slab, const TermTable& terms) const;
  /// Null unless the CPU keeps one for so many classes. Who changes a label must tell it.
  LabelHistogram* histogram(std::uint32_t classes);

 private:
  Moments run(PassKind kind, const TermTable& terms);

  Scan scan_;
  std::vector<Window> windows_;
  Priors priors_;
  std::optional<LabelHistogram> histogram_;
};

}  // namespace voxseg
