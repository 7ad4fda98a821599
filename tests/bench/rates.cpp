// Times single passes for scripts/bench, and prints the times as JSON. See --help.
//
// A pass's time is the wall-clock time of a whole call of the operation, so on a GPU it includes
// launching, waiting and fetching the sums.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <fstream>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>

#include "core/base/parallel.hpp"
#include "core/device/device.hpp"
#include "core/model/denoising.hpp"
#include "core/model/estimators.hpp"
#include "core/model/start.hpp"
#include "cuda/runtime/gpu.hpp"
#include "tests/bench/ceilings.hpp"
#include "tests/bench/timing.hpp"
#include "tests/support/trial.hpp"

namespace voxseg::test {
namespace {

using Json = nlohmann::json;

struct Case {
  std::string device = "cpu";
  std::array<std::size_t, 3> size{512, 512, 76};
  int classes = 3;
  std::size_t channels = 1;
  bool has_codes = false;
  bool is_full = false;
  bool is_masked = false;
  bool has_priors = false;
  double slice_thickness = 1;
  double remoteness = 0;
  double budget_ms = cuda::GpuOptions().max_launch_ms;
  std::vector<std::string> passes;
  /// Where a peer gets the same input.
  std::filesystem::path folder;

  [[nodiscard]] Extent extent() const { return {size[0], size[1], size[2]}; }
  [[nodiscard]] std::unique_ptr<Device> open(double max_launch_ms) const {
    return device == "cpu" ? open_cpu() : cuda::open_gpu(0, {max_launch_ms});
  }
};

template <class T>
void save(const std::filesystem::path& path, const Buffer<T>& values) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.span().size_bytes()));
}

Json save_input(const Case& own, const Image& image, const Model& model) {
  if (own.folder.empty()) return {};
  std::visit([&](const auto& samples) { save(own.folder / "samples", samples); }, image.samples);
  save(own.folder / "labels", image.labels);
  Json classes;
  for (const Gaussian& gaussian : model.classes) {
    classes["weight"].push_back(gaussian.weight);
    classes["mean"].push_back(gaussian.mean);
    classes["covariance"].push_back(gaussian.covariance);
  }
  return classes;
}

/// The mask is the largest ellipsoid.
Image noisy_image(const Case& own) {
  const Extent extent = own.extent();
  Image image = own.has_codes ? phantom_image(extent, own.classes, Storage::codes)
                              : phantom_channels(extent, own.classes, own.channels);
  image.grid.steps[2][2] = own.slice_thickness;
  const auto square = [](std::size_t index, std::size_t size) {
    const double offset = static_cast<double>(2 * index + 1) / static_cast<double>(size) - 1;
    return offset * offset;
  };
  for_pieces(own.is_masked ? extent.rows() : 0, extent.y, [&](Range rows) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const double room = 1 - square(row % extent.y, extent.y) - square(row / extent.y, extent.z);
      for (std::size_t x = 0; x < extent.x; ++x) {
        if (square(x, extent.x) > room) image.labels[row * extent.x + x] = kOutside;
      }
    }
  });
  return image;
}

/// Each class costs up to two bits at random. One in eight is ruled out, unless the voxel has it.
Buffer<PriorCode> noisy_priors(const Image& image, std::size_t classes) {
  const std::size_t voxels = image.labels.size();
  Buffer<PriorCode> codes(classes * voxels);
  for_pieces(voxels, kItemsPerPiece, [&](Range some) {
    std::minstd_rand random(some.begin + 1);
    for (std::size_t k = 0; k < classes; ++k) {
      for (std::size_t i = some.begin; i < some.end; ++i) {
        const auto bits = static_cast<PriorCode>(random());
        codes[k * voxels + i] = bits < 32 && image.labels[i] != k + 1 ? kRuledOut : bits % 32;
      }
    }
  });
  return codes;
}

