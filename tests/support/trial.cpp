#include "tests/support/trial.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

namespace voxseg::test {
namespace {

class Random {
 public:
  double between(double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(engine_);
  }

 private:
  std::mt19937_64 engine_{7};
};

void fill_terms(ClassTerms& terms, Window window, Random& random) {
  const TermTable table = terms;
  const double unit = 1 / (15 + table.classes * 5.0) / std::sqrt(table.channels);
  for (std::size_t k = 0; k < table.classes; ++k) {
    auto value = terms.of_class(k).begin();
    for (std::size_t i = 0; i < table.channels; ++i) {
      *value++ = static_cast<float>(window.low + 30 * static_cast<double>((k + i) % table.classes) +
                                    random.between(5, 25));
    }
    for (std::size_t i = 0; i < table.channels; ++i) {
      for (std::size_t j = table.is_full ? 0 : i; j <= i; ++j) {
        *value++ = static_cast<float>(
            unit * (j == i ? random.between(0.5, 2) : random.between(-0.3, 0.3)));
      }
    }
    *value = static_cast<float>(random.between(-0.5, 0.5));
  }
  for (float& factor : terms.metric()) factor = static_cast<float>(random.between(0.5, 2));
}

}  // namespace

std::string describe(const TrialKind& kind) {
  return fmt::format("{}, {} classes, {} {} channels of {}, {} neighbours, optimiser {}{}",
                     to_string(kind.extent), kind.classes, kind.channels,
                     kind.is_full ? "full" : "diagonal",
                     kind.storage == Storage::codes ? "codes" : "floats", kind.neighbors,
                     static_cast<int>(kind.optimizer), kind.has_priors ? ", priors" : "");
}

namespace {

std::vector<TrialKind> tuned_sweep_trials() {
  std::vector<TrialKind> kinds;
  // The tuned kernels that weigh every label, with their room full and not.
  for (const Optimizer optimizer : {Optimizer::gibbs, Optimizer::icm, Optimizer::mean_field}) {
    for (const int classes : {2, 3, 4, 5}) {
      kinds.push_back({{37, 7, 5}, classes, Storage::codes, 0, optimizer});
      kinds.push_back({{530, 3, 4}, classes, Storage::floats, 0, optimizer});
    }
  }
  // Each tuned kernel under priors.
  for (const Optimizer optimizer : kAllOptimizers) {
    for (const int classes : {2, 3, 4, 5, 6, 7}) {
      kinds.push_back({{37, 7, 5}, classes, Storage::floats, 0, optimizer, 1, false, true});
      kinds.push_back({{530, 3, 4}, classes, Storage::floats, 0, optimizer, 1, false, true});
    }
  }
  for (const int classes : {7, 255})
    kinds.push_back(
        {{37, 3, 2}, classes, Storage::floats, 0, Optimizer::metropolis, 2, false, true});
  // No tuned kernel takes codes under priors.
  kinds.push_back({{37, 7, 5}, 3, Storage::codes, 0, Optimizer::icm, 1, false, true});
  return kinds;
}

}  // namespace

std::vector<TrialKind> awkward_trials() {
  const std::vector<Extent> extents{{1, 1, 1},   {1, 1, 50},  {1, 9, 4},   {2, 2, 2},   {16, 3, 3},
                                    {17, 5, 4},  {47, 6, 1},  {64, 1, 7},  {181, 4, 5}, {256, 3, 2},
                                    {511, 3, 3}, {512, 4, 3}, {513, 2, 3}, {1100, 3, 3}};
  std::vector<TrialKind> kinds;
  // The cycles' lengths have no common factor, so their combinations come up.
  const auto add = [&](TrialKind kind) {
    kind.neighbors = std::array{26, 6, 26, 18, 26, 6, 18}[kinds.size() % 7];
    kinds.push_back(kind);
  };
  std::size_t turn = 0;
  for (const Extent& extent : extents) {
    for (const int classes : {2, 3, 4, 5, 6, 7, 9, 255}) {
      add({extent, classes, Storage::codes});
      add({extent, classes, Storage::floats});
      if (classes == 255 && extent.voxels() > 2000) continue;
      add({extent, classes, turn % 3 == 0 ? Storage::codes : Storage::floats, 0,
           kAllOptimizers[turn % 5]});
      ++turn;
    }
    for (const std::size_t channels : {2, 3, 4, 5, 16, 17, 64}) {
      for (const bool is_full : {false, true}) {
        const int classes = std::array{2, 5, 33}[turn % 3];
        const Optimizer optimizer = kAllOptimizers[turn++ % 5];
        if (extent.voxels() * classes * channels * (is_full ? channels : 1) > 5'000'000) continue;
        add({extent, classes, Storage::floats, 0, optimizer, channels, is_full});
      }
    }
  }
  std::ranges::for_each(tuned_sweep_trials(), add);
  // Rows too long for a tuned sweep, and the largest table.
  add({{16400, 2, 2}, 3, Storage::codes, 0, Optimizer::metropolis});
  add({{16400, 2, 1}, 3, Storage::codes, 0, Optimizer::gibbs});
  add({{5, 2, 2}, 255, Storage::floats, 0, Optimizer::icm, 64, true});
  // On either side of the most classes that the GPU's passes for a few channels take.
  for (const int classes : {64, 65}) {
    for (const bool is_full : {false, true})
      add({{181, 4, 5}, classes, Storage::floats, 0, Optimizer::metropolis, 4, is_full});
  }
  // More shared memory than a kernel has without asking, and more than a GPU has.
  for (const int classes : {70, 255})
    add({{47, 3, 2}, classes, Storage::floats, 0, Optimizer::icm, 13, true});
  // EM's raw sums: each kernel, tiles of classes that are not full, and blocks that take less and
  // less at a time until the general kernel must.
  for (const bool is_full : {false, true}) {
    add({{530, 3, 2}, 16, Storage::floats, 0, Optimizer::icm, 8, is_full});
    add({{275, 4, 1}, 21, Storage::floats, 0, Optimizer::icm, 9, is_full, true});
    add({{47, 6, 2}, 32, Storage::floats, 0, Optimizer::icm, 16, is_full});
    for (const int classes : {130, 250})
      add({{47, 3, 2}, classes, Storage::floats, 0, Optimizer::icm, 6, is_full});
  }
  add({{47, 6, 2}, 9, Storage::floats, 0, Optimizer::metropolis, 8, false, true});
  for (const Optimizer optimizer : kAllOptimizers) {
    add({{275, 4, 3}, 3, Storage::floats, 0, optimizer, 1, false, true});
    add({{47, 6, 2}, 40, Storage::floats, 0, optimizer, 1, false, true});
    add({{17, 5, 4}, 4, Storage::floats, 0, optimizer, 3, true, true});
  }
  return kinds;
}

Trial::Trial(const TrialKind& kind)
    : window{1000, static_cast<float>(1000 + 30 * kind.classes)},
      terms(kind.classes, kind.channels, kind.is_full) {
  Random random;
  const std::size_t count = kind.extent.voxels();
  const double margin = 3 / static_cast<double>(kind.channels);
  std::vector<double> values(count * kind.channels);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool outside = i < count && (i / 1100 % 7 == 3 || (i > 0 && random.between(0, 1) < 0.1));
    values[i] = outside ? std::nan("") : random.between(window.low - margin, window.high + margin);
  }
  image = image_of(kind.extent, values, kind.storage);
  // Neighbours often agree, as in a real field, even with many classes.
  for (Label& label : image.labels) {
    const double most = random.between(0, 1) < 0.5 ? 2 : kind.classes;
    if (label != kOutside)
      label = static_cast<Label>(kind.classes - static_cast<int>(random.between(0, most)));
  }
  fill_terms(terms, window, random);
  for (std::size_t axis = 0; axis < 3; ++axis)
    image.grid.steps[axis][axis] = random.between(0.5, 2);
  rule = first_sweep_rule(image.grid, {.optimizer = kind.optimizer,
                                       .neighbors = kind.neighbors,
                                       .beta = 0.7,
                                       .t0 = random.between(0.3, 2),
                                       .seed = count * 0x9E3779B97F4A7C15});
  if (kind.optimizer == Optimizer::mean_field) beliefs = certain_beliefs(image, kind.classes);
  // The first class is never ruled out, so that one is always left.
  for (std::size_t i = 0; kind.has_priors && i < count * kind.classes; ++i) {
    const bool is_ruled_out = i >= count && random.between(0, 1) < 0.1;
    priors.push_back(is_ruled_out ? kRuledOut : static_cast<PriorCode>(random.between(0, 255)));
  }
}

