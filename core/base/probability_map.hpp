#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/grid.hpp"
#include "core/math/probability_cells.hpp"

namespace voxseg {

/// The prior probability of each intensity class on a lattice of cubic cells, whose axes run to the
/// right, anterior and superior. core/math/probability_cells.hpp has the layout.
struct ProbabilityMap {
  Extent extent;
  double spacing = 1;
  /// The first cell's position.
  Vector3 origin{};
  std::size_t classes = 0;
  std::vector<std::uint32_t> starts = {};
  std::vector<CellEntry> entries = {};

  [[nodiscard]] std::span<const CellEntry> cell(std::size_t index) const {
    return {entries.data() + starts[index], entries.data() + starts[index + 1]};
  }
  [[nodiscard]] Grid grid() const {
    return {extent, {{{spacing, 0, 0}, {0, spacing, 0}, {0, 0, spacing}}}, origin};
  }
  [[nodiscard]] Lattice3 lattice() const { return Lattice3::of(extent.axes(), origin, spacing); }
  /// The view for the host.
  [[nodiscard]] ProbabilityCells cells() const {
    return {starts.data(), entries.data(), lattice(), static_cast<std::uint32_t>(classes)};
  }
  [[nodiscard]] std::size_t bytes() const {
    return std::span(starts).size_bytes() + std::span(entries).size_bytes();
  }
};

/// The index of the label that each of a map's entries stands for. It takes one byte while there
/// are at most 256 labels, and else two.
class EntryLabels {
 public:
  EntryLabels() = default;
  EntryLabels(std::size_t entries, std::size_t labels)
      : is_wide_(width_for(labels) > 1), words_(is_wide_ ? entries : (entries + 1) / 2) {}

  static std::size_t width_for(std::size_t labels) { return labels > 256 ? 2 : 1; }

  void set(std::size_t entry, std::size_t label) {
    if (is_wide_) {
      words_[entry] = static_cast<std::uint16_t>(label);
    } else {
      reinterpret_cast<std::uint8_t*>(words_.data())[entry] = static_cast<std::uint8_t>(label);
    }
  }
  std::uint32_t operator[](std::size_t entry) const { return view(words_.data())[entry]; }

  [[nodiscard]] std::span<const std::uint16_t> words() const { return words_; }
  /// For the address at which a processor holds the words.
  [[nodiscard]] IndexView view(const std::uint16_t* held) const { return {held, is_wide_}; }

 private:
  bool is_wide_ = false;
  std::vector<std::uint16_t> words_;
};

}  // namespace voxseg