/// A noisy phantom, with classes that have been fitted to it and the labels that they give.
class Bench {
 public:
  explicit Bench(const Case& own)
      : case_(own),
        image_(noisy_image(own)),
        statistics_(statistics_in(image_, own.classes)),
        mixture_(kmeans_start(statistics_, static_cast<std::size_t>(own.classes), 1),
                 own.is_full ? Covariance::full : Covariance::diagonal, statistics_),
        device_(own.open(own.budget_ms)) {
    Loaded loaded(*device_, {image_, statistics_.windows()});
    fit_kmeans(loaded.passes, mixture_, 5);
    fit_em(loaded.passes, mixture_, Weights::included, 3);
    loaded.passes.assign(mixture_.terms(Weights::included));
    loaded.collect();
    if (own.has_priors) priors_ = noisy_priors(image_, static_cast<std::size_t>(own.classes));
  }

  Json run() {
    Json result{{"voxels", statistics_.inside_voxels},
                {"classes", save_input(case_, image_, mixture_.model())}};
    for (const ChannelStatistics& channel : statistics_.channels)
      result["spreads"].push_back(channel.sd);
    for (const std::string& pass : case_.passes) result[pass] = measure(pass);
    return result;
  }

 private:
  Json measure(const std::string& pass) {
    if (pass == "chunking") return measure_chunking();
    if (pass == "denoising") return measure_denoising();
    if (pass == "k-means")
      return measure_sums(&VoxelPasses::nearest_moments, mixture_.kmeans_terms());
    const ClassTerms terms = mixture_.terms(Weights::included);
    if (pass == "em") return measure_sums(&VoxelPasses::mixture_moments, terms);
    if (pass == "class-sums") return measure_sums(&VoxelPasses::label_moments, terms);
    const std::map<std::string, MrfOptions> sweeps{
        {"metropolis", {}},
        {"metropolis-cold", {.t0 = 0.05}},
        {"gibbs", {.optimizer = Optimizer::gibbs}},
        {"icm", {.optimizer = Optimizer::icm}},
        {"mean-field", {.optimizer = Optimizer::mean_field}}};
    if (!sweeps.contains(pass)) throw std::runtime_error("there is no pass '" + pass + "'");
    return measure_sweep(sweeps.at(pass));
  }

  /// A peer that does the same work finds the same sizes of the classes.
  Json measure_sums(Moments (VoxelPasses::*pass)(const TermTable&), const TermTable& terms) {
    Loaded loaded(*device_, {image_, statistics_.windows()});
    Moments moments(terms);
    Json result{{"seconds", time_calls([&] { moments = (loaded.passes.*pass)(terms); })}};
    for (std::size_t k = 0; k < terms.classes; ++k)
      result["sizes"].push_back(static_cast<double>(moments.sums[k * terms.stride()]) /
                                kWeightUnit);
    return result;
  }

  Json measure_sweep(const MrfOptions& options) {
    const ClassTerms terms = mixture_.terms(Weights::left_out);
    std::vector<Belief> beliefs;
    if (options.optimizer == Optimizer::mean_field)
      beliefs = certain_beliefs(image_, terms.table().classes);
    Loaded loaded(*device_,
                  {image_, statistics_.windows(), beliefs, priors_.span(), 1 / kPriorStepsPerBit});
    SweepRule rule = first_sweep_rule(image_.grid, options);
    SweepResult last;
    const auto seconds = time_calls([&] {
      last = loaded.sweep(terms, rule);
      ++rule.sweep;
    });
    return {
        {"seconds", seconds}, {"changed", last.changed}, {"beta", *with_defaults(options).beta}};
  }

  Json measure_denoising() {
    const Loaded loaded(*device_, {image_, statistics_.windows()},
                        2 * sizeof(float) * image_.channels());
    const Scan floats = in_floats(loaded.scan);
    return {{"seconds", time_calls([&] {
               denoised(floats, statistics_);
               loaded.queue->wait();
             })}};
  }

