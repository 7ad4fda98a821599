// The affine registration: EM on the histograms, in turn with Gauss-Newton steps on the map.
#pragma once

#include "core/base/affine.hpp"
#include "core/fit/head/histograms.hpp"
#include "core/ops/registration/registration.hpp"

namespace voxseg {

/// Binned samples at places in a scan.
struct ScatteredPoints {
  std::vector<Float3> places;
  std::vector<std::uint8_t> bins;
  std::size_t bin_count;

  /// About `wanted` of them, at random.
  [[nodiscard]] ScatteredPoints thinned(std::size_t wanted) const;
};

/// One guess at where the atlas lies.
struct Alignment {
  Alignment(const Affine& start, std::size_t bins) : affine(start), histograms(bins) {}

  /// From the scan to the atlas.
  Affine affine;
  Histograms histograms;
  /// Before the last step: bits a point that the atlas explains, less those of an unusual shape.
  double score = 0;
};

/// Takes each of them so many steps further.
void align(Queue& queue, const HeldAtlas& atlas, const ScatteredPoints& points,
           std::span<Alignment> alignments, int steps);

/// How far the map is from a turn and a change of size: the root mean square of its other strains.
double distortion_of(const Affine& affine);

}  // namespace voxseg
