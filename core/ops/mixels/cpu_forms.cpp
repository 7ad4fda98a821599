// For one channel. What a block's voxels look up in the model's tables is gathered first, so that
// Bayes's rule can then use vectors.
#include "core/ops/apply.hpp"
#include "core/ops/mixels/arithmetic.hpp"
#include "core/ops/sweep/label_supports.hpp"

namespace voxseg::cpu {
namespace {

template <class T>
using ClassLanes = std::array<Lanes<T>, kOutputClasses>;

/// The places in the range of the voxels that are inside and pass the test.
template <class Test>
LaneList lanes_inside(const Label* labels, Range range, const Test& test) {
  LaneList chosen;
  for_occupied(labels, range, [&](Range some) {
    for (std::size_t index = some.begin; index < some.end; ++index)
      chosen.add_if(index - range.begin, labels[index] != kOutside && test(index));
  });
  return chosen;
}

class MixelLanes {
 public:
  explicit MixelLanes(const Mixels& mixels) : mixels_(mixels) {}

  /// Takes the voxels at these places from `first` on.
  void load(std::uint64_t first, const LaneList& chosen) {
    count_ = 0;
    for (const std::size_t place : chosen) {
      const std::size_t i = count_++;
      samples_[i] = mixels_.samples[first + place];
      for (unsigned a = 0; a < kOutputClasses; ++a) {
        const MixelLabel& label = mixels_.label(a, first + place);
        priors_[a][i] = mixels_.priors[a * mixels_.plane + first + place];
        means_[a][i] = mixels_.means[label.component];
        weights_[a][i] = label.weight;
        outliers_[a][i] = label.outliers;
        lesions_[a][i] = label.lesions;
        deep_lesions_[a][i] = label.deep_lesions;
        variants_[a][i] = label.variants;
      }
    }
  }

  /// Calls `visit(lane, posteriors)` for them in turn, and for the rest of their last vector.
  template <class Visit>
  void for_posteriors(const Visit& visit) const {
    constexpr std::size_t kVectorFloats = 16;
    const MixelChannel channel = mixels_.channels[0];
    const MixelPriors rule = mixels_.rule;
    for (std::size_t i = 0; i < divide_up(count_, kVectorFloats) * kVectorFloats; ++i) {
      // The compiler dissolves these tables, which hold one voxel and a label for each class.
      std::array<MixelLabel, kOutputClasses> labels;
      std::array<float, kOutputClasses> means;
      std::array<std::uint8_t, kOutputClasses> priors;
      const std::array<std::uint8_t, kOutputClasses> likeliest{};
      VOXSEG_UNROLL
      for (unsigned a = 0; a < kOutputClasses; ++a) {
        labels[a] = {a,
                     weights_[a][i],
                     outliers_[a][i],
                     lesions_[a][i],
                     deep_lesions_[a][i],
                     variants_[a][i]};
        means[a] = means_[a][i];
        priors[a] = static_cast<std::uint8_t>(priors_[a][i]);
      }
      const Mixels own{
          &channel,         1, means.data(), labels.data(), 1, rule, &samples_[i], priors.data(),
          likeliest.data(), 1};
      visit(i, own.posteriors(0));
    }
  }

 private:
  const Mixels mixels_;
  std::size_t count_ = 0;
  Lanes<float> samples_{};
  ClassLanes<std::uint32_t> priors_{};
  ClassLanes<float> means_{};
  ClassLanes<float> weights_{};
  ClassLanes<float> outliers_{};
  ClassLanes<float> lesions_{};
  ClassLanes<float> deep_lesions_{};
  ClassLanes<float> variants_{};
};

struct CostBlocks {
  const MixelCosts& op;
  const Slab& slab;
  MixelLanes mixels{op.mixels};

