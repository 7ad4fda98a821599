// Prints the rate of each pass on a noisy phantom.
//
//   voxseg-rates cpu|cuda [SLICES [CLASSES]]
//
// A time is the wall-clock time of a whole call to the back end, so on a GPU it includes launching,
// waiting and fetching the sums.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <string>

#include "core/algo/anneal.hpp"
#include "core/algo/optimal_partition.hpp"
#include "core/algo/pipeline.hpp"
#include "core/cpu/cpu_device.hpp"
#include "core/phantom.hpp"
#include "core/stopwatch.hpp"
#include "cuda/gpu.hpp"

namespace voxseg {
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
  fmt::print("{:<34}{:>9.3f} ms{:>9.2f} Gvoxel/s  ({:.2f} to {:.2f})\n", name, median * 1e3,
             rate(median), rate(seconds.back()), rate(seconds.front()));
}

void print_rates(Device& device, Image& image, int classes, const std::string& type) {
  const Survey survey = survey_image(image, classes);
  const Mixture mixture(optimal_partition(survey.values, static_cast<std::size_t>(classes)),
                        survey);
  const std::vector<ClassTerm> terms = mixture.density_terms();
  const auto backend = device.load(voxels_of(image, survey.window));
  const std::size_t voxels = image.labels.size();
  print_rate("k-means pass, " + type, voxels, [&] { backend->nearest_moments(terms); });
  print_rate("EM pass, " + type, voxels, [&] { backend->mixture_moments(terms); });
  print_rate("labelling, " + type, voxels, [&] { backend->assign(terms); });
  print_rate("class sums, " + type, voxels, [&] { backend->label_moments(terms); });
  SweepRule rule = first_sweep_rule(image.grid, {});
  print_rate("sweep, 26 neighbours, " + type, voxels, [&] {
    backend->sweep(terms, rule);
    ++rule.sweep;
  });
}

void run(const std::vector<std::string>& words) {
  if (words.empty() || (words[0] != "cpu" && words[0] != "cuda")) {
    throw std::runtime_error("usage: voxseg-rates cpu|cuda [SLICES [CLASSES]]");
  }
  const Extent extent{512, 512, words.size() > 1 ? std::stoul(words[1]) : 76};
  const int classes = words.size() > 2 ? std::clamp(std::stoi(words[2]), 2, kMaxClasses) : 3;
  const auto device = words[0] == "cpu" ? cpu::open_cpu() : cuda::open_gpu(0, 50);
  fmt::print("{}, {}, {} classes: median (slowest to fastest)\n", device->name(), to_string(extent),
             classes);

  Phantom phantom = make_phantom({.extent = extent, .classes = classes});
  Buffer<std::uint16_t> codes(extent.voxels());
  std::transform(phantom.intensities.begin(), phantom.intensities.end(), codes.begin(),
                 [](float value) { return static_cast<std::uint16_t>(value + 1000); });
  Image image{phantom.grid, std::move(phantom.intensities), {}, std::move(phantom.truth)};
  print_rates(*device, image, classes, "float32");
  image.samples = std::move(codes);
  print_rates(*device, image, classes, "int16");
}

}  // namespace
}  // namespace voxseg

int main(int argc, char** argv) {
  try {
    voxseg::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
