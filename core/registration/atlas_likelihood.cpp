#include "core/registration/atlas_likelihood.hpp"

namespace voxseg {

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
