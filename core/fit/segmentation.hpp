#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/fit/anneal.hpp"
#include "core/fit/class_summary.hpp"
#include "core/fit/outcome.hpp"

namespace voxseg {

/// One volume or several, somewhere in `storage`. Those of classes are in the order of their
/// labels.
struct MapVolumes {
  std::shared_ptr<Buffer<float>> storage;
  std::span<float> voxels;
};

struct Segmentation {
  /// The labels if one exceeds 255. Otherwise this is empty, and they are in `Image::labels`.
  Buffer<std::uint16_t> wide_labels;
  std::string labels_digest;
  /// Both in the order of their labels.
  Model model;
  std::vector<ClassSummary> classes;
  std::map<Map, MapVolumes> maps;
  /// The samples that the classes describe, if they were denoised or corrected.
  Buffer<float> fitted_samples;

  std::string device;
  LaunchRecord launches;
  std::vector<StageRecord> stages;
  std::vector<SweepRecord> sweeps;
  /// Voxels beyond the survey's windows: labelled, but left out of the fits.
  std::uint64_t outlier_voxels = 0;
  /// The one given, or the one that suited the noise.
  std::optional<double> beta;
  /// For each channel, if there is a bias field: its least and greatest factor.
  std::vector<std::array<double, 2>> bias_ranges;
};

/// The classes' indices by rising mean in the first channel. An empty one has its fitted mean.
std::vector<std::size_t> by_rising_mean(const Segmentation& result);

/// Turns the classes' indices, from 1, into their labels, and completes the result.
template <class Index>
void finish(std::span<const Index> indices, Image& image, const Device& device,
            Segmentation& result);

}  // namespace voxseg
