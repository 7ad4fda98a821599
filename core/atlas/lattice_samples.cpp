#include "core/atlas/lattice_samples.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md.
struct SampleParameters {
  /// One channel has 2^this bins. Several have as many as a byte can hold.
  unsigned depth = 6;
};
constexpr SampleParameters kSamples;

unsigned depth_for(std::size_t channels) {
  return channels == 1 ? kSamples.depth : KdTree::kMostDepth;
}

LatticeVoxels without_ignored(const Scan& scan, const Volume<Label>& ignored, LatticeVoxels all) {
  if (ignored.count() == 0) return all;
  const std::vector<std::uint8_t> is_ignored = bytes_at(scan, ignored, all.voxels);
  const auto rest =
      items_where(is_ignored.size(), [&](std::size_t i) { return is_ignored[i] == 0; });
  return {all.lattice, items_at(all.nodes, rest), items_at(all.voxels, rest)};
}

}  // namespace

LatticeSamples::LatticeSamples(const Scan& scan, const Volume<Label>& ignored, LatticeVoxels points)
    : scan_(scan),
      points_(without_ignored(scan, ignored, std::move(points))),
      means_(local_means_at(scan, points_.voxels, Neighbours::near)),
      on_device_(scan, points_.voxels, means_),
      corrected_(means_.means),
      filled_(items_where(size(), [&](std::size_t i) { return !means_.is_blank(i); })) {}

std::size_t LatticeSamples::bin_count(std::size_t channels) {
  return (std::size_t{1} << depth_for(channels)) + 1;
}

std::vector<std::uint32_t> LatticeSamples::select(
    std::span<const std::uint8_t> classes, const std::function<bool(std::size_t)>& wanted) const {
  return items_where(size(), [&](std::size_t i) {
    return !means_.is_blank(i) && classes[i] != kNoClass && wanted(classes[i]);
  });
}

VoxelList LatticeSamples::voxels_at(std::span<const std::uint32_t> chosen) const {
  return items_at(points_.voxels, chosen);
}

void LatticeSamples::correct(std::span<const BiasPolynomial> fields) {
  corrected_ = on_device_.correct(fields);
}

void LatticeSamples::refine(BiasField& field, std::span<const std::uint32_t> chosen,
                            std::span<const std::uint8_t> classes, const LabelTable& table,
                            int degree) {
  std::array<Label, kNoClass + 1> label_of{};
  for (std::size_t k = 0; k < table.intensity_classes.size(); ++k) {
    if (const auto shared = table.intensity_classes[k].bias_class)
      label_of[k] = static_cast<Label>(*shared + 1);
  }
  for (std::size_t channel = 0; channel < scan_.channels(); ++channel) {
    const float zero = scan_.calibrations[channel].zero();
    std::vector<float> samples;
    std::vector<Label> labels;
    for (const std::uint32_t i : chosen) {
      samples.push_back(zero + value(i, channel));
      labels.push_back(label_of[classes[i]]);
    }
    field.refine(channel, samples, without_outliers(samples, std::move(labels)), degree);
  }
  correct(field.polynomials());
}

Binning LatticeSamples::bin(bool blanks_count, const Table<std::uint8_t>& bins) const {
  Binning binning(corrected_, size(), filled_, depth_for(scan_.channels()));
  on_device_.bin(binning.splits(),
                 blanks_count ? static_cast<std::uint8_t>(binning.bins()) : kNoBin, bins);
  return binning;
}

}  // namespace voxseg
