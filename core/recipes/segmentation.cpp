#include "core/recipes/segmentation.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/base/digest.hpp"
#include "core/base/parallel.hpp"
#include "core/ops/convert/convert.hpp"
#include "core/ops/mask/mask.hpp"

namespace voxseg {
namespace {

bool are_all_inside(std::span<const Label> labels) {
  std::atomic<bool> has_outside = false;
  for_pieces(labels.size(), 4 * kVoxelsPerPiece, [&](Range piece) {
    if (!has_outside && std::memchr(&labels[piece.begin], kOutside, piece.size()) != nullptr)
      has_outside = true;
  });
  return !has_outside;
}

/// If the device fails meanwhile, the image must still say which voxels have data. So labels under
/// a mask of their own go to new memory, which is slow to touch. If all voxels have data, the
/// image's own memory serves, as it is easy to restore.
void bring_labels(const Scan& scan, Image& image) {
  if (!scan.labels.is_made()) return scan.queue->download(scan.labels, image.labels.span());
  if (!scan.queue->is_on_gpu() || !are_all_inside(image.labels.span())) {
    image.labels = scan.queue->take(Volume<Label>(scan.labels));
    return;
  }
  try {
    scan.queue->download(scan.labels, image.labels.span());
  } catch (...) {
    std::ranges::fill(image.labels, 1);
    throw;
  }
}

}  // namespace

ClassSummary lesion_row(double volume_ml) {
  // The number and the name are FreeSurfer's.
  constexpr int kLesionNumber = 99;
  ClassSummary row;
  row.label = kLesionNumber;
  row.name = "Lesion";
  row.colour = kLesionColour;
  row.volume_ml = volume_ml;
  return row;
}

VoxelList sample_for_preview(const Scan& scan) {
  // So many give a smooth histogram.
  constexpr std::size_t kShownVoxels = 1 << 16;
  return sample_voxels(scan, kShownVoxels);
}

void take_labels(const Scan& scan, const AnyVolume& indices, Image& image, Segmentation& result) {
  std::vector<std::uint16_t> label_of{kOutside};
  for (const ClassSummary& summary : result.classes)
    label_of.push_back(static_cast<std::uint16_t>(summary.label));
  if (std::ranges::max(label_of) > kMaxClasses) {
    Volume<std::uint16_t> wide = scan.make<std::uint16_t>();
    relabel(scan, indices, label_of, wide);
    result.wide_labels = scan.queue->take(std::move(wide));
  } else {
    const bool keeps_numbers =
        std::ranges::is_sorted(label_of) && label_of.back() == result.classes.size();
    if (keeps_numbers && indices.voxel_bytes() == sizeof(Label)) {
      adopt_labels(scan, Volume<Label>(indices));
    } else {
      relabel(scan, indices, label_of, scan.labels);
    }
    bring_labels(scan, image);
  }
  if (!std::ranges::is_sorted(label_of))
    std::ranges::sort(result.classes, {}, &ClassSummary::label);
  std::ranges::sort(result.model.classes, {}, &Gaussian::label);
  result.device = scan.queue->device();
  result.usage = scan.queue->usage();
}

LabelVolume labelled_voxels(const Image& image, const Segmentation& result) {
  Buffer<Label> mask(image.labels.size());
  const auto is_labelled = [](unsigned label) -> Label { return label != kOutside ? 1 : 0; };
  if (result.wide_labels.size() > 0) {
    std::ranges::transform(result.wide_labels, mask.begin(), is_labelled);
  } else {
    std::ranges::transform(image.labels, mask.begin(), is_labelled);
  }
  return {std::move(mask), {{1, "mask", 0, 0, {}, {}}}};
}

void digest_labels(const Image& image, Segmentation& result) {
  const auto bytes = result.wide_labels.size() > 0 ? std::as_bytes(result.wide_labels.span())
                                                   : std::as_bytes(image.labels.span());
  result.labels_digest =
      Digest().add({reinterpret_cast<const char*>(bytes.data()), bytes.size()}).text();
}

std::optional<int> bids_number_of(const std::string& name) {
  constexpr std::array kNames{"grey matter", "white matter", "CSF", "bone", "soft tissue"};
  const auto* found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt : std::optional<int>(found - kNames.begin() + 1);
}

}  // namespace voxseg
