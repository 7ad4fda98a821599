#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/device/device.hpp"
#include "core/phantom/phantom.hpp"
#include "tests/reference/graph_cut.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/trial.hpp"

namespace voxseg::test {
namespace {

TEST_CASE("annealing ends within 1 % of the exact minimum, and reports its energy") {
  const int neighbors = GENERATE(6, 18, 26);
  const double noise = GENERATE(25.0, 50.0);
  const Phantom phantom = make_phantom({.extent = {48, 48, 24}, .classes = 2, .noise = noise});
  Image image = image_of(
      phantom.grid.extent,
      std::vector<double>(phantom.intensities.begin(), phantom.intensities.end()), Storage::floats);
  const Model model{false, {{1, 0.5, {100}, {noise * noise}}, {2, 0.5, {200}, {noise * noise}}}};
  const ClassTerms terms(model, image.calibrations, Weights::left_out);
  const IntensityStatistics statistics = statistics_in(image, 2);
  const std::optional<double> beta = with_defaults({.neighbors = neighbors}).beta;
  const SweepRule rule = first_sweep_rule(image.grid, {.neighbors = neighbors, .beta = beta});

  const reference::Volume given({image, statistics.windows()});
  const double least = reference::least_excess_energy(given, terms, rule);
  double cheapest = 0;
  for (std::size_t voxel = 0; voxel < given.labels.size(); ++voxel) {
    cheapest += std::min(reference::data_energy(given, terms, voxel, 1),
                         reference::data_energy(given, terms, voxel, 2));
  }
  for (const Optimizer optimizer : kAllOptimizers) {
    CAPTURE(neighbors, noise, optimizer);
    const FitOptions options{.keep_model = true,
                             .mrf = {.optimizer = optimizer, .neighbors = neighbors, .beta = beta}};
    const Segmentation result = segment_on(*open_cpu(), image, options, {model});
    const double energy =
        reference::field_energy(reference::Volume({image, statistics.windows()}), terms, rule);
    const double excess = (energy - cheapest) / least - 1;
    CHECK(excess > -1e-6);
    // The other two only go downhill.
    CHECK(excess <
          (optimizer == Optimizer::icm || optimizer == Optimizer::mean_field ? 0.05 : 0.01));
    CHECK(result.stages.records().back().stopped == "converged");
    const double log_sds = static_cast<double>(given.labels.size()) * std::log(noise);
    CHECK_THAT(result.sweeps.back().energy, WithinAbs(energy + log_sds, 1e-5 * energy));
  }
}

TEST_CASE("with a fixed model, ICM never raises the energy") {
  Image image = phantom_channels({40, 30, 20}, 4, GENERATE(1, 3));
  const Model model = segment_on(*open_cpu(), image, {.classes = 4, .stop_after = Stage::em}).model;
  const FitOptions options{.keep_model = true, .mrf = {.optimizer = Optimizer::icm}};
  const Segmentation result = segment_on(*open_cpu(), image, options, {model});
  CHECK(result.model == model);
  CHECK(result.sweeps.size() > 1);
  CHECK(std::ranges::is_sorted(result.sweeps, std::greater{}, &SweepRecord::energy));
}

}  // namespace
}  // namespace voxseg::test
