#include "core/fit/outliers.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

/// The labels for what lies below and above a window.
struct Extremes {
  Label low;
  Label high;
};

/// Sets `marks` where a voxel is inside and its sample beyond the window.
template <class Sample>
void mark_outliers(std::span<const Sample> samples, const Label* labels, Window window,
                   Extremes extremes, Label* marks) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const float sample = samples[i];
    const Label beyond =
        sample < window.low ? extremes.low : (sample > window.high ? extremes.high : 0);
    marks[i] |= labels[i] != kOutside ? beyond : 0;
  }
}

}  // namespace

std::uint64_t label_outliers(Image& image, const Survey& survey, const Model& model) {
  const auto [darkest, brightest] = std::ranges::minmax_element(
      model.classes, {}, [](const Gaussian& gaussian) { return gaussian.mean.front(); });
  const Extremes extremes{static_cast<Label>(darkest - model.classes.begin() + 1),
                          static_cast<Label>(brightest - model.classes.begin() + 1)};

  const cpu::InstructionSet set = cpu::supported_instruction_sets().back();
  const auto counts = map_pieces(image.labels.size(), kVoxelsPerPiece, [&](Range piece) {
    Label* labels = &image.labels[piece.begin];
    std::vector<Label> marks(piece.size());
    for (std::size_t channel = 0; channel < image.channels(); ++channel) {
      image.with_channel(channel, [&](auto samples) {
        cpu::run_with(set, [&] {
          mark_outliers(samples.subspan(piece.begin, piece.size()), labels,
                        survey.channels[channel].window, extremes, marks.data());
        });
      });
    }
    std::uint32_t count = 0;
    for (const Label mark : marks) count += mark != 0 ? 1 : 0;
    if (count > 0 && image.channels() == 1) {
      std::transform(marks.begin(), marks.end(), labels, labels,
                     [](Label mark, Label label) { return mark != 0 ? mark : label; });
    }
    return count;
  });
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

}  // namespace voxseg