Voxels Trial::voxels() {
  return {image, std::vector(image.channels(), window), beliefs, priors, 0.02F};
}

Draws make_draws(std::size_t voxels, std::size_t classes, std::size_t channels, bool is_full,
                 double remoteness) {
  Random random;
  Model model{is_full, {}};
  for (std::size_t k = 0; k < classes; ++k) {
    Gaussian gaussian{static_cast<int>(k + 1), random.between(0.5, 2), {}, {}};
    for (std::size_t i = 0; i < channels; ++i) {
      gaussian.mean.push_back((k % 2 == 1 ? remoteness : 0) +
                              random.between(-4, 4) / std::sqrt(channels));
      for (std::size_t j = 0; is_full && j < i; ++j) {
        gaussian.covariance.push_back(random.between(-0.7, 0.7) / static_cast<double>(channels));
      }
      gaussian.covariance.push_back(random.between(0.8, 1.2));
    }
    model.classes.push_back(gaussian);
  }
  std::vector<double> values(voxels * channels);
  for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
    const Gaussian& source =
        model.classes[static_cast<std::size_t>(random.between(0, static_cast<double>(classes)))];
    for (std::size_t i = 0; i < channels; ++i)
      values[i * voxels + voxel] = source.mean[i] + random.between(-1.7, 1.7);
  }
  return {model, image_of({voxels, 1, 1}, values, Storage::floats)};
}

}  // namespace voxseg::test
