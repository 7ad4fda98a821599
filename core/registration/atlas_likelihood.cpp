#include "core/registration/atlas_likelihood.hpp"

#include <algorithm>

namespace voxseg {

ScatteredLikelihood::ScatteredLikelihood(Queue& queue, const DeviceMap& atlas,
                                         const ScatteredSamples& samples,
                                         std::span<HistogramClasses> histograms)
    : queue_(queue),
      atlas_(atlas),
      points_(queue, samples.positions),
      histograms_(histograms),
      likelihoods_(histograms.size() * samples.bin_count * atlas.map->classes) {
  queue.write<std::uint8_t>(points_.bins, samples.bins);
}

void ScatteredLikelihood::evaluate(std::span<const Affine> affines, const Visit& visit) {
  const auto for_each = [&](const auto& body) {
    for_pieces(affines.size(), 8, [&](Range piece) {
      for (std::size_t i = piece.begin; i < piece.end; ++i) body(i);
    });
  };
  std::vector<FloatAffine> narrowed(affines.size());
  for_each([&](std::size_t i) {
    narrowed[i] = FloatAffine::of(affines[i]);
    std::ranges::copy(histograms_[i].likelihoods(kSharedHistogram),
                      &likelihoods_[i * (likelihoods_.size() / affines.size())]);
  });
  const std::vector<std::int64_t> all =
      score_affines(queue_, atlas_, points_, narrowed, likelihoods_);
  for_each([&](std::size_t i) {
    const std::size_t size = all.size() / affines.size();
    const std::span counts(&all[i * size], size);
    // While all the classes are alike, no map is better than another.
    const bool had_histograms = !histograms_[i].is_empty();
    histograms_[i].m_step(counts.subspan(ScoreAffines::kHistograms));
    if (had_histograms) visit(i, derivatives_in(counts, static_cast<double>(points_.size())));
  });
}

LatticeLikelihood::LatticeLikelihood(Queue& queue, const Lattice3& lattice,
                                     std::span<const std::uint32_t> nodes,
                                     HistogramClasses& histograms)
    : queue_(queue),
      points_(queue, nodes),
      gradients_{lattice, queue.make_table<Float3>(lattice.nodes())},
      likeliest_(queue.make_table<std::uint8_t>(nodes.size())),
      histograms_(histograms) {}

LatticeLikelihood& LatticeLikelihood::against(const DeviceMap& atlas, double pseudo_counts) {
  atlas_ = &atlas;
  pseudo_counts_ = pseudo_counts;
  return *this;
}

const GradientField& LatticeLikelihood::evaluate(const DeviceDisplacement& displacement) {
  histograms_.m_step(lattice_e_step(queue_, *atlas_, displacement, points_,
                                    histograms_.sharpened(pseudo_counts_), gradients_, likeliest_));
  return gradients_;
}

std::vector<std::uint8_t> LatticeLikelihood::likeliest_classes() const {
  return queue_.read(likeliest_);
}

HistogramClasses LatticeLikelihood::by_priors(const DeviceDisplacement& displacement) const {
  HistogramClasses plain = histograms_;
  const std::vector<float> alike(plain.bins() * atlas_->map->classes, 1);
  plain.m_step(
      lattice_e_step(queue_, *atlas_, displacement, points_, alike, gradients_, likeliest_));
  return plain;
}

}  // namespace voxseg
