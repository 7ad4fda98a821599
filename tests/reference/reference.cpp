#include "tests/reference/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace voxseg::reference {
namespace {

using Vector = std::vector<double>;

constexpr double kTooClose = 2e-4;

double nats(double bits) {
  return bits * std::numbers::ln2;
}

Vector deviations_of(const TermTable& terms, std::uint32_t k, const Vector& values) {
  const float* factor = terms.whitening(k);
  Vector z(values.size());
  for (std::size_t i = 0; i < z.size(); ++i) {
    for (std::size_t j = terms.is_full ? 0 : i; j <= i; ++j)
      z[i] += *factor++ * (values[j] - terms.mean(k)[j]);
  }
  return z;
}

Vector densities_at(const Volume& volume, const TermTable& terms, std::size_t voxel) {
  Vector densities;
  for (int label = 1; label <= static_cast<int>(terms.classes); ++label) {
    densities.push_back(std::exp(-data_energy(volume, terms, voxel, label)));
  }
  return densities;
}

double sum_of(const Vector& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

Vector normalised(Vector values) {
  const double total = sum_of(values);
  for (double& value : values) value /= total;
  return values;
}

/// `shares_of(voxel)` gives each class's share of the voxel.
Sums sums_by(const Volume& volume, const TermTable& terms,
             const std::function<Vector(std::size_t)>& shares_of) {
  Sums sums(terms.classes, Vector(terms.stride()));
  for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
    if (!volume.is_fitted[voxel]) continue;
    const Vector shares = shares_of(voxel);
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      if (shares[k] == 0) continue;
      const Vector z = deviations_of(terms, k, volume.values[voxel]);
      auto sum = sums[k].begin();
      *sum++ += shares[k];
      for (const double own : z) *sum++ += shares[k] * own;
      for (std::size_t i = 0; i < z.size(); ++i) {
        for (std::size_t j = terms.is_full ? 0 : i; j <= i; ++j) *sum++ += shares[k] * z[i] * z[j];
      }
    }
  }
  return sums;
}

std::array<std::size_t, 3> place_of(const Extent& extent, std::size_t voxel) {
  return {voxel % extent.x, voxel / extent.x % extent.y, voxel / extent.x / extent.y};
}

/// One voxel's decision.
struct Site {
  Site(Volume& own, const TermTable& terms, const SweepRule& sweep_rule, std::size_t index,
       const Volume& other)
      : volume(own),
        rule(sweep_rule),
        voxel(index),
        tested(other),
        classes(static_cast<int>(terms.classes)) {
    for (int label = 1; label <= classes; ++label)
      energies.push_back(data_energy(volume, terms, voxel, label));
    for_neighbours(volume, rule, voxel, [&](std::size_t neighbour, double cost) {
      for (int k = 0; k < classes; ++k) {
        const bool is_soft = rule.optimizer == Optimizer::mean_field;
        energies[k] +=
            cost * (is_soft ? 1 - volume.beliefs[k * volume.labels.size() + neighbour] / 255.0
                            : volume.labels[neighbour] != k + 1);
      }
    });
    const auto [x, y, z] = place_of(volume.extent, voxel);
    const Words4 words = philox({static_cast<std::uint32_t>(x / 4), static_cast<std::uint32_t>(y),
                                 static_cast<std::uint32_t>(z), rule.sweep},
                                rule.seed);
    draw = std::floor(std::array{words.a, words.b, words.c, words.d}[x % 4] / 256.0) / 0x1p24;
  }

  /// The label if every close call went one way: `normaliser` is 1 or -1.
  [[nodiscard]] int decide(double normaliser) const {
    if (rule.optimizer == Optimizer::metropolis || rule.optimizer == Optimizer::mmd)
      return propose(normaliser);
    if (rule.optimizer == Optimizer::gibbs) {
      const Vector chances = probabilities();
      int label = 1;
      for (double passed = chances[0]; label < classes && passed <= draw + normaliser * 1e-5;)
        passed += chances[label++];
      return label;
    }
    const int other = tested.labels[voxel];
    const auto least = std::ranges::min_element(energies);
    return normaliser > 0 && energies[other - 1] < *least + kTooClose
               ? other
               : static_cast<int>(least - energies.begin()) + 1;
  }

