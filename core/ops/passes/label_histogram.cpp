#include "core/ops/passes/label_histogram.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/passes/lanes.hpp"

namespace voxseg {
namespace {

Range codes_within(Window window) {
  const auto bounded_code = [](float code) {
    return static_cast<std::size_t>(std::clamp<float>(code, 0, kAllCodes));
  };
  const std::size_t begin = bounded_code(std::ceil(window.low));
  return {begin, std::max(begin, bounded_code(std::floor(window.high) + 1))};
}

}  // namespace

std::optional<LabelHistogram> LabelHistogram::count(const cpu::Voxels& voxels,
                                                    std::uint32_t classes) {
  const auto* codes = std::get_if<std::span<const std::uint16_t>>(&voxels.samples);
  if (codes == nullptr || voxels.windows.size() != 1) return std::nullopt;
  LabelHistogram histogram;
  histogram.classes_ = classes;
  histogram.codes_ = *codes;
  histogram.window_ = codes_within(voxels.windows.front());
  const std::size_t cells = (classes + 1) * (histogram.window_.size() + 1);
  const auto threads = static_cast<std::size_t>(current_threads());
  // At most a byte a voxel.
  if (threads * cells * sizeof(std::int64_t) > voxels.labels.size()) return std::nullopt;

  histogram.tables_.assign(threads, std::vector<std::int64_t>(cells));
  for_pieces(voxels.labels.size(), kVoxelsPerPiece, [&](Range piece) {
    const Tally tally = histogram.tally();
    const Label* labels = voxels.labels.data();
    cpu::for_occupied(labels, piece, [&](Range own) {
      // In a run of one code each count would wait for the last, so far voxels take turns.
      const std::size_t quarter = own.size() / 4;
      for (std::size_t i = own.begin; i < own.begin + quarter; ++i) {
        for (std::size_t turn = 0; turn < 4; ++turn)
          tally.add(i + turn * quarter, labels[i + turn * quarter], 1);
      }
      for (std::size_t i = own.begin + 4 * quarter; i < own.end; ++i) tally.add(i, labels[i], 1);
    });
  });
  return histogram;
}

LabelHistogram::Tally LabelHistogram::tally() {
  Tally tally;
  tally.codes_ = codes_.data();
  tally.window_ = window_;
  tally.counts_ = tables_.at(thread_index()).data();
  return tally;
}

Moments LabelHistogram::moments(const TermTable& terms, cpu::InstructionSet set) const {
  Moments moments(terms);
  // A class's sums are its own, so the threads share nothing.
  for_pieces(terms.classes, divide_up(kVoxelsPerPiece, window_.size() + 1), [&](Range classes) {
    std::vector<std::int64_t> counts(window_.size());
    cpu::run_with(set, [&] {
      for (auto k = static_cast<std::uint32_t>(classes.begin); k < classes.end; ++k) {
        std::ranges::fill(counts, 0);
        for (const std::vector<std::int64_t>& table : tables_) {
          const std::int64_t* row = &table[(k + 1) * (window_.size() + 1)];
          for (std::size_t i = 0; i < window_.size(); ++i) counts[i] += row[i];
        }
        for (std::size_t i = 0; i < counts.size(); ++i) {
          const Point<1> x{{static_cast<float>(window_.begin + i)}};
          if (counts[i] != 0) moments.add(terms, k, x, kWholeShare, counts[i]);
        }
      }
    });
  });
  return moments;
}

}  // namespace voxseg
