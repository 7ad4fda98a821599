#include "tests/reference/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace voxseg::reference {
namespace {

double nats(double bits) {
  return bits * std::log(2.0);
}

double deviation_of(const ClassTerm& term, double value) {
  return (value - term.mean) * term.scale;
}

double energy_of(const ClassTerm& term, double value) {
  return nats(std::pow(deviation_of(term, value), 2) + term.bias);
}

bool is_fitted(const Volume& volume, std::size_t voxel) {
  return volume.labels[voxel] != 0 && volume.values[voxel] >= volume.low &&
         volume.values[voxel] <= volume.high;
}

double density_of(ClassTerms terms, double value) {
  double density = 0;
  for (const ClassTerm& term : terms) density += std::exp(-energy_of(term, value));
  return density;
}

/// `shares_of(voxel)` gives each class's share of the voxel.
std::vector<Sums> sums_by(const Volume& volume, ClassTerms terms,
                          const std::function<std::vector<double>(std::size_t)>& shares_of) {
  std::vector<Sums> sums(terms.size());
  for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
    if (!is_fitted(volume, voxel)) continue;
    const std::vector<double> shares = shares_of(voxel);
    for (std::size_t k = 0; k < terms.size(); ++k) {
      const double z = deviation_of(terms[k], volume.values[voxel]);
      sums[k].weight += shares[k];
      sums[k].first += shares[k] * z;
      sums[k].second += shares[k] * z * z;
    }
  }
  return sums;
}

std::array<std::size_t, 3> place_of(const Extent& extent, std::size_t voxel) {
  return {voxel % extent.x, voxel / extent.x % extent.y, voxel / extent.x / extent.y};
}

/// What the voxel's unequal neighbours would cost if it had `label`.
double pair_energy(const Volume& volume, const SweepRule& rule, std::size_t voxel, int label) {
  const NeighbourWeights w = rule.weights;
  const std::array<int, 8> weight_by_axes{0, w.x, w.y, w.xy, w.z, w.xz, w.yz, w.xyz};
  const Extent extent = volume.extent;
  const auto [x0, y0, z0] = place_of(extent, voxel);
  double energy = 0;
  for (std::size_t z = z0 > 0 ? z0 - 1 : 0; z <= z0 + 1 && z < extent.z; ++z) {
    for (std::size_t y = y0 > 0 ? y0 - 1 : 0; y <= y0 + 1 && y < extent.y; ++y) {
      for (std::size_t x = x0 > 0 ? x0 - 1 : 0; x <= x0 + 1 && x < extent.x; ++x) {
        const int other = volume.labels[(z * extent.y + y) * extent.x + x];
        if (other == 0 || other == label) continue;
        energy += nats(rule.coupling) * weight_by_axes[(x != x0) + 2 * (y != y0) + 4 * (z != z0)];
      }
    }
  }
  return energy;
}

/// Returns whether the decision was a tie.
bool update(Volume& volume, ClassTerms terms, const SweepRule& rule, std::size_t voxel,
            int tie_break) {
  const auto [x, y, z] = place_of(volume.extent, voxel);
  const Words4 words = philox({static_cast<std::uint32_t>(x / 4), static_cast<std::uint32_t>(y),
                               static_cast<std::uint32_t>(z), rule.sweep},
                              rule.seed);
  const std::uint32_t word = std::array{words.a, words.b, words.c, words.d}[x % 4];
  const auto classes = static_cast<int>(terms.size());
  const double draw = std::floor(word / 256.0) / 0x1p24 * (classes - 1);
  const double uniform = (2 * std::floor((draw - std::floor(draw)) * 0x1p23) + 1) / 0x1p24;

  int& label = volume.labels[voxel];
  const int drawn = static_cast<int>(draw) + 1;
  const int proposed = drawn == label ? classes : drawn;
  const double before =
      data_energy(volume, terms, voxel, label) + pair_energy(volume, rule, voxel, label);
  const double after =
      data_energy(volume, terms, voxel, proposed) + pair_energy(volume, rule, voxel, proposed);
  const double margin = -rule.temperature * std::log(uniform) - (after - before);
  const bool tie = std::abs(margin) < 1e-4;
  if (tie ? tie_break == proposed : margin > 0) label = proposed;
  return tie;
}

}  // namespace

Volume::Volume(const Voxels& voxels)
    : extent(voxels.extent),
      labels(voxels.labels.begin(), voxels.labels.end()),
      low(voxels.window.low),
      high(voxels.window.high) {
  std::visit([&](auto samples) { values.assign(samples.begin(), samples.end()); }, voxels.samples);
}

std::vector<Sums> nearest_sums(const Volume& volume, ClassTerms terms) {
  return sums_by(volume, terms, [&](std::size_t voxel) {
    const double value = volume.values[voxel];
    const auto nearest = std::min_element(terms.begin(), terms.end(), [&](auto a, auto b) {
      return std::abs(value - a.mean) < std::abs(value - b.mean);
    });
    std::vector<double> shares(terms.size());
    shares[nearest - terms.begin()] = 1;
    return shares;
  });
}

std::vector<Sums> label_sums(const Volume& volume, ClassTerms terms) {
  return sums_by(volume, terms, [&](std::size_t voxel) {
    std::vector<double> shares(terms.size());
    shares[volume.labels[voxel] - 1] = 1;
    return shares;
  });
}

std::vector<Sums> mixture_sums(const Volume& volume, ClassTerms terms) {
  return sums_by(volume, terms, [&](std::size_t voxel) {
    const double value = volume.values[voxel];
    const double density = density_of(terms, value);
    std::vector<double> shares;
    for (const ClassTerm& term : terms)
      shares.push_back(std::exp(-energy_of(term, value)) / density);
    return shares;
  });
}

double mixture_energy(const Volume& volume, ClassTerms terms) {
  double energy = 0;
  for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
    if (is_fitted(volume, voxel)) energy -= std::log(density_of(terms, volume.values[voxel]));
  }
  return energy;
}

double data_energy(const Volume& volume, ClassTerms terms, std::size_t voxel, int label) {
  return energy_of(terms[label - 1], std::clamp(volume.values[voxel], volume.low, volume.high));
}

double field_energy(const Volume& volume, ClassTerms terms, const SweepRule& rule) {
  double energy = 0;
  for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
    const int label = volume.labels[voxel];
    if (label == 0) continue;
    // Each pair is met from both ends.
    energy +=
        data_energy(volume, terms, voxel, label) + pair_energy(volume, rule, voxel, label) / 2;
  }
  return energy;
}

int sweep(Volume& volume, ClassTerms terms, const SweepRule& rule,
          std::span<const Label> tie_breaks) {
  int ties = 0;
  for (std::size_t colour = 0; colour < 8; ++colour) {
    for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
      const auto [x, y, z] = place_of(volume.extent, voxel);
      if (x % 2 + 2 * (y % 2) + 4 * (z % 2) != colour || volume.labels[voxel] == 0) continue;
      ties += update(volume, terms, rule, voxel, tie_breaks[voxel]) ? 1 : 0;
    }
  }
  return ties;
}

}  // namespace voxseg::reference