  /// The passes of a segmentation, on a planner that has still to learn, with and without a budget.
  Json measure_chunking() {
    const auto unlimited = case_.open(std::numeric_limits<double>::infinity());
    const ClassTerms terms = mixture_.terms(Weights::left_out);
    Json result;
    for (int repeat = 0; repeat < 18; ++repeat) {
      const bool is_chunked = repeat % 2 == 0;
      Loaded loaded(is_chunked ? *device_ : *unlimited, {image_, statistics_.windows()});
      SweepRule rule = first_sweep_rule(image_.grid, {});
      const Stopwatch watch;
      for (int pass = 0; pass < 4; ++pass) loaded.passes.mixture_moments(terms);
      loaded.passes.assign(terms);
      for (; rule.sweep < 16; ++rule.sweep) {
        loaded.sweep(terms, rule);
        loaded.passes.label_moments(terms);
      }
      result[is_chunked ? "seconds" : "unchunked_seconds"].push_back(watch.seconds());
    }
    return result;
  }

  const Case& case_;
  Image image_;
  IntensityStatistics statistics_;
  Mixture mixture_;
  std::unique_ptr<Device> device_;
  Buffer<PriorCode> priors_;
};

/// `seconds` are those of the kernels, which is how a peer with its data on the GPU is timed.
Json measure_table(const Case& own) {
  auto [model, image] = make_draws(own.extent().voxels(), static_cast<std::size_t>(own.classes),
                                   own.channels, false, own.remoteness);
  Json result{{"classes", save_input(own, image, model)}};
  const auto device = own.open(own.budget_ms);
  Segmentation found;
  result["call_seconds"] = time_calls([&, &samples = image, &table = model] {
    found = classify_on(*device, samples, table);
    result["seconds"].push_back(found.usage.total_ms / 1000);
  });
  result["longest_launch_ms"] = found.usage.longest_ms;
  result["equals_cpu"] =
      classify_on(*open_cpu(), image, model).labels_digest == found.labels_digest;
  if (!own.folder.empty()) save(own.folder / "found", found.wide_labels);
  return result;
}

Json measure_ceilings([[maybe_unused]] const Case& own) {
#ifdef VOXSEG_HAS_CUDA
  const Ceilings ceilings = own.device == "cpu" ? cpu_ceilings() : gpu_ceilings();
#else
  const Ceilings ceilings = cpu_ceilings();
#endif
  return {{"bytes", ceilings.bytes},
          {"operations", ceilings.operations},
          {"tensor_operations", ceilings.tensor_operations}};
}

int run(int argc, char** argv) {
  Case own;
  std::string what;
  CLI::App app("Times passes on a noisy phantom, the search of a table, or a device's ceilings");
  app.add_option("what", what)->required()->check(CLI::IsMember({"passes", "table", "ceilings"}));
  app.add_option("passes", own.passes,
                 "k-means, em, class-sums, metropolis, metropolis-cold, gibbs, icm, mean-field, "
                 "denoising, chunking");
  app.add_option("--device", own.device)->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--size", own.size)->delimiter('x');
  app.add_option("--classes", own.classes)->check(CLI::Range(2, 65535));
  app.add_option("--channels", own.channels)->check(CLI::Range(1U, kMaxChannels));
  app.add_flag("--int16", own.has_codes, "In place of float32; for one channel");
  app.add_flag("--full", own.is_full, "Full covariances, in place of diagonal ones");
  app.add_flag("--masked", own.is_masked, "Only the largest ellipsoid is inside");
  app.add_flag("--priors", own.has_priors, "Sweeps have a prior for each class at each voxel")
      ->excludes("--int16");
  app.add_option("--slice-thickness", own.slice_thickness);
  app.add_option("--remoteness", own.remoteness, "Of half the table's means, in sd");
  app.add_option("--max-launch-ms", own.budget_ms);
  app.add_option("--save", own.folder, "A folder for the input, as raw arrays");
  CLI11_PARSE(app, argc, argv);
  if (what == "ceilings") std::cout << measure_ceilings(own) << '\n';
  if (what == "table") std::cout << measure_table(own) << '\n';
  if (what == "passes") std::cout << Bench(own).run() << '\n';
  return 0;
}

}  // namespace
}  // namespace voxseg::test

int main(int argc, char** argv) {
  try {
    return voxseg::test::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
