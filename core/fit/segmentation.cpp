#include "core/fit/segmentation.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/digest.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

void sort_class_volumes(Segmentation& result, std::size_t voxels) {
  for (const Map map : {Map::posteriors, Map::fractions}) {
    if (!result.maps.contains(map)) continue;
    const auto volume = [&](std::size_t k) {
      return result.maps[map].voxels.subspan(k * voxels, voxels);
    };
    std::vector<int> labels;
    for (const ClassSummary& summary : result.classes) labels.push_back(summary.label);
    for (std::size_t k = 0; k < labels.size(); ++k) {
      const auto next = static_cast<std::size_t>(
          std::min_element(labels.begin() + static_cast<std::ptrdiff_t>(k), labels.end()) -
          labels.begin());
      if (next == k) continue;
      std::swap(labels[k], labels[next]);
      std::ranges::swap_ranges(volume(k), volume(next));
    }
  }
}

}  // namespace

std::vector<std::size_t> by_rising_mean(const Segmentation& result) {
  const auto mean_of = [&](std::size_t k) {
    return (result.classes[k].voxels > 0 ? result.classes[k].mean : result.model.classes[k].mean)
        .front();
  };
  std::vector<std::size_t> order(result.classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, mean_of);
  return order;
}

template <class Index>
void finish(std::span<const Index> indices, Image& image, const Device& device,
            Segmentation& result) {
  std::vector<int> label_of{kOutside};
  for (const ClassSummary& summary : result.classes) label_of.push_back(summary.label);
  const auto relabel = [&]<class Final>(Buffer<Final>& labels) {
    const bool is_done = std::is_same_v<Index, Final> && std::ranges::is_sorted(label_of) &&
                         std::cmp_equal(label_of.back(), result.classes.size()) &&
                         static_cast<const void*>(indices.data()) == labels.data();
    for_pieces(is_done ? 0 : labels.size(), kVoxelsPerPiece, [&](Range piece) {
      for (std::size_t i = piece.begin; i < piece.end; ++i)
        labels[i] = static_cast<Final>(label_of[indices[i]]);
    });
    result.labels_digest =
        Digest()
            .add({reinterpret_cast<const char*>(labels.data()), labels.span().size_bytes()})
            .text();
  };
  if (std::ranges::max(label_of) > kMaxClasses) {
    result.wide_labels = Buffer<std::uint16_t>(indices.size());
    relabel(result.wide_labels);
  } else {
    relabel(image.labels);
  }
  sort_class_volumes(result, indices.size());
  std::ranges::sort(result.classes, {}, &ClassSummary::label);
  std::ranges::sort(result.model.classes, {}, &Gaussian::label);
  result.device = device.name();
  result.launches = device.launch_record();
}

template void finish(std::span<const Label>, Image&, const Device&, Segmentation&);
template void finish(std::span<const std::uint16_t>, Image&, const Device&, Segmentation&);

}  // namespace voxseg
