#include "core/fit/head/head_samples.hpp"

#include <algorithm>
#include <cmath>

#include "core/fit/quantile.hpp"

namespace voxseg {
namespace {

unsigned depth_for(std::size_t channels) {
  return channels == 1 ? 6 : Quantiser::kMostDepth;
}

SampledLattice without_ignored(const Scan& scan, const Volume<Label>& ignored, SampledLattice all) {
  if (ignored.count() == 0) return all;
  const std::vector<std::uint8_t> is_ignored = bytes_at(scan, ignored, all.voxels);
  const auto rest =
      items_where(is_ignored.size(), [&](std::size_t i) { return is_ignored[i] == 0; });
  return {all.lattice, items_at(all.nodes, rest), items_at(all.voxels, rest)};
}

/// Puts outside what lies far from its label's median: lesions, and what the atlas has misplaced.
void drop_far_samples(std::span<const float> samples, std::span<Label> labels) {
  constexpr float kMostMedianDistances = 4;
  std::array<std::vector<float>, kLooks> members;
  for (std::size_t i = 0; i < labels.size(); ++i) members[labels[i]].push_back(samples[i]);
  std::array<float, kLooks> medians{};
  std::array<float, kLooks> limits{};
  for_pieces(kLooks, 1, [&](Range one) {
    const std::size_t look = one.begin;
    if (look == kOutside || members[look].empty()) return;
    medians[look] = quantile_of(members[look], 0.5);
    for (float& sample : members[look]) sample = std::abs(sample - medians[look]);
    limits[look] = kMostMedianDistances * quantile_of(members[look], 0.5);
  });
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (std::abs(samples[i] - medians[labels[i]]) > limits[labels[i]]) labels[i] = kOutside;
  }
}

}  // namespace

HeadSamples::HeadSamples(const Scan& scan, const Volume<Label>& ignored, SampledLattice points)
    : scan_(scan),
      points_(without_ignored(scan, ignored, std::move(points))),
      glances_(glance_at(scan, points_.voxels, Neighbours::near)),
      corrected_(glances_.means),
      filled_(items_where(glances_.size(), [&](std::size_t i) { return !glances_.is_blank(i); })) {}

void HeadSamples::correct(std::span<const BiasPolynomial> fields) {
  const std::size_t count = glances_.size();
  for_pieces(count, 1024, [&](Range piece) {
    cpu::run_with(cpu::supported_instruction_sets().back(), [&] {
      for (std::size_t i = piece.begin; i < piece.end; ++i) {
        const Site site = site_of(points_.voxels[i], scan_.grid.extent);
        for (std::size_t k = 0; k < fields.size(); ++k) {
          corrected_[k * count + i] = glances_.means[k * count + i] /
                                      bias_at(fields[k].frame, fields[k].coefficients, site);
        }
      }
    });
  });
}

Binning HeadSamples::binning() const {
  return {corrected_, glances_.size(), filled_, depth_for(scan_.channels())};
}

std::size_t HeadSamples::bin_count(std::size_t channels) {
  return (std::size_t{1} << depth_for(channels)) + 1;
}

std::vector<std::uint8_t> HeadSamples::bins(const Binning& binning, bool blanks_count) const {
  const std::uint8_t blank = blanks_count ? static_cast<std::uint8_t>(binning.bins()) : kNoBin;
  return map_items(glances_.size(), [&](std::size_t i) {
    return glances_.is_blank(i) ? blank : binning.bin(corrected_, glances_.size(), i);
  });
}

std::vector<std::uint32_t> HeadSamples::with_look(std::span<const Look> looks,
                                                  const std::function<bool(Look)>& wanted) const {
  return items_where(looks.size(),
                     [&](std::size_t i) { return !glances_.is_blank(i) && wanted(looks[i]); });
}

VoxelList HeadSamples::voxels_at(std::span<const std::uint32_t> chosen) const {
  return items_at(points_.voxels, chosen);
}

void HeadSamples::refine(BiasField& field, std::span<const std::uint32_t> chosen,
                         std::span<const Look> looks, int degree) {
  for (std::size_t channel = 0; channel < scan_.channels(); ++channel) {
    const float zero = scan_.calibrations[channel].zero();
    std::vector<float> samples;
    std::vector<Label> labels;
    for (const std::uint32_t i : chosen) {
      samples.push_back(zero + corrected_[channel * glances_.size() + i]);
      // A field over the cerebellum shows only against the rest of the same tissues.
      const Look look = looks[i] == Look::stem
                            ? Look::white
                            : (looks[i] == Look::cerebellum ? Look::cortex : looks[i]);
      labels.push_back(look >= Look::cortex ? static_cast<Label>(look) : kOutside);
    }
    drop_far_samples(samples, labels);
    field.refine(channel, samples, labels, degree);
  }
  correct(field.polynomials());
}

std::vector<float> HeadSamples::medians(std::span<const std::uint32_t> chosen) const {
  std::vector<float> all;
  for (std::size_t start = 0; start < corrected_.size(); start += glances_.size()) {
    std::vector<float> values;
    for (const std::uint32_t i : chosen) values.push_back(corrected_[start + i]);
    all.push_back(values.empty() ? 0 : quantile_of(values, 0.5));
  }
  return all;
}

TypicalVoxels HeadSamples::typical_voxels(std::span<const Look> looks) const {
  constexpr std::size_t kMost = 1 << 12;
  constexpr double kPurestCsf = 0.15;
  const auto some_of = [](const std::vector<std::uint32_t>& all) {
    std::vector<std::uint32_t> some;
    for (std::size_t i = 0; i < all.size(); i += divide_up(all.size(), kMost))
      some.push_back(all[i]);
    return some;
  };
  const auto all_of = [&](auto... wanted) {
    return with_look(looks, [&](Look own) { return ((own == wanted) || ...); });
  };
  const std::vector<std::uint32_t> grey = some_of(all_of(Look::cortex, Look::cerebellum));
  const std::vector<std::uint32_t> white = some_of(all_of(Look::white, Look::stem));
  // Young ventricles are so narrow that most of their voxels are mixed. The purest are those least
  // like grey matter.
  std::vector<std::uint32_t> csf = some_of(all_of(Look::ventricle));
  const std::vector<float> from = medians(grey);
  const std::vector<float> to = medians(csf);
  const auto likeness = [&](std::uint32_t i) {
    double sum = 0;
    for (std::size_t k = 0; k < from.size(); ++k) {
      const double unit = std::abs(from[k]) + std::abs(to[k]) + 1e-30;
      sum += corrected_[k * glances_.size() + i] / unit * ((from[k] - to[k]) / unit);
    }
    return sum;
  };
  std::ranges::stable_sort(csf, {}, likeness);
  csf.resize(static_cast<std::size_t>(kPurestCsf * static_cast<double>(csf.size())));
  const std::vector<float> of_white = medians(white);
  bool is_white_between = !csf.empty();
  for (std::size_t k = 0; k < from.size(); ++k)
    is_white_between &= (of_white[k] < from[k]) == (to[k] < from[k]);
  return {{voxels_at(csf), voxels_at(grey), voxels_at(white)}, is_white_between};
}

}  // namespace voxseg