  [[nodiscard]] int propose(double normaliser) const {
    const double spread = draw * (classes - 1);
    const double uniform =
        rule.optimizer == Optimizer::mmd
            ? rule.draw_base / 0x1p24
            : (2 * std::floor((spread - std::floor(spread)) * 0x1p23) + 1) / 0x1p24;
    const int label = volume.labels[voxel];
    const int drawn = static_cast<int>(spread) + 1;
    const int proposed = drawn == label ? classes : drawn;
    const double rise = energies[proposed - 1] - energies[label - 1];
    return rise + normaliser * kTooClose < -rule.temperature * std::log(uniform) ? proposed : label;
  }

  [[nodiscard]] Vector probabilities() const {
    const double least = std::ranges::min(energies);
    Vector odds;
    for (const double energy : energies)
      odds.push_back(std::exp((least - energy) / rule.temperature));
    return normalised(odds);
  }

  /// Returns whether the label was a close call.
  bool update() {
    const int first = decide(1);
    const int second = decide(-1);
    volume.labels[voxel] =
        std::clamp(tested.labels[voxel], std::min(first, second), std::max(first, second));
    if (rule.optimizer == Optimizer::mean_field) {
      std::size_t at = voxel;
      for (const double chance : probabilities()) {
        const bool is_near = std::abs(tested.beliefs[at] - 255 * chance) < 0.52;
        volume.beliefs[at] =
            is_near ? tested.beliefs[at] : static_cast<int>(std::lround(255 * chance));
        at += volume.labels.size();
      }
    }
    return first != second;
  }

  Volume& volume;
  const SweepRule& rule;
  std::size_t voxel;
  const Volume& tested;
  int classes;
  /// Of each label.
  Vector energies;
  /// In [0, 1).
  double draw = 0;
};

}  // namespace

Volume::Volume(const test::Voxels& voxels)
    : extent(voxels.image.grid.extent),
      values(extent.voxels()),
      is_fitted(voxels.image.labels.begin(), voxels.image.labels.end()),
      labels(voxels.image.labels.begin(), voxels.image.labels.end()),
      beliefs(voxels.beliefs.begin(), voxels.beliefs.end()) {
  const Vector all =
      std::visit([](const auto& samples) { return Vector(samples.begin(), samples.end()); },
                 voxels.image.samples);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Window window = voxels.windows[i / labels.size()];
    const double clamped = std::clamp<double>(all[i], window.low, window.high);
    values[i % labels.size()].push_back(clamped);
    if (clamped != all[i]) is_fitted[i % labels.size()] = false;
  }
  for (const PriorCode code : voxels.priors)
    prior_energies.push_back(nats(voxels.prior_unit) * (code == kRuledOut ? 0x1p20 : code));
}

Sums nearest_sums(const Volume& volume, const TermTable& terms) {
  return sums_by(volume, terms, [&](std::size_t voxel) {
    Vector distances(terms.classes);
    for (std::uint32_t k = 0; k < terms.classes; ++k) {
      for (std::size_t i = 0; i < terms.channels; ++i) {
        distances[k] +=
            std::pow((volume.values[voxel][i] - terms.mean(k)[i]) * terms.metric()[i], 2);
      }
    }
    Vector shares(terms.classes);
    shares[std::ranges::min_element(distances) - distances.begin()] = 1;
    return shares;
  });
}

Sums label_sums(const Volume& volume, const TermTable& terms) {
  return sums_by(volume, terms, [&](std::size_t voxel) {
    Vector shares(terms.classes);
    shares[volume.labels[voxel] - 1] = 1;
    return shares;
  });
}

Sums mixture_sums(const Volume& volume, const TermTable& terms) {
  return sums_by(volume, terms,
                 [&](std::size_t voxel) { return normalised(densities_at(volume, terms, voxel)); });
}

