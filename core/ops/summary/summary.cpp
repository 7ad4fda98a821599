#include "core/ops/summary/summary.hpp"

#include <bit>
#include <cmath>
#include <mutex>
#include <utility>

#include "core/ops/apply.hpp"
#include "core/ops/summary/arithmetic.hpp"

namespace voxseg {
namespace {

/// No two codes are this far apart.
constexpr int kCodeBits = 17;

void merge(std::int64_t& counter, std::size_t index, std::int64_t part) {
  if (index % kSummaryCounters == kGreatestReach) {
    counter = std::max(counter, part);
  } else {
    // Terms beyond the gauge are rubbish, and may wrap round.
    counter = static_cast<std::int64_t>(static_cast<std::uint64_t>(counter) + part);
  }
}

/// One class's sums, in vectors.
template <class Sample, class Index>
PartialSummary sift(const Sample* samples, const Index* indices, Range part, Index index,
                    Gauge gauge) {
  // Apart, as the compiler does not vectorise the sum of a struct.
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::uint32_t count = 0;
  std::uint32_t reach = 0;
  for (std::size_t i = part.begin; i < part.end; ++i) {
    const PartialSummary own = PartialSummary::of(samples[i], gauge);
    const std::int32_t mask = indices[i] == index ? -1 : 0;
    first += own.first & std::int64_t{mask};
    second += own.second & std::int64_t{mask};
    count -= mask;
    reach = std::max(reach, own.reach & mask);
  }
  return {first, second, count, reach};
}

/// Each block is sifted for its first voxel's class, which most of its voxels are likely to have.
template <class Sample, class Index, class Add>
void add_blocks(const Sample* samples, const Index* indices, Range part, const Gauge* gauges,
                const Add& add) {
  constexpr std::size_t kBlockVoxels = 64;
  for (std::size_t first = part.begin; first < part.end; first += kBlockVoxels) {
    const Range block{first, std::min(first + kBlockVoxels, part.end)};
    const Index usual = indices[first];
    if (usual != kOutside) {
      const PartialSummary most = sift(samples, indices, block, usual, gauges[usual - 1]);
      add(usual, most);
      if (most.count == block.size()) continue;
    }
    std::uint64_t others = 0;
    for (std::size_t i = block.begin; i < block.end; ++i)
      others |= std::uint64_t{(indices[i] != usual) && (indices[i] != kOutside)} << (i - first);
    for (; others != 0; others &= others - 1) {
      const std::size_t i = first + std::countr_zero(others);
      add(indices[i], PartialSummary::of(samples[i], gauges[indices[i] - 1]));
    }
  }
}

/// The same sums for one class of codes, without the reach, which no code exceeds.
PartialSummary sift_codes(const std::uint16_t* codes, const Label* indices, Range part, Label index,
                          std::int64_t centre) {
  std::uint16_t count = 0;
  std::uint32_t first = 0;
  std::uint64_t second = 0;
  for (std::size_t i = part.begin; i < part.end; ++i) {
    const std::uint16_t is_own = indices[i] == index ? 1 : 0;
    const auto code = static_cast<std::uint16_t>(codes[i] * is_own);
    count += is_own;
    first += code;
    second += std::uint32_t{code} * code;  // NOLINT(bugprone-implicit-widening-*): it fits.
  }
  const std::int64_t shifted = first - count * centre;
  return {static_cast<std::uint64_t>(shifted) << (kSummaryBits - kCodeBits),
          (second - centre * (first + shifted)) << (kSummaryBits - 2 * kCodeBits), count, 0};
}

template <class Add>
void sum_part(const Summarise& op, Range part, const Add& add) {
  // With so few classes, a pass of vectors for each is fastest.
  constexpr std::size_t kMostSiftedClasses = 8;
  const auto* codes = static_cast<const std::uint16_t*>(op.samples.data);
  const auto* labels = static_cast<const Label*>(op.indices.data);
  const auto by_blocks = [&](const auto* samples) {
    if (!op.indices.is_wide) return add_blocks(samples, labels, part, op.gauges, add);
    add_blocks(samples, static_cast<const std::uint16_t*>(op.indices.data), part, op.gauges, add);
  };
  if (op.samples.is_float) return by_blocks(static_cast<const float*>(op.samples.data));
  if (op.indices.is_wide || op.classes > kMostSiftedClasses) return by_blocks(codes);
  for (std::uint32_t k = 0; k < op.classes; ++k) {
    add(k + 1, sift_codes(codes, labels, part, static_cast<Label>(k + 1),
                          static_cast<std::int64_t>(op.gauges[k].centre)));
  }
}

double total_of(std::int64_t high, std::int64_t low) {
  // However the limbs were filled, the carry leaves the same two.
  return std::ldexp(static_cast<double>(high + (low >> kLimbBits)), kLimbBits - kSummaryBits) +
         std::ldexp(static_cast<double>(low & ((1 << kLimbBits) - 1)), -kSummaryBits);
}

Statistics statistics_from(const std::int64_t* counts, Gauge gauge) {
  if (counts[kCount] == 0) return {0, std::nan(""), std::nan("")};
  const auto count = static_cast<double>(counts[kCount]);
  const double shift = total_of(counts[kFirstHigh], counts[kFirstLow]) / count;
  const double square = total_of(counts[kSecondHigh], counts[kSecondLow]) / count;
  return {count, gauge.centre + shift / gauge.scale,
          std::sqrt(std::max(square - shift * shift, 0.0)) / gauge.scale};
}

/// For differences below twice `size`.
double scale_for(double size) {
  return std::ldexp(0.5, -std::ilogb(std::clamp(size, 1e-60, 1e60)));
}

/// Returns whether the class's differences left the gauge, or used too little of it.
bool regauge(Gauge& gauge, const std::int64_t* counts) {
  const double reach = std::bit_cast<double>(counts[kGreatestReach] << 32);
  if (reach == 0 || (reach > 0x1p-10 && reach < 1)) return false;
  const double before = std::exchange(gauge.scale, scale_for(reach / gauge.scale));
  return gauge.scale != before;
}

}  // namespace

void on_cpu(const Summarise& op, const Slab& slab) {
  const std::size_t voxels = slab.extent.voxels();
  const std::size_t pieces = std::min<std::size_t>(1024, (1 << 19) / op.classes);
  std::mutex mutex;
  for_pieces(voxels, coarse_piece_size(voxels, pieces), [&](Range piece) {
    std::vector<std::int64_t> counts(std::size_t{op.classes} * kSummaryCounters);
    std::vector<PartialSummary> partials(op.classes);
    const auto flush = [&](std::size_t k) {
      const PartialSummary partial = std::exchange(partials[k], {});
      for (unsigned i = 0; i < kSummaryCounters; ++i)
        merge(counts[k * kSummaryCounters + i], i, partial.part(i));
    };
    const auto add = [&, own = partials.data()](std::size_t index, const PartialSummary& more) {
      if (own[index - 1].count + more.count > PartialSummary::kMostVoxels) flush(index - 1);
      own[index - 1] = own[index - 1] + more;
    };
    cpu::run_with(slab.instructions, [&] {
      for (std::size_t first = piece.begin; first < piece.end; first += PartialSummary::kMostVoxels)
        sum_part(op, {first, std::min(first + PartialSummary::kMostVoxels, piece.end)}, add);
    });
    for (std::size_t k = 0; k < partials.size(); ++k) flush(k);
    const std::lock_guard lock(mutex);
    for (std::size_t i = 0; i < counts.size(); ++i) merge(slab.counters[i], i, counts[i]);
  });
}

std::vector<Statistics> statistics_of(const Scan& scan, std::size_t channel,
                                      const AnyVolume& indices,
                                      std::span<const Statistics> expected) {
  constexpr double kExpectedDeviations = 64;
  std::vector<Gauge> gauges;
  for (const Statistics& own : expected) {
    const double near = std::clamp(own.mean, -1e39, 1e39);
    gauges.push_back(scan.has_floats() ? Gauge{near, scale_for(kExpectedDeviations * own.sd)}
                                       : Gauge{std::rint(std::clamp<double>(near, 0, kAllCodes)),
                                               std::ldexp(1.0, -kCodeBits)});
  }
  const AnyVolume samples = scan.samples.part(channel);
  const Footprint footprint =
      scan.footprint({reads(samples), reads(indices)}, 0, gauges.size() * kSummaryCounters);
  std::vector<std::int64_t> counts;
  for (bool is_settled = false; !is_settled;) {
    counts = scan.queue->run(footprint, [&](const Slab& slab) {
      apply(Summarise{slab.samples(samples), slab.indices(indices), slab.send<Gauge>(gauges),
                      static_cast<std::uint32_t>(gauges.size())},
            slab);
    });
    is_settled = true;
    for (std::size_t k = 0; scan.has_floats() && k < gauges.size(); ++k)
      is_settled &= !regauge(gauges[k], &counts[k * kSummaryCounters]);
  }
  std::vector<Statistics> all(gauges.size());
  for (std::size_t k = 0; k < all.size(); ++k)
    all[k] = statistics_from(&counts[k * kSummaryCounters], gauges[k]);
  return all;
}

}  // namespace voxseg
