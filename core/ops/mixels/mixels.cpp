#include "core/ops/mixels/mixels.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

/// Without its voxels. `place` gives the address at which a processor has a table.
template <class Place>
Mixels mixels_of(const MixelModel& model, const Place& place) {
  Mixels mixels{};
  mixels.channels = place(std::span(model.channels));
  mixels.channel_count = static_cast<std::uint32_t>(model.channels.size());
  mixels.means = place(std::span(model.means));
  mixels.label_table = place(std::span(model.labels));
  mixels.label_count = static_cast<std::uint32_t>(model.labels.size() / kOutputClasses);
  mixels.rule = model.rule;
  return mixels;
}

Mixels with_voxels(Mixels mixels, const float* samples, const std::uint8_t* priors,
                   const std::uint8_t* likeliest, std::uint64_t plane) {
  mixels.samples = samples;
  mixels.priors = priors;
  mixels.likeliest = likeliest;
  mixels.plane = plane;
  return mixels;
}

Mixels sent_mixels(const MixelModel& model, const Slab& slab) {
  return mixels_of(model, [&](auto table) { return slab.send(table); });
}

Mixels mixels_in(const Slab& slab, const Scan& scan, const MixelModel& model,
                 const AtlasPriors& atlas) {
  return with_voxels(sent_mixels(model, slab), slab[Volume<float>(scan.samples)],
                     slab[atlas.priors], slab[atlas.likeliest], slab.patch.plane);
}

}  // namespace

Mixels mixels_on_host(const MixelModel& model, const MixelSamples& samples) {
  return with_voxels(mixels_of(model, [](auto table) { return table.data(); }),
                     samples.values.data(), samples.priors.data(), samples.likeliest.data(),
                     samples.size());
}

DeviceMixels::DeviceMixels(Queue& queue, const MixelSamples& samples)
    : queue_(&queue),
      values_(queue.share(std::span(samples.values))),
      priors_(queue.share(std::span(samples.priors))),
      likeliest_(queue.share(std::span(samples.likeliest))),
      components_(queue.make_table<std::uint8_t>(samples.size())) {}

std::vector<std::int64_t> DeviceMixels::e_step(const MixelModel& model) const {
  const auto counters = static_cast<std::uint32_t>(MixelEStep::kMoments + 3 * model.means.size());
  return queue_->run_on_tables(counters, [&](const Slab& slab) {
    apply(MixelEStep{{{size()}, counters},
                     with_voxels(sent_mixels(model, slab), values_.data(), priors_.data(),
                                 likeliest_.data(), size()),
                     components_.data()},
          slab);
  });
}

std::vector<std::uint8_t> DeviceMixels::pure_components() const {
  return queue_->read(components_);
}

std::vector<std::uint8_t> pure_components(Queue& queue, const MixelModel& model,
                                          const MixelSamples& samples) {
  const DeviceMixels on_device(queue, samples);
  std::ignore = on_device.e_step(model);
  return on_device.pure_components();
}

ClassCosts mixel_costs(const Scan& scan, const MixelModel& model, const AtlasPriors& atlas) {
  ClassCosts found{scan.make<PriorCode>(kOutputClasses), scan.make<std::uint8_t>()};
  const Footprint footprint =
      scan.footprint({reads(scan.samples), reads(atlas.priors), reads(atlas.likeliest),
                      writes(found.costs), writes(found.lesion_odds)});
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(
        MixelCosts{mixels_in(slab, scan, model, atlas), slab[found.costs], slab[found.lesion_odds]},
        slab);
  });
  return found;
}

void set_costs_by_place(const Scan& scan, const Volume<Label>& marks, const AtlasPriors& atlas,
                        Point<kOutputClasses> weights, const Volume<PriorCode>& costs) {
  scan.queue->run(
      scan.footprint({reads(marks), reads(atlas.priors), updates(costs)}), [&](const Slab& slab) {
        apply(CostsByPlace{slab[marks], slab[atlas.priors], weights, slab[costs]}, slab);
      });
}

Volume<float> mixel_fractions(const Scan& scan, const MixelModel& model, const AtlasPriors& atlas,
                              const SweepRule& rule, const Volume<Label>& marks,
                              std::span<const std::uint8_t> places) {
  Volume<float> fractions = scan.make<float>(places.size() - std::ranges::count(places, kNoPlace));
  const Footprint footprint =
      scan.footprint({reads(scan.samples), reads(atlas.priors), reads(atlas.likeliest),
                      reads(marks), writes(fractions)},
                     MixelFractions::kReach);
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(MixelFractions{mixels_in(slab, scan, model, atlas), rule.weights, rule.coupling,
                         slab[marks], slab.send(places), slab[fractions]},
          slab);
  });
  return fractions;
}

std::vector<double> sum_fractions(const Scan& scan, const Volume<float>& fractions,
                                  const Volume<std::uint8_t>& likeliest, const Volume<Label>& marks,
                                  std::size_t labels) {
  const std::vector<std::int64_t> counters = scan.queue->run(
      scan.footprint({reads(fractions), reads(likeliest), reads(marks)}, 0, labels),
      [&](const Slab& slab) {
        apply(SumFractions{{slab.extent.rows() * SumFractions::runs(slab.patch.size.x)},
                           slab[fractions],
                           slab[likeliest],
                           slab[marks],
                           slab.counters},
              slab);
      });
  return map_items(labels,
                   [&](std::size_t i) { return static_cast<double>(counters[i]) / kTallyUnit; });
}

}  // namespace voxseg
