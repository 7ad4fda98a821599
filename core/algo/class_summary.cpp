#include "core/algo/class_summary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/parallel.hpp"

namespace voxseg {
namespace {

/// Of the differences from a class's fitted mean, which keeps the squares from cancelling.
struct Sums {
  std::uint64_t count = 0;
  double first = 0;
  double second = 0;

  void add(const Sums& other) {
    count += other.count;
    first += other.first;
    second += other.second;
  }
};

/// Indexed by label.
template <class Sample>
std::vector<Sums> sum_by_label(std::span<const Sample> samples, std::span<const Label> labels,
                               const std::vector<Gaussian>& classes) {
  const auto parts =
      map_pieces(labels.size(), coarse_piece_size(labels.size(), 1024), [&](Range piece) {
        std::vector<Sums> part(classes.size() + 1);
        // Labels come in runs, whose sums stay in registers.
        for (std::size_t i = piece.begin; i < piece.end;) {
          const Label label = labels[i];
          const double centre = label == kOutside ? 0 : classes[label - 1U].mean;
          Sums run;
          for (; i < piece.end && labels[i] == label; ++i) {
            const double difference = samples[i] - centre;
            run.add({1, difference, difference * difference});
          }
          part[label].add(run);
        }
        return part;
      });
  std::vector<Sums> total(classes.size() + 1);
  for (const auto& part : parts) {
    for (std::size_t label = 1; label < total.size(); ++label) total[label].add(part[label]);
  }
  return total;
}

void renumber(std::span<Label> labels, const std::vector<std::size_t>& classes_in_order) {
  std::array<Label, kMaxClasses + 1> renumbered{};
  for (std::size_t rank = 0; rank < classes_in_order.size(); ++rank) {
    renumbered[classes_in_order[rank] + 1] = static_cast<Label>(rank + 1);
  }
  for_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    for (Label& label : labels.subspan(piece.begin, piece.size())) label = renumbered[label];
  });
}

template <class Sample>
std::uint64_t label_beyond(std::span<const Sample> samples, std::span<Label> labels, Window window,
                           Label darkest, Label brightest) {
  const auto is_beyond = [window](float sample) {
    return (sample < window.low) | (sample > window.high);
  };
  const auto counts = map_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    int any = 0;
    for (const Sample sample : samples.subspan(piece.begin, piece.size())) any |= is_beyond(sample);
    std::uint64_t count = 0;
    for (std::size_t i = piece.begin; any != 0 && i < piece.end; ++i) {
      if (labels[i] == kOutside || !is_beyond(samples[i])) continue;
      labels[i] = samples[i] < window.low ? darkest : brightest;
      ++count;
    }
    return count;
  });
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

}  // namespace

std::uint64_t label_outliers(Image& image, Window window, const Mixture& mixture) {
  const std::vector<Gaussian>& classes = mixture.classes();
  const auto [darkest, brightest] =
      std::minmax_element(classes.begin(), classes.end(),
                          [](const Gaussian& a, const Gaussian& b) { return a.mean < b.mean; });
  const auto darkest_label = static_cast<Label>(darkest - classes.begin() + 1);
  const auto brightest_label = static_cast<Label>(brightest - classes.begin() + 1);
  return std::visit(
      [&](const auto& samples) {
        return label_beyond(samples.span(), image.labels.span(), window, darkest_label,
                            brightest_label);
      },
      image.samples);
}

std::vector<ClassSummary> order_and_summarise(Image& image, const Mixture& mixture) {
  const std::vector<Gaussian>& classes = mixture.classes();
  const std::vector<Sums> sums = std::visit(
      [&](const auto& samples) {
        return sum_by_label(samples.span(), image.labels.span(), classes);
      },
      image.samples);

  std::vector<ClassSummary> summaries;
  std::vector<double> means;  // An empty class is ranked by its fitted mean.
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const auto [voxels, first, second] = sums[k + 1];
    const auto count = static_cast<double>(voxels);
    const double shift = voxels > 0 ? first / count : std::numeric_limits<double>::quiet_NaN();
    means.push_back(classes[k].mean + (voxels > 0 ? shift : 0));
    const double variance = voxels > 0 ? std::max(second / count - shift * shift, 0.0) : shift;
    summaries.push_back({.voxels = voxels,
                         .volume_ml = count * image.grid.voxel_volume_mm3() / 1000,
                         .mean = image.calibration.value(classes[k].mean + shift),
                         .sd = image.calibration.scale * std::sqrt(variance)});
  }

  std::vector<std::size_t> order(classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return means[a] < means[b]; });
  if (!std::is_sorted(order.begin(), order.end())) renumber(image.labels.span(), order);
  std::vector<ClassSummary> ordered;
  ordered.reserve(order.size());
  for (const std::size_t k : order) ordered.push_back(summaries[k]);
  return ordered;
}

}  // namespace voxseg
