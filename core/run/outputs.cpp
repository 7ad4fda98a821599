#include "core/run/outputs.hpp"

#include <algorithm>

#include "core/io/model_file.hpp"
#include "core/run/tables.hpp"

namespace voxseg::run {
namespace {

constexpr auto kOutputSpecs = std::to_array<OutputSpec>({
    {.output = Output::model,
     .option = "save-model",
     .ending = "_model.json",
     .type = OutputType::text,
     .text = [](const Labelled& own) { return io::model_text(own.result.model); },
     .group = kOutputGroup,
     .help = "The fitted model",
     .details = {.note = "It has the classes as they are after the last stage"}},
    {.output = Output::structures,
     .option = "structures",
     .ending = "_structures.nii.gz",
     .type = OutputType::labels,
     .group = kOutputGroup,
     .help = "The structures of a head, in FreeSurfer's numbers; of a CT; or of an atlas",
     .details =
         {.note = "See those of [heads](heads.md#structures) and of [CTs](bodies.md#structures)"}},
    {.output = Output::lesions,
     .option = "lesions",
     .ending = "_lesions.nii.gz",
     .type = OutputType::labels,
     .group = kOutputGroup,
     .help = "1 where a head has tissue that fits no healthy class",
     .details = {.note = "See [lesions](heads.md#lesions)"}},
    {.output = Output::mask,
     .option = "mask-out",
     .ending = "_mask.nii.gz",
     .type = OutputType::labels,
     .labels = [](const Labelled& own) { return labelled_voxels(own.image, own.result); },
     .group = kOutputGroup,
     .help = "The mask that was used or found",
     .bids_description = "The voxels that were labelled"},
    {.output = Output::posteriors,
     .option = "posteriors",
     .ending = "_probseg.nii.gz",
     .type = OutputType::map,
     .volumes = Volumes::classes,
     .group = kOutputGroup,
     .help = "Each class's probability, in 4-D or as p%02d.nii.gz",
     .batch_help = "Each class's probability, in 4-D",
     .bids_description = "Each class's probability"},
    {.output = Output::fractions,
     .option = "fractions",
     .ending = "_fractions.nii.gz",
     .type = OutputType::map,
     .volumes = Volumes::classes,
     .group = kOutputGroup,
     .help = "The part of each voxel that each class fills, likewise"},
    {.output = Output::uncertainty,
     .option = "uncertainty",
     .ending = "_uncertainty.nii.gz",
     .type = OutputType::map,
     .group = kOutputGroup,
     .help = "The posteriors' entropy, from 0 to 1"},
    {.output = Output::bias,
     .option = "bias-out",
     .ending = "_bias.nii.gz",
     .type = OutputType::map,
     .volumes = Volumes::channels,
     .group = kOutputGroup,
     .help = "The bias field, which implies --bias",
     .details = {.implies = "bias"}},
    {.output = Output::corrected,
     .option = "corrected",
     .ending = "_corrected.nii.gz",
     .type = OutputType::scan,
     .volumes = Volumes::channels,
     .group = kOutputGroup,
     .help = "The input without that field, which does too",
     .details = {.implies = "bias"}},
    {.output = Output::components,
     .option = "components",
     .ending = "_components.nii.gz",
     .type = OutputType::labels,
     .group = kMeasureGroup,
     .help = "A number for each connected component of each class, from the largest down"},
    {.output = Output::component_table,
     .option = "component-table",
     .ending = "_components.tsv",
     .type = OutputType::text,
     .text =
         [](const Labelled& own) {
           return component_table(own.image, own.result, own.stored.grid);
         },
     .group = kMeasureGroup,
     .help = "A row for each such component",
     .joined = "components.tsv"},
    {.output = Output::slice_table,
     .option = "slice-table",
     .ending = "_slices.tsv",
     .type = OutputType::text,
     .text = [](const Labelled& own) { return slice_table(own.image, own.result, own.stored); },
     .group = kMeasureGroup,
     .help = "A row for each slice and class, with its area",
     .joined = "slices.tsv"},
    {.output = Output::thickness,
     .option = "thickness",
     .ending = "_thickness.nii.gz",
     .type = OutputType::map,
     .group = kMeasureGroup,
     .help = "Each class's local thickness, in millimetres",
     .details = {.note = "See [thickness](specimens.md#thickness)"}},
});

}  // namespace

std::span<const OutputSpec> output_specs() {
  return kOutputSpecs;
}

const OutputSpec& spec_of(Output output) {
  return *std::ranges::find(kOutputSpecs, output, &OutputSpec::output);
}

}  // namespace voxseg::run
