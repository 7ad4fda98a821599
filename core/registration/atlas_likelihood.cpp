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
  for_maps([&](std::size_t i) { update_likelihoods(i); });
}

void ScatteredLikelihood::for_maps(const std::function<void(std::size_t)>& body) const {
  // A map takes a few microseconds, and other threads some ten to join.
  constexpr std::size_t kPieceMaps = 6;
  for_pieces(histograms_.size(), kPieceMaps, [&](Range maps) {
    for (std::size_t i = maps.begin; i < maps.end; ++i) body(i);
  });
}

void ScatteredLikelihood::update_likelihoods(std::size_t map) {
  const std::vector<float> own = histograms_[map].likelihoods(kSharedHistogram);
  std::ranges::copy(own, &likelihoods_[map * own.size()]);
}

void ScatteredLikelihood::evaluate(std::span<const Affine> affines, const Visit& visit) {
  std::vector<FloatAffine> narrowed(affines.size());
  std::ranges::transform(affines, narrowed.begin(), FloatAffine::of<Affine>);
  const std::vector<std::int64_t> all =
      score_affines(queue_, atlas_, points_, narrowed, likelihoods_);
  for_maps([&](std::size_t i) {
    const std::size_t size = all.size() / affines.size();
    const std::span counts(&all[i * size], size);
    // While all the classes are alike, no map is better than another.
    const bool had_histograms = !histograms_[i].is_empty();
    histograms_[i].m_step(counts.subspan(ScoreAffines::kHistograms));
    update_likelihoods(i);
    if (had_histograms) visit(i, derivatives_in(counts, static_cast<double>(points_.size())));
  });
}

LatticeLikelihood::LatticeLikelihood(Queue& queue, const Lattice3& lattice,
                                     const Table<const std::uint32_t>& nodes,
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
