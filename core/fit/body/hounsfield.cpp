#include "core/fit/body/hounsfield.hpp"

#include <fmt/core.h>

#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

std::span<const double> between(std::span<const double> values, double low, double high) {
  return {std::ranges::lower_bound(values, low), std::ranges::upper_bound(values, high)};
}

/// The middle of the narrowest range that holds a quarter of them.
double commonest_of(std::span<const double> values) {
  const std::size_t span = values.size() / 4;
  std::size_t best = 0;
  for (std::size_t i = 0; i + span < values.size(); ++i) {
    if (values[i + span] - values[i] < values[best + span] - values[best]) best = i;
  }
  return values[best + span / 2];
}

}  // namespace

std::vector<double> drawn_values(const Scan& scan) {
  const std::vector<float> samples = samples_at(scan.channel(0), sample_voxels(scan, 1 << 13));
  std::vector<double> values(samples.size());
  std::ranges::transform(samples, values.begin(),
                         [&](float sample) { return scan.calibrations.front().value(sample); });
  std::ranges::sort(values);
  return values;
}

std::optional<std::string> why_not_hounsfield(std::span<const double> values) {
  if (values.empty()) return std::nullopt;
  const auto share = [&](double low, double high) {
    return static_cast<double>(between(values, low, high).size()) /
           static_cast<double>(values.size());
  };
  if (values.front() >= 0) return "no value is below 0, as those of air and fat are";
  if (share(-INFINITY, -1250) > 0.1) {
    return fmt::format("much of it is near {:.0f}, and air is at -1000",
                       commonest_of(between(values, -INFINITY, -1250)));
  }
  const std::span<const double> dense = between(values, -300, INFINITY);
  const double tissue = dense.empty() ? 0 : commonest_of(dense);
  // Either soft tissue or fat must show where 0 lies.
  const bool has_tissue =
      (tissue > 15 && tissue < 110) || share(-130, -70) > 0.04 * share(-300, INFINITY);
  if (values.back() < 300 && share(values.back(), values.back()) > 0.005 * share(-300, INFINITY) &&
      values.back() > 100 && share(values.back() - 100, values.back() - 0.5) > 0)
    return fmt::format("it is clipped at {:.4g}, below bone", values.back());
  if (share(-INFINITY, -300) > 0.02) {
    const double dark =
        commonest_of(between(values, -1250, -300).empty() ? between(values, -INFINITY, -300)
                                                          : between(values, -1250, -300));
    // A specimen in true air need have no soft tissue.
    if (std::abs(dark + 1000) < 50 || (dark > -1000 && dark < -600 && has_tissue))
      return std::nullopt;
    return fmt::format("its air is near {:.0f} and its tissue near {:.0f}, not -1000 and 0", dark,
                       tissue);
  }
  // A part from within a body has soft tissue, and is not clipped to a window.
  if (has_tissue && share(20, 150) > 0.1 && share(values.front(), values.front()) < 0.05 &&
      share(800, 1200) < 0.1)
    return std::nullopt;
  return fmt::format("it has no air at -1000, and its values run from {:.4g} to {:.4g}",
                     values.front(), values.back());
}

}  // namespace voxseg
