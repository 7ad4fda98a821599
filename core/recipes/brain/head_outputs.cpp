#include "core/recipes/brain/head_outputs.hpp"

#include <utility>

#include "core/atlas/label_fusion.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/brain/cortical_thickness.hpp"
#include "core/recipes/brain/five_tissues.hpp"
#include "core/recipes/brain/parcels.hpp"
#include "core/recipes/brain/standard_space.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

bool wants_any(const SegmentOptions& options, std::initializer_list<Output> outputs) {
  return std::ranges::any_of(outputs, [&](Output output) { return options.wants(output); });
}

bool measures_fractions(const SegmentOptions& options) {
  return wants_any(options, {Output::modulated, Output::five_tt});
}

bool needs_mni(const SegmentOptions& options) {
  return wants_any(options, {Output::to_mni, Output::from_mni, Output::modulated});
}

bool needs_anatomy(const SegmentOptions& options) {
  return measures_fractions(options) || needs_mni(options) ||
         wants_any(options, {Output::structures, Output::parcels, Output::thickness});
}

const MultiAtlas& parcel_atlas(const SegmentOptions& options, SharedAtlas& atlas) {
  return options.parcel_atlas ? *options.parcel_atlas : atlas.parcels().get();
}

Scan with_tissues(const Job& job, Scan scan) {
  scan.labels = job.final_labels;
  return scan;
}

/// Lesions and membranes are no mixes of the tissues, so each is all of its label's. The copy is
/// gone before the lesions' mask is made, so it needs no memory of its own.
Volume<Label> unmixed_marks(Scan scan, const LabelledHead& found) {
  scan.labels = found.lesions.marks;
  Volume<Label> marks = with_own_labels(scan).labels;
  paint(found.membranes, CostsByPlace::kFound, marks);
  return marks;
}

/// Class k goes to the volume `indices[k]`, unless that is kNoPlace.
Buffer<float> download_classes(Queue& queue, const Volume<float>& all,
                               const VolumeIndices& indices) {
  const std::size_t voxels = all.extent().voxels();
  Buffer<float> some(voxels * (indices.size() - std::ranges::count(indices, kNoPlace)));
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (indices[k] != kNoPlace)
      queue.download(Volume<float>(all.part(k)), some.span().subspan(indices[k] * voxels, voxels));
  }
  return some;
}

void give_parcels(Job& job, const HeadAnatomy& anatomy, const PlacedBrain& brain,
                  const MultiAtlas& atlas, const std::optional<CorticalThickness>& thickness) {
  Parcellation parcels = find_parcels(anatomy, brain, atlas);
  if (thickness) thickness->write_to(parcels.regions, parcels.indices);
  const Model& tissues = job.result.model;
  job.result.label_volumes[Output::parcels] =
      measure_regions(anatomy.scan, std::move(parcels.indices), std::move(parcels.regions),
                      {tissues.is_full, {tissues.classes[kGreyMatter]}});
  job.result.parcel_count = 2 * atlas.pairs.size();
  job.stages.end("parcels");
}

}  // namespace

void prepare_head_outputs(const SegmentOptions& options, SharedAtlas& atlas) {
  if (options.wants(Output::parcels) && !options.parcel_atlas) atlas.parcels().start();
  if (needs_mni(options)) atlas.mni().start();
}