  void find(Place place) {
    const Range range = place.voxels(slab.extent);
    const auto costs_of = [&](unsigned a) { return op.costs + a * slab.patch.plane + range.begin; };
    for (unsigned a = 0; a < kOutputClasses; ++a) std::fill_n(costs_of(a), range.size(), 0);
    std::fill_n(op.lesion_odds + range.begin, range.size(), 0);
    const LaneList inside =
        lanes_inside(slab.patch.labels, range, [](std::size_t) { return true; });
    mixels.load(range.begin, inside);
    ClassLanes<std::uint32_t> costs;
    Lanes<std::uint32_t> odds;
    mixels.for_posteriors([&](std::size_t i, const MixelPosteriors& found) {
      VOXSEG_UNROLL
      for (unsigned a = 0; a < kOutputClasses; ++a) costs[a][i] = MixelCosts::cost_of(found, a);
      odds[i] = MixelCosts::odds_of(found);
    });
    for (std::size_t i = 0; i < inside.size(); ++i) {
      const std::size_t x = inside.begin()[i];
      for (unsigned a = 0; a < kOutputClasses; ++a)
        costs_of(a)[x] = static_cast<PriorCode>(costs[a][i]);
      op.lesion_odds[range.begin + x] = static_cast<std::uint8_t>(odds[i]);
    }
  }
};

struct MixelFractionBlocks {
  const MixelFractions& op;
  const Slab& slab;
  MixelLanes mixels{op.mixels};
  LabelSupports neighbours{op.weights};

  void find(Place place) {
    const Range range = place.voxels(slab.extent);
    const Label* labels = slab.patch.labels + range.begin;
    const LaneList mixed = lanes_inside(slab.patch.labels, range, [&](std::size_t index) {
      return op.marks[index] < CostsByPlace::kFound;
    });
    ClassLanes<float> sums;
    if (mixed.size() > 0) split(place, mixed, sums);
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      if (op.places[a] == kNoPlace) continue;
      float* __restrict into = op.fractions + op.places[a] * slab.patch.plane + range.begin;
      for (std::size_t x = 0; x < range.size(); ++x)
        into[x] = MixelFractions::fraction_of({}, a, labels[x]);
      for (std::size_t i = 0; i < mixed.size(); ++i) {
        const std::size_t x = mixed.begin()[i];
        into[x] = MixelFractions::fraction_of({{sums[0][i], sums[1][i], sums[2][i]}}, a, labels[x]);
      }
    }
  }

  void split(Place place, const LaneList& mixed, ClassLanes<float>& sums) {
    mixels.load(place.voxels(slab.extent).begin, mixed);
    neighbours.load(slab.patch.labels, slab.extent, place);
    ClassLanes<float> supports{};
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      Lanes<std::int16_t> all;
      neighbours.find(UsedLanes(place.columns.size()), static_cast<Label>(a + 1), all);
      std::ranges::transform(mixed, supports[a].begin(),
                             [&](std::size_t x) { return op.coupling * all[x]; });
    }
    mixels.for_posteriors([&](std::size_t i, const MixelPosteriors& found) {
      const Point<kOutputClasses> own =
          MixelFractions::sums_of(found, {{supports[0][i], supports[1][i], supports[2][i]}});
      VOXSEG_UNROLL
      for (unsigned a = 0; a < kOutputClasses; ++a) sums[a][i] = own.at[a];
    });
  }
};

}  // namespace
}  // namespace voxseg::cpu

void voxseg::on_cpu(const MixelCosts& op, const Slab& slab) {
  if (op.mixels.channel_count > 1) return on_cpu<MixelCosts>(op, slab);
  cpu::find_in_blocks(slab, [&] { return cpu::CostBlocks{op, slab}; });
}

void voxseg::on_cpu(const MixelFractions& op, const Slab& slab) {
  if (op.mixels.channel_count > 1) return on_cpu<MixelFractions>(op, slab);
  cpu::find_in_blocks(slab, [&] { return cpu::MixelFractionBlocks{op, slab}; });
}
