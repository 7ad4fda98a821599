// Prints the rate of each pass on a noisy phantom, or the time to search a large table.
//
//   voxseg-rates cpu|cuda [SLICES [CLASSES [CHANNELS]]]
//   voxseg-rates table [REMOTENESS]
//
// A pass's time is the wall-clock time of a whole call to the back end, so on a GPU it includes
// launching, waiting and fetching the sums.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <string>

#include "core/algo/start.hpp"
#include "core/cpu/cpu_device.hpp"
#include "core/stopwatch.hpp"
#include "cuda/gpu.hpp"
#include "tests/support/trial.hpp"

namespace voxseg::test {
namespace {

void print_rate(const std::string& name, std::size_t voxels, const std::function<void()>& pass) {
  constexpr double kWarmUpSeconds = 0.1;
  constexpr std::size_t kRepeats = 21;
  for (const Stopwatch warm_up; warm_up.seconds() < kWarmUpSeconds;) pass();
  std::vector<double> seconds;
  for (std::size_t repeat = 0; repeat < kRepeats; ++repeat) {
    const Stopwatch watch;
    pass();
    seconds.push_back(watch.seconds());
  }
  std::sort(seconds.begin(), seconds.end());
  const auto rate = [&](double time) { return static_cast<double>(voxels) / time / 1e9; };
  const double median = seconds[kRepeats / 2];
  fmt::print("{:<34}{:>9.3f} ms{:>9.3f} Gvoxel/s  ({:.3f} to {:.3f})\n", name, median * 1e3,
             rate(median), rate(seconds.back()), rate(seconds.front()));
}

void print_rates(Device& device, Image image, int classes, const std::string& type) {
  const Survey survey = survey_image(image, classes);
  const Mixture mixture(start_from_survey(image, survey, static_cast<std::size_t>(classes), 1),
                        Covariance::full, survey);
  const ClassTerms terms = mixture.terms(Weights::left_out);
  const ClassTerms kmeans_terms = mixture.kmeans_terms();
  Voxels voxels = voxels_of(image, survey.windows());
  auto backend = device.load(voxels);
  const std::size_t count = image.labels.size();
  const auto print_sweep = [&](const std::string& name, Optimizer optimizer) {
    SweepRule rule = first_sweep_rule(image.grid, {.optimizer = optimizer});
    print_rate(name + " sweep, " + type, count, [&] {
      backend->sweep(terms, rule);
      ++rule.sweep;
    });
  };
  print_rate("k-means pass, " + type, count, [&] { backend->nearest_moments(kmeans_terms); });
  print_rate("EM pass, " + type, count, [&] { backend->mixture_moments(terms); });
  print_rate("labelling, " + type, count, [&] { backend->assign(terms); });
  print_rate("class sums, " + type, count, [&] { backend->label_moments(terms); });
  print_sweep("Metropolis", Optimizer::metropolis);
  print_sweep("Gibbs", Optimizer::gibbs);
  print_sweep("ICM", Optimizer::icm);
  backend->collect_labels();
  Buffer<Belief> beliefs = beliefs_in(image.labels.span(), static_cast<std::size_t>(classes));
  voxels.beliefs = beliefs.span();
  backend = device.load(voxels);
  print_sweep("mean-field", Optimizer::mean_field);
}

void print_table_times(double remoteness) {
  auto [model, image] = make_draws(100000, 40000, 64, false, remoteness);
  fmt::print(
      "100000 samples, 40000 diagonal classes, 64 channels, means up to {:g} sd, within 2 ms\n",
      remoteness);
  for (int repeat = 0; repeat < 5; ++repeat) {
    const LaunchRecord record =
        classify(image, model, *cuda::open_gpu(0, {.max_launch_ms = 2})).launches;
    fmt::print("{:.2f} ms in {} launches, the longest {:.2f} ms\n", record.total_ms,
               record.launches, record.longest_ms);
  }
}

void run(const std::vector<std::string>& words) {
  const auto number = [&](std::size_t index, int absent) {
    return words.size() > index ? std::stoi(words[index]) : absent;
  };
  if (!words.empty() && words[0] == "table") return print_table_times(number(1, 0));
  if (words.empty() || (words[0] != "cpu" && words[0] != "cuda")) {
    throw std::runtime_error(
        "usage: voxseg-rates cpu|cuda [SLICES [CLASSES [CHANNELS]]], or table [REMOTENESS]");
  }
  const Extent extent{512, 512, static_cast<std::size_t>(std::max(number(1, 76), 1))};
  const int classes = std::clamp(number(2, 3), 2, kMaxClasses);
  const auto channels = static_cast<std::size_t>(std::clamp<int>(number(3, 1), 1, kMaxChannels));
  const auto device = words[0] == "cpu" ? cpu::open_cpu() : cuda::open_gpu(0);
  fmt::print("{}, {}, {} classes, {} channels, 26 neighbours: median (slowest to fastest)\n",
             device->name(), to_string(extent), classes, channels);
  print_rates(*device, phantom_channels(extent, classes, channels), classes, "float32");
  if (channels == 1)
    print_rates(*device, phantom_image(extent, classes, Storage::codes), classes, "int16");
}

}  // namespace
}  // namespace voxseg::test

int main(int argc, char** argv) {
  try {
    voxseg::test::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
