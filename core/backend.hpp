// What the drivers in core/algo ask of a processor. A back end owns one volume's resident voxels
// and offers one call per pass; models, schedules and stop rules stay with the drivers. Every back
// end returns the same bits, because all take their per-voxel arithmetic from core/math.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/grid.hpp"
#include "core/math/gaussian.hpp"
#include "core/math/label.hpp"
#include "core/math/site_update.hpp"

namespace voxseg {

/// One term per class, in label order.
using ClassTerms = std::span<const ClassTerm>;

/// Sums of r, r z and r z^2, where r is the class's share of a voxel and z the voxel's deviation
/// under the class's term. The units are in core/math/gaussian.hpp.
struct ClassMoments {
  std::int64_t weight = 0;
  std::int64_t first = 0;
  std::int64_t second = 0;

  void add(const PartialMoments& partial, std::int64_t times = 1) {
    weight += times * static_cast<std::int32_t>(partial.weight);
    first += times * static_cast<std::int32_t>(partial.first);
    second += times * static_cast<std::int32_t>(partial.second);
  }
  bool operator==(const ClassMoments&) const = default;
};

/// A pass's sums over the voxels that are inside and within the window.
struct Moments {
  std::vector<ClassMoments> classes;
  /// The sum of `mixture_cost`; only `mixture_moments` sets it.
  std::int64_t cost = 0;

  bool operator==(const Moments&) const = default;
};

/// The passes that ignore where voxels lie, and so can also run on a histogram.
class IntensityPasses {
 public:
  virtual ~IntensityPasses() = default;

  /// k-means: each voxel goes wholly to the nearest mean; a tie, to the first.
  virtual Moments nearest_moments(ClassTerms terms) = 0;

  /// EM: each voxel is shared in proportion to 2^-cost.
  virtual Moments mixture_moments(ClassTerms terms) = 0;
};

class Backend : public IntensityPasses {
 public:
  /// Gives each voxel the label of its cheapest class; a tie goes to the first.
  virtual void assign(ClassTerms terms) = 0;

  /// Each voxel goes wholly to the class whose label it has.
  virtual Moments label_moments(ClassTerms terms) = 0;

  /// One Metropolis update of every voxel. Returns the number that changed.
  virtual std::uint64_t sweep(ClassTerms terms, const SweepRule& rule) = 0;

  /// Brings `Voxels::labels` up to date.
  virtual void collect_labels() = 0;
};

using SampleView = std::variant<std::span<const std::uint16_t>, std::span<const float>>;

/// A volume in host memory, which must outlive the back end that it is given to.
struct Voxels {
  Extent extent;
  SampleView samples;
  std::span<Label> labels;
  Window window;
};

struct LaunchRecord {
  std::uint64_t launches = 0;
  double longest_ms = 0;
};

/// A processor that has been started. It serves any number of volumes, one after another.
class Device {
 public:
  virtual ~Device() = default;

  /// "cpu" or "cuda:N".
  [[nodiscard]] virtual std::string name() const = 0;

  /// The back end must not outlive the device.
  virtual std::unique_ptr<Backend> load(const Voxels& voxels) = 0;

  /// The kernel launches since the last `load`.
  [[nodiscard]] virtual LaunchRecord launch_record() const = 0;
};

}  // namespace voxseg
