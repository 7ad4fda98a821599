#include "core/io/dicom/values.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"

namespace voxseg::io::dicom {
namespace {

constexpr const char* kConvertSeries = "Convert the series to NIfTI, and segment that";

Error mapped_by_a_table() {
  return input_error("it is calibrated by a look-up table of real-world values", kConvertSeries);
}

bool is_within(double number, const std::array<double, 2>& range) {
  return number >= range[0] && number <= range[1];
}

/// How many stored numbers the frame's slopes take to that unit.
double numbers_mapped(const Frame& frame, const std::string& unit) {
  double count = 0;
  for (const Mapping& item : frame.mappings) {
    if (item.unit == unit && !item.is_table) count += item.range[1] - item.range[0] + 1;
  }
  return count;
}

/// Of those that every slice has, the first that maps the most numbers.
std::optional<std::string> common_unit(const std::vector<Slice>& slices) {
  const Frame& first = slices.front().frame();
  std::optional<std::string> best;
  for (const Mapping& item : first.mappings) {
    const auto has_it = [&](const Slice& slice) {
      return numbers_mapped(slice.frame(), item.unit) > 0;
    };
    if ((!best || numbers_mapped(first, item.unit) > numbers_mapped(first, *best)) &&
        std::ranges::all_of(slices, has_it))
      best = item.unit;
  }
  return best;
}

/// Where their ranges overlap, the earlier counts: a slope before a table, and a wider range first.
std::vector<Mapping> items_in(const Frame& frame, const std::string& unit) {
  std::vector<Mapping> items = frame.mappings;
  std::erase_if(items, [&](const Mapping& item) { return item.unit != unit; });
  std::ranges::stable_sort(items, {}, [](const Mapping& item) {
    return std::pair(item.is_table, item.range[0] - item.range[1]);
  });
  return items;
}

/// Calls `visit` with the index and the number of each pixel that is not padding.
template <class Visit>
void for_pixels(const Slab& slab, const Visit& visit) {
  const auto& padding = slab.meaning.padding;
  with_type(slab.meaning.type, [&]<class Number>(Number) {
    for (std::size_t i = 0; i < slab.voxels; ++i) {
      const auto number = static_cast<double>(reinterpret_cast<const Number*>(slab.bytes)[i]);
      if (!padding || !is_within(number, *padding)) visit(i, number);
    }
  });
}

}  // namespace

ValueScale::ValueScale(const std::vector<Slice>& slices) {
  const auto any = [&](const auto& test) {
    return std::ranges::any_of(slices, test, &Slice::frame);
  };
  if (any([](const Frame& frame) { return frame.rescale == Rescale::hounsfield; })) return;
  const bool lacks_rescale =
      any([](const Frame& frame) { return frame.rescale == Rescale::absent; });
  const bool is_rescaled = any(
      [](const Frame& frame) { return frame.meaning.slope != 1 || frame.meaning.intercept != 0; });
  if (is_rescaled && !lacks_rescale) return;
  unit_ = common_unit(slices);
  // A slice's own numbers would pass for values beside another's.
  if (unit_ || !any([](const Frame& frame) {
        return frame.rescale == Rescale::absent && !frame.mappings.empty();
      }))
    return;
  if (any([](const Frame& frame) {
        return std::ranges::any_of(frame.mappings, &Mapping::is_table);
      }))
    throw mapped_by_a_table();
  throw input_error("its slices' real-world value mappings have no unit in common", kConvertSeries);
}

Slab ValueScale::slab_of(const Slice& slice, const char* pixels, StoredVoxels& stored,
                         std::vector<std::string>& warnings) const {
  Slab slab{pixels, slice.file->columns * slice.file->rows, 1, slice.frame().meaning};
  if (!unit_) return slab;
  const std::vector<Mapping> items = items_in(slice.frame(), *unit_);
  bool fits_first = true;
  for_pixels(slab, [&](std::size_t, double number) {
    fits_first &= is_within(number, items.front().range);
  });
  if (fits_first) {
    slab.meaning.slope = items.front().slope;
    slab.meaning.intercept = items.front().intercept;
    return slab;
  }
  Buffer<char>& bytes = stored.storage.emplace_back(slab.voxels * sizeof(double));
  const std::span values(reinterpret_cast<double*>(bytes.data()), slab.voxels);
  std::ranges::fill(values, NAN);
  bool has_unmapped = false;
  for_pixels(slab, [&](std::size_t i, double number) {
    const auto item = std::ranges::find_if(
        items, [&](const Mapping& own) { return is_within(number, own.range); });
    has_unmapped |= item == items.end();
    if (item == items.end()) return;
    if (item->is_table) throw mapped_by_a_table();
    values[i] = item->slope * number + item->intercept;
  });
  constexpr const char* kUnmapped =
      "some pixels lie outside the ranges of its real-world value mapping, and get label 0";
  if (has_unmapped && std::ranges::count(warnings, kUnmapped) == 0)
    warnings.emplace_back(kUnmapped);
  return {bytes.data(), slab.voxels, 1, {VoxelType::float64}};
}

}  // namespace voxseg::io::dicom
