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

/// Labels come in runs, whose sums stay in registers.
template <class Sample, class Index, class Add>
void add_runs(const Sample* samples, const Index* indices, Range part, const Gauge* gauges,
              const Add& add) {
  const std::span own(indices + part.begin, part.size());
  samples += part.begin;
  for (auto first = own.begin(); first != own.end();) {
    const Index index = *first;
    const auto end = std::find_if(first, own.end(), [index](Index next) { return next != index; });
    const std::span run_samples(samples + (first - own.begin()), samples + (end - own.begin()));
    first = end;
    if (index == kOutside) continue;
    const Gauge gauge = gauges[index - 1];
    PartialSummary run;
    for (const Sample sample : run_samples) run = run + PartialSummary::of(sample, gauge);
    add(index, run);
  }
}

/// The same sums for one class of codes, without the reach, which no code exceeds.
PartialSummary sift(const std::uint16_t* codes, const Label* indices, Range part, Label index,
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
  // With so few classes, a pass of vectors for each is faster than following the runs.
  constexpr std::size_t kMostSiftedClasses = 8;
  const auto* codes = static_cast<const std::uint16_t*>(op.samples.data);
  const auto* labels = static_cast<const Label*>(op.indices.data);
  const auto by_runs = [&](const auto* samples) {
    if (!op.indices.is_wide) return add_runs(samples, labels, part, op.gauges, add);
    add_runs(samples, static_cast<const std::uint16_t*>(op.indices.data), part, op.gauges, add);
  };
  if (op.samples.is_float) return by_runs(static_cast<const float*>(op.samples.data));
  if (op.indices.is_wide || op.classes > kMostSiftedClasses) return by_runs(codes);
  for (std::uint32_t k = 0; k < op.classes; ++k) {
    add(k + 1, sift(codes, labels, part, static_cast<Label>(k + 1),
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
  return {static_cast<std::uint64_t>(counts[kCount]), gauge.centre + shift / gauge.scale,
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
    const auto add = [&](std::size_t index, const PartialSummary& partial) {
      VOXSEG_UNROLL
      for (unsigned i = 0; i < kSummaryCounters; ++i)
        merge(counts[(index - 1) * kSummaryCounters + i], i, partial.part(i));
    };
    cpu::run_with(slab.instructions, [&] {
      for (std::size_t first = piece.begin; first < piece.end; first += PartialSummary::kMostVoxels)
        sum_part(op, {first, std::min(first + PartialSummary::kMostVoxels, piece.end)}, add);
    });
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
