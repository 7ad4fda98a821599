// What the drivers in core/fit ask of a processor. A back end owns one volume's resident voxels
// and offers one call per pass; models, schedules and stop rules stay with the drivers. Every back
// end returns the same bits, because all take their per-voxel arithmetic from core/math.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/grid.hpp"
#include "core/math/label.hpp"
#include "core/math/lookup.hpp"
#include "core/math/prior.hpp"
#include "core/math/site_update.hpp"
#include "core/stencil.hpp"

namespace voxseg {

/// A pass's sums over the voxels that are inside and within the windows.
struct Moments {
  explicit Moments(const TermTable& terms) : sums(std::size_t{terms.classes} * terms.stride()) {}

  /// Class by class, as TermTable says. The units are in core/math/gaussian.hpp.
  std::vector<std::int64_t> sums;
  /// The sum of `mixture_cost`; only `mixture_moments` sets it.
  std::int64_t cost = 0;

  /// Adds `times` voxels with the samples `x` to class k.
  template <unsigned kRoom>
  void add(const TermTable& terms, std::uint32_t k, const Point<kRoom>& x, float share,
           std::int64_t times = 1) {
    std::int64_t* sum = &sums[std::size_t{k} * terms.stride()];
    for_moments(terms, k, x, share,
                [&](std::uint32_t term) { *sum++ += times * static_cast<std::int32_t>(term); });
  }
  bool operator==(const Moments&) const = default;
};

struct SweepResult {
  /// Voxels that took another label.
  std::int64_t changed = 0;
  /// By how much the summed weight of the unequal pairs has grown.
  std::int64_t cut = 0;

  SweepResult& operator+=(const SweepResult& other) {
    changed += other.changed;
    cut += other.cut;
    return *this;
  }
  bool operator==(const SweepResult&) const = default;
};

/// The passes that ignore where voxels lie, and so can also run on a histogram.
class IntensityPasses {
 public:
  virtual ~IntensityPasses() = default;

  /// k-means: each voxel goes wholly to the nearest mean; a tie, to the first.
  virtual Moments nearest_moments(const TermTable& terms) = 0;

  /// EM: each voxel is shared in proportion to 2^-cost.
  virtual Moments mixture_moments(const TermTable& terms) = 0;
};

class Backend : public IntensityPasses {
 public:
  /// Gives each voxel the label of its cheapest class; a tie goes to the first.
  virtual void assign(const TermTable& terms) = 0;

  /// Each voxel goes wholly to the class whose label it has.
  virtual Moments label_moments(const TermTable& terms) = 0;

  /// One update of every voxel. Mean field needs `Voxels::beliefs`.
  virtual SweepResult sweep(const TermTable& terms, const SweepRule& rule) = 0;

  /// Brings `Voxels::labels` up to date.
  virtual void collect_labels() = 0;
};

using SampleView = std::variant<std::span<const std::uint16_t>, std::span<const float>>;

/// They add to the costs in `mixture_moments`, `assign` and `sweep`, and need samples of floats.
struct PriorView {
  /// A volume for each class, or none.
  std::span<const PriorCode> codes = {};
  /// See `with_prior`.
  float unit = 0;
};

/// A volume in host memory, which must outlive the back end that it is given to.
struct Voxels {
  Extent extent;
  SampleView samples;
  std::span<Label> labels;
  /// One for each channel.
  std::vector<Window> windows;
  /// For mean field, a volume for each class. It is the back end's to use as scratch space.
  std::span<Belief> beliefs = {};
  PriorView priors = {};
};

/// What a job has asked of a GPU.
struct LaunchRecord {
  std::uint64_t launches = 0;
  double longest_ms = 0;
  double total_ms = 0;
  /// The most parts into which the data had to be cut to fit.
  std::size_t slabs = 0;
};

/// A processor that has been started. It serves any number of jobs.
class Device {
 public:
  virtual ~Device() = default;

  /// "cpu" or "cuda:N".
  [[nodiscard]] virtual std::string name() const = 0;

  /// The same processor, with no record of launches or of a shortage of memory. Each such handle
  /// may be used on a thread of its own.
  [[nodiscard]] virtual std::unique_ptr<Device> for_job() const = 0;

  /// The back end must not outlive the device. Until it is gone, this handle takes no other work,
  /// and other jobs may have to wait.
  virtual std::unique_ptr<Backend> load(const Voxels& voxels) = 0;

  /// Sets `cheapest` to the index of each voxel's cheapest class; a tie goes to the first.
  virtual void look_up(const LookupTable& table, std::span<const float> samples,
                       std::span<std::uint16_t> cheapest) = 0;

  /// Writes the stencil's results for every voxel.
  virtual void apply(const Stencil& stencil, const StencilData& data) = 0;

  /// After a device error: whether it was for want of memory, and a new try will ask for less.
  virtual bool shrink() { return false; }

  [[nodiscard]] virtual LaunchRecord launch_record() const { return {}; }
};

}  // namespace voxseg
