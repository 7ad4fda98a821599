#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/fit/anneal.hpp"
#include "core/fit/class_summary.hpp"
#include "core/fit/components.hpp"
#include "core/fit/head/structures.hpp"
#include "core/fit/outcome.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

struct Segmentation {
  /// The labels if one exceeds 255. Otherwise this is empty, and they are in `Image::labels`.
  Buffer<std::uint16_t> wide_labels;
  /// Empty until `digest_labels`.
  std::string labels_digest;
  /// Both in the order of their labels.
  Model model;
  std::vector<ClassSummary> classes;
  /// One volume or several, unless they were handed over. Those of classes are in the order of
  /// their labels.
  std::map<Map, Buffer<float>> maps;
  /// Some of the voxels inside, if they were asked for; and their samples in the first channel as
  /// the classes describe them, if these were denoised or corrected.
  VoxelList sample;
  std::vector<float> fitted_samples;

  /// If they were asked for.
  Structures structures;
  Components components;

  std::string device;
  Usage usage;
  Stages stages;
  std::vector<SweepRecord> sweeps;
  /// Voxels beyond the survey's windows: labelled, but left out of the fits.
  std::uint64_t outlier_voxels = 0;
  /// The one given, or the one that suited the noise.
  std::optional<double> beta;
  /// For each channel, if there is a bias field: its least and greatest factor.
  std::vector<std::array<double, 2>> bias_ranges;
};

/// The size of `Segmentation::sample`.
constexpr std::size_t kShownVoxels = 1 << 16;

/// The classes' indices by rising mean in the first channel. An empty one has its fitted mean, and
/// so have all if the scan `has_spikes`, of which one could outweigh a class.
std::vector<std::size_t> by_rising_mean(const Segmentation& result, bool has_spikes);

/// Turns the classes' indices, from 1, into their labels, brings these to the host, and completes
/// the result. The scan is the image as it was uploaded, or has labels of its own.
void finish(const Scan& scan, const AnyVolume& indices, Image& image, Segmentation& result);

/// 1 where there is a label, and else 0.
Buffer<Label> labelled_voxels(const Image& image, const Segmentation& result);

/// It takes one thread, and only a report needs it, so it can run while the labels are written.
void digest_labels(const Image& image, Segmentation& result);

}  // namespace voxseg