double mixture_energy(const Volume& volume, const TermTable& terms) {
  double energy = 0;
  for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
    if (volume.is_fitted[voxel]) energy -= std::log(sum_of(densities_at(volume, terms, voxel)));
  }
  return energy;
}

double data_energy(const Volume& volume, const TermTable& terms, std::size_t voxel, int label) {
  const Vector z = deviations_of(terms, label - 1, volume.values[voxel]);
  const std::vector<double>& priors = volume.prior_energies;
  return nats(std::inner_product(z.begin(), z.end(), z.begin(), 0.0) +
              terms.normaliser(label - 1)) +
         (priors.empty() ? 0 : priors[(label - 1) * volume.labels.size() + voxel]);
}

void for_neighbours(const Volume& volume, const SweepRule& rule, std::size_t voxel,
                    const std::function<void(std::size_t, double)>& visit) {
  const NeighbourWeights w = rule.weights;
  const std::array<int, 8> weight_by_axes{0, w.x, w.y, w.xy, w.z, w.xz, w.yz, w.xyz};
  const Extent extent = volume.extent;
  const auto [x0, y0, z0] = place_of(extent, voxel);
  for (std::size_t z = z0 > 0 ? z0 - 1 : 0; z <= z0 + 1 && z < extent.z; ++z) {
    for (std::size_t y = y0 > 0 ? y0 - 1 : 0; y <= y0 + 1 && y < extent.y; ++y) {
      for (std::size_t x = x0 > 0 ? x0 - 1 : 0; x <= x0 + 1 && x < extent.x; ++x) {
        const std::size_t other = (z * extent.y + y) * extent.x + x;
        const int weight = weight_by_axes[(x != x0) + 2 * (y != y0) + 4 * (z != z0)];
        if (volume.labels[other] != 0 && weight > 0) visit(other, nats(rule.coupling) * weight);
      }
    }
  }
}

double pair_energy(const Volume& volume, const SweepRule& rule) {
  double energy = 0;
  for (std::size_t voxel = 0; voxel < volume.labels.size(); ++voxel) {
    if (volume.labels[voxel] == 0) continue;
    for_neighbours(volume, rule, voxel, [&](std::size_t other, double cost) {
      if (other > voxel && volume.labels[other] != volume.labels[voxel]) energy += cost;
    });
  }
  return energy;
}

double field_energy(const Volume& volume, const TermTable& terms, const SweepRule& rule) {
  double energy = pair_energy(volume, rule);
  for (std::size_t voxel = 0; voxel < volume.labels.size(); ++voxel) {
    if (volume.labels[voxel] != 0)
      energy += data_energy(volume, terms, voxel, volume.labels[voxel]);
  }
  return energy;
}

int sweep(Volume& volume, const TermTable& terms, const SweepRule& rule, const Volume& tested) {
  int ties = 0;
  for (std::size_t colour = 0; colour < 8; ++colour) {
    for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
      const auto [x, y, z] = place_of(volume.extent, voxel);
      if (x % 2 + 2 * (y % 2) + 4 * (z % 2) != colour || volume.labels[voxel] == 0) continue;
      ties += Site(volume, terms, rule, voxel, tested).update() ? 1 : 0;
    }
  }
  return ties;
}

double energy_under(const Gaussian& gaussian, bool is_full, const Vector& values) {
  const std::size_t size = values.size();
  std::vector<Vector> rows(size, Vector(size + 1));
  auto entry = gaussian.covariance.begin();
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = is_full ? 0 : i; j <= i; ++j) rows[i][j] = rows[j][i] = *entry++;
    rows[i][size] = values[i] - gaussian.mean[i];
  }
  double energy = -std::log(gaussian.weight);
  for (std::size_t i = 0; i < size; ++i) {
    energy += (rows[i][size] * rows[i][size] / rows[i][i] + std::log(rows[i][i])) / 2;
    for (std::size_t below = i + 1; is_full && below < size; ++below) {
      const double factor = rows[below][i] / rows[i][i];
      for (std::size_t j = i; j <= size; ++j) rows[below][j] -= factor * rows[i][j];
    }
  }
  return energy;
}

}  // namespace voxseg::reference