void make_head_outputs(Job& job, const LabelledHead& found, SharedAtlas& atlas) {
  const auto& [head, table, model, lesions, membranes, state, field] = found;
  const SegmentOptions& options = job.options;
  const bool has_structures = options.wants(Output::structures);
  const Scan tissues = with_tissues(job, state.scan);
  const SweepRule rule =
      first_sweep_rule(tissues.grid, {.neighbors = options.fit.mrf.neighbors, .beta = state.beta});
  const auto fractions_of = [&](const VolumeIndices& indices) {
    return mixel_fractions(tissues, found.model.mixels, found.head.atlas, rule,
                           unmixed_marks(tissues, found), indices);
  };
  StructureFractions sums(tissues, head.atlas, lesions, table);
  const auto summed_fractions = [&](const VolumeIndices& indices) {
    Volume<float> fractions = fractions_of(indices);
    if (has_structures && options.wants(Output::fractions)) sums.add(fractions, indices);
    return fractions;
  };
  const VolumeIndices all_tissues{kCsf, kGreyMatter, kWhiteMatter};
  Volume<float> kept;
  make_maps(job, field, [&](const VolumeIndices& indices) {
    if (!measures_fractions(options)) return job.queue.take(summed_fractions(indices));
    if (kept.count() == 0) kept = summed_fractions(all_tissues);
    return download_classes(job.queue, kept, indices);
  });
  if (!needs_anatomy(options)) return;
  HeadAnatomy anatomy = find_anatomy(with_tissues(job, state.input), head.atlas, lesions, table);
  anatomy.fractions = std::exchange(kept, {});
  if (measures_fractions(options) && anatomy.fractions.count() == 0) {
    anatomy.fractions = fractions_of(all_tissues);
    job.stages.end("maps");
  }
  if (options.wants(Output::five_tt)) map_five_tissues(job, anatomy, head.atlas);
  std::optional<PlacedBrain> brain;
  if (needs_mni(options) || options.wants(Output::parcels))
    brain.emplace(place_brain(anatomy, head, atlas.get()));
  if (needs_mni(options)) map_to_mni(job, brain.value(), anatomy.fractions, atlas.mni().get());
  anatomy.fractions = {};
  std::optional<CorticalThickness> thickness;
  if (options.wants(Output::thickness)) {
    thickness.emplace(anatomy, state.scan, model, head.magnitudes[0].zero());
    job.result.mean_thickness_mm = thickness->mean_mm();
    job.stages.end("thickness");
  }
  if (options.wants(Output::parcels))
    give_parcels(job, anatomy, brain.value(), parcel_atlas(options, atlas), thickness);
  if (thickness) {
    MapParts(tissues.grid, job.result, job.inputs.on_map)
        .give(Output::thickness, thickness->take_map());
  }
  if (!has_structures) return;
  LabelVolume& structures = job.result.label_volumes[Output::structures] =
      measure_structures(std::move(anatomy), state.model);
  if (options.wants(Output::fractions)) sums.write_to(structures.regions);
  if (thickness) thickness->write_to_structures(structures.regions);
  job.stages.end("structures");
}

MemoryNeed memory_for_head_outputs(const JobShape& shape, const SegmentOptions& options) {
  // The structures are held meanwhile. Beside them are the fractions with their marks, or the
  // parcels' indices and numbers.
  const std::size_t fractions =
      measures_fractions(options) ? kTissues * sizeof(float) + sizeof(Label) : 0;
  const std::size_t parcels =
      options.wants(Output::parcels) ? sizeof(Label) + sizeof(std::uint16_t) : 0;
  // Fractions that are found for the maps are kept, while parts of them or of the field are made.
  const std::size_t part = sizeof(float) * classes_in_a_part(kTissues, shape.grid.extent);
  const std::size_t with_maps = fractions > 0 && options.finds_fractions()
                                    ? fractions + std::max(part, shape.float_bytes())
                                    : 0;
  return MemoryNeed{.passing = std::max(sizeof(Label) + std::max(fractions, parcels), with_maps)} +
         memory_for_five_tissues(shape, options);
}

std::size_t table_bytes_for_head_outputs(const SegmentOptions& options, SharedAtlas& atlas) {
  return std::max(
      options.wants(Output::parcels) ? table_bytes_to_fuse(parcel_atlas(options, atlas)) : 0,
      needs_mni(options) ? table_bytes_for_mni(atlas.mni().get(), options) : 0);
}

double seconds_for_head_outputs(const SegmentOptions& options) {
  // From `scripts/bench jobs`.
  constexpr double kParcelSeconds = 1.2;
  constexpr double kMniSeconds = 0.5;
  return (options.wants(Output::parcels) ? kParcelSeconds : 0) +
         (needs_mni(options) ? kMniSeconds : 0);
}

}  // namespace voxseg
