#include "core/algo/outliers.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"

namespace voxseg {

std::uint64_t label_outliers(Image& image, const Survey& survey, const Model& model) {
  const auto [darkest, brightest] = std::ranges::minmax_element(
      model.classes, {}, [](const Gaussian& gaussian) { return gaussian.mean.front(); });
  const auto low_label = static_cast<Label>(darkest - model.classes.begin() + 1);
  const auto high_label = static_cast<Label>(brightest - model.classes.begin() + 1);

  const auto counts = map_pieces(image.labels.size(), kVoxelsPerPiece, [&](Range piece) {
    std::vector<bool> is_outlier;
    for (std::size_t channel = 0; channel < image.channels(); ++channel) {
      const Window window = survey.channels[channel].window;
      const auto is_beyond = [window](float sample) {
        return (sample < window.low) | (sample > window.high);
      };
      image.with_channel(channel, [&](auto samples) {
        int any = 0;
        for (const auto sample : samples.subspan(piece.begin, piece.size()))
          any |= is_beyond(sample);
        if (any == 0) return;
        is_outlier.resize(piece.size());
        for (std::size_t i = piece.begin; i < piece.end; ++i) {
          if (image.labels[i] == kOutside || !is_beyond(samples[i])) continue;
          is_outlier[i - piece.begin] = true;
          if (image.channels() == 1)
            image.labels[i] = samples[i] < window.low ? low_label : high_label;
        }
      });
    }
    return static_cast<std::uint64_t>(std::count(is_outlier.begin(), is_outlier.end(), true));
  });
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

}  // namespace voxseg
