// A row's function is its group, and the last three say which commands take each group.
#include "core/run/options/table.hpp"

#include "core/ops/rims/arithmetic.hpp"
#include "core/run/atlas_files.hpp"
#include "core/run/options/fields.hpp"
#include "core/run/outputs.hpp"
#include "core/run/recipe_choice.hpp"

namespace voxseg::run {
namespace {

constexpr Group kInputGroup{"Input"};

void add_files(Options& table, LabellingRequest& request) {
  Field report = path_field(request.report);
  report.take = [&request, name = report.take](const std::string& text) {
    name(text == "-" ? request.kept.emplace(name_in_memory("report")).first->string() : text);
  };
  Options rows{
      {"input",
       paths_field(request.subject.inputs),
       Effect::none,
       "A volume, a picture, or a folder of DICOM files or slices; several are the channels of one "
       "subject",
       {.is_positional = true, .is_required = true}},
      {"output",
       path_field(request.output),
       Effect::none,
       "The labels: .nii.gz, .nii, .nrrd, .seg.nrrd, .mha, .mgz, .dcm, .png or .tif",
       {.letter = "o", .is_required = true}},
      {"report",
       report,
       Effect::none,
       "A JSON report; give - to print it instead of the table of volumes",
       {.note = "See [its keys](#the-report)"}},
      {"preview",
       path_field(request.preview),
       Effect::none,
       "A PNG of outlines, slices and the histogram",
       {.note = "See [previews](viewing.md#previews)"}},
      {"color-table",
       path_field(request.colour_table),
       Effect::none,
       "The labels' colours: .txt for ITK-SNAP, .ctbl for 3D Slicer",
       {.note = "`.tsv` gives BIDS's format, and any other suffix ITK-SNAP's. It holds the labels' "
                "names and the preview's colours"}},
      overwrite_option(request.overwrites)};
  add_group(table, {}, std::move(rows));
}

void add_items(Options& table, BatchRequest& batch) {
  Options rows{
      {"item",
       paths_field(batch.items),
       Effect::none,
       "A volume, a folder of DICOM files or slices, or a BIDS dataset",
       {.is_positional = true}},
      {"list",
       path_field(batch.list),
       Effect::none,
       "A CSV or TSV table with the columns name, channels, mask and priors",
       {.note = "See [lists](datasets.md#lists)"}},
      {"contrasts",
       texts_field(batch.contrasts, "SUFFIX,..."),
       Effect::none,
       "In a BIDS dataset, the scans that are a session's channels, such as T1w,FLAIR",
       {.note = "The first is required; the others are used if a session has them. See "
                "[BIDS](datasets.md#bids)"}},
      {"longitudinal",
       flag_field(batch.is_longitudinal),
       Effect::none,
       "Fit each subject's visits together, and tabulate their change",
       {.note = "The visits share a list's `subject` column, or a BIDS `sub-` folder. See "
                "[change](change.md)"}},
      {"output",
       path_field(batch.each.output, "DIR"),
       Effect::none,
       "The folder for the results",
       {.letter = "o", .is_required = true}},
      {"shard", shard_field(batch.shard), Effect::none,
       "Process only items I, I+N, I+2N and so on, counted from 0"},
      {"force", flag_field(batch.force), Effect::none, "Process finished items again"},
      overwrite_option(batch.each.overwrites),
      {"merge",
       flag_field(batch.only_merges),
       Effect::none,
       "Only write the tables, from the items that are finished",
       {.note = "The exit code is 1 if an item has no results"}},
      {"preview",
       flag_field(batch.previews),
       Effect::none,
       "A PNG for each item; on by default",
       {.is_negatable = true}},
      {"max-memory",
       bytes_field(batch.max_memory_bytes),
       Effect::none,
       "Memory for all items in progress; by default a quarter of what there is",
       {.note = "An item's need is estimated, and one that needs more than this runs alone"}}};
  add_group(table, {}, std::move(rows));
}

/// Rows take effect in their order, so this comes before all that it sets.
void add_preset(Options& table, SegmentRequest& request) {
  Field preset = choice_field(request.preset, kPresets);
  preset.take = [&request, choose = preset.take](const std::string& text) {
    choose(text);
    apply_preset(request.preset.value(), request);
  };
  table.push_back({"preset",
                   preset,
                   Effect::setting,
                   "Settings for a kind of scan; any other option overrides them",
                   {.note = "See [presets](tissues.md#presets)"}});
  Field atlas = atlas_field(request.atlas);
  atlas.take = [&request, choose = atlas.take](const std::string& text) {
    choose(text);
    apply_atlas(request);
  };
  table.push_back(
      {"atlas",
       atlas,
       Effect::data,
       "Require the built-in atlas of the head, use no atlas, or use your own",
       {.usual = "`brain`, with a brain preset",
        .note = "An atlas of the head implies `--preset brain`. See [atlases](atlas.md)"}});
  Field parcels = path_field(request.parcel_atlas);
  parcels.take = [&request, choose = parcels.take](const std::string& text) {
    choose(text);
    request.options.parcel_atlas = read_parcel_atlas(request.parcel_atlas.value());
  };
  table.push_back({"parcel-atlas",
                   parcels,
                   Effect::none,
                   "Your own parcellation, made by 'voxseg atlas --parcels'",
                   {.usual = "Desikan and Killiany's",
                    .note = "See [atlases of parcels](atlas.md#atlases-of-parcels)"}});
}

void add_subject(Options& table, SubjectRequest& subject, bool finds_body) {
  add_selection(table, texts_field(subject.series, "ID"), subject.selection);
  Options rows{{"channels",
                flag_field(subject.selection.all_volumes),
                Effect::data,
                "Take all volumes of a 4-D file or series, as channels",
                {.excludes = "volume"}},
               {"mask",
                mask_field(subject, finds_body),
                Effect::data,
                finds_body ? "Label only within a mask, the body, or where the input is not 0"
                           : "Label only within a mask, or where the input is not 0",
                {.note = "`none` labels every voxel. See [masks](inputs-and-outputs.md#masks)"}},
               {"mask-label",
                labels_field(subject.mask_labels),
                Effect::data,
                "Use only these labels of the mask file as the mask",
                {.note = "See [labels as a mask](inputs-and-outputs.md#labels-as-a-mask)"}},
               {"resample",
                flag_field(subject.resamples),
                Effect::data,
                "Resample further channels, masks and priors onto the first input's grid",
                {.note = "See [geometry](inputs-and-outputs.md#geometry)"}}};
  add_group(table, kInputGroup, std::move(rows));
}

void add_alignment(Options& table, SubjectRequest& subject) {
  Options rows{{"align",
                flag_field(subject.aligns),
                Effect::data,
                "Register further inputs rigidly to the first, and resample them onto its grid",
                {.is_negatable = true,
                 .note = "A brain preset does so by itself for an input that has moved or lies on "
                         "another grid. See [aligning channels](channels.md)"}}};
  add_group(table, kInputGroup, std::move(rows));
}

void add_classes(Options& table, SegmentRequest& request) {
  FitOptions& options = request.options.fit;
  Field classes = whole_field(request.classes, "N", 2, kMaxClasses);
  classes.initial = std::to_string(options.classes);
  Options rows{
      {"classes",
       classes,
       Effect::setting,
       "The number of classes, 2 to 255",
       {.letter = "k", .note = "`--model`, `--init` and `--priors` bring their own number"}},
      {"stop-after",
       choice_field(options.stop_after, kStages),
       Effect::setting,
       "The last stage to run",
       {.note = "See [stages](method.md#stages)"}},
      {"covariance",
       choice_field(options.covariance, kCovariances),
       Effect::setting,
       "The form of the classes' covariance; by default full, or the model's",
       {.note =
            "With `--partial-volume` the default is `tied`. See [channels](method.md#channels)"}},
      {"init",
       path_field(request.subject.init),
       Effect::data,
       "Start the fit from these labels",
       {.note = "Label 0 means unknown"}},
      {"model",
       path_field(request.model),
       Effect::data,
       "Start the fit from this model",
       {.excludes = "init", .note = "See [models](tissues.md#models)"}},
      {"keep-model",
       flag_field(options.keep_model),
       Effect::setting,
       "Use the model as it is, and fit nothing",
       {.needs = "model",
        .excludes = "covariance",
        .note = "It needs `--model`. The Markov random field still smooths the labels"}},
      {"priors",
       paths_field(request.subject.priors),
       Effect::data,
       "A probability map for each class, one 4-D file, or a pattern such as p%02d.nii.gz",
       {.note = "See [priors](tissues.md#priors)"}},
      {"prior-weight", real_field(options.prior_weight, "W", 0, 1), Effect::setting,
       "The priors' weight: 0 only starts the fit from them, and 1 ignores the data"},
      {"ignore",
       path_field(request.subject.ignore),
       Effect::data,
       "A mask of voxels to leave out of every fit, such as a lesion",
       {.note = "They are still labelled; in a head they count as a lesion"}},
      {"thresholds",
       borders_field(request.options.thresholds),
       Effect::setting,
       "Label by these fixed thresholds, in the input's units; nothing is fitted",
       {.note = "See [thresholds](measures.md#thresholds)"}},
      {"keep-outliers",
       flag_field(options.outliers, Outliers::kept, Outliers::left_out),
       Effect::setting,
       "Keep extreme voxels in the fit, even if they then take up a class",
       {.note = "See [outliers](method.md#outliers)"}}};
  add_group(table, {"Classes"}, std::move(rows));
}

void add_corrections(Options& table, FitOptions& options) {
  Options rows{
      {"bias",
       flag_field(options.bias),
       Effect::setting,
       "Estimate a smooth bias field, and divide it out",
       {.is_negatable = true}},
      {"denoise",
       flag_field(options.denoise),
       Effect::setting,
       "Denoise by non-local means, as strongly as the measured noise needs",
       {.is_negatable = true}},
      {"partial-volume",
       flag_field(options.partial_volume),
       Effect::setting,
       "Fit the classes to pure voxels, and give a mixed voxel the class that fills most of it",
       {.is_negatable = true}},
      {"rims", whole_field(options.rims, "N", 0, kMostRimVoxels), Effect::setting,
       "Relabel layers up to N voxels thick (0 to 4) where two mixed classes look like a third"}};
  add_group(table, {"Corrections", "tissues.md"}, std::move(rows));
}

/// A batch takes each as a flag, and keeps the ending of an item's file where the name would be.
void add_outputs(Options& table, SegmentRequest& request, bool is_batch) {
  for (const OutputSpec& spec : output_specs()) {
    const Field file{Arity::one, "FILE", [&request, &spec](const std::string& text) {
                       request.outputs[spec.output] = parse_path(text);
                     }};
    const Field flag{Arity::flag, "", [&request, &spec](const std::string& text) {
                       if (parse_truth(text)) request.outputs[spec.output] = spec.ending;
                     }};
    const std::string help =
        is_batch ? fmt::format("{}; as NAME{}",
                               spec.batch_help.empty() ? spec.help : spec.batch_help, spec.ending)
                 : std::string(spec.help);
    table.push_back({std::string(spec.option), is_batch ? flag : file, Effect::none, help,
                     spec.details, spec.group});
  }
}

void add_measures(Options& table, SegmentOptions& options) {
  Options rows{
      {"min-component", component_size_field(options.min_component), Effect::setting,
       "Merge smaller components into their surroundings; 20 means voxels, 0.5ml a volume"},
      {"connectivity", choice_field(options.connectivity, kNeighbourCounts), Effect::setting,
       "The number of neighbours that a voxel is connected to in a component"}};
  add_group(table, kMeasureGroup, std::move(rows));
}

void add_random_field(Options& table, MrfOptions& mrf) {
  constexpr std::string_view kByOptimiser = "[per optimiser](method.md#optimisers)";
  Options rows{{"optimizer", choice_field(mrf.optimizer, kOptimizers), Effect::setting,
                "The algorithm that minimises the energy"},
               {"neighbors", choice_field(mrf.neighbors, kNeighbourCounts), Effect::setting,
                "The number of neighbours that influence a voxel's label"},
               {"beta",
                real_field(mrf.beta, "B", 0, 1e3),
                Effect::setting,
                "The penalty for two nearest neighbours with different labels; more is smoother",
                {.usual = "[from the noise](method.md#noise)"}},
               {"t0",
                real_field(mrf.t0, "T", 0, 1e6),
                Effect::setting,
                "The temperature of the first sweep",
                {.usual = kByOptimiser}},
               {"cooling",
                real_field(mrf.cooling, "C", 0, 1),
                Effect::setting,
                "The factor on the temperature after each sweep",
                {.usual = kByOptimiser}},
               {"alpha", real_field(mrf.alpha, "A", 1e-6, 1), Effect::setting,
                "The acceptance threshold of the mmd optimiser"},
               {"sweeps", whole_field(mrf.max_sweeps, "N", 1, 1000000), Effect::setting,
                "The greatest number of sweeps over the voxels"},
               seed_option(mrf.seed)};
  add_group(table, {"Markov random field", "method.md#the-markov-random-field"}, std::move(rows));
}

void add_device(Options& table, DeviceRequest& request, bool is_batch) {
  Options rows{
      {"device",
       device_field(request, is_batch),
       Effect::none,
       "Where to compute; the labels are the same on every device",
       {.note = is_batch ? "It may name several GPUs" : "See [devices](#devices)"}},
      {"max-launch-ms", real_field(request.gpu.max_launch_ms, "MS", 1e-3, 1e6), Effect::none,
       "The longest that queued work may keep the GPU busy, in milliseconds"},
      {"max-device-memory",
       bytes_field(request.gpu.max_memory_bytes),
       Effect::none,
       "GPU memory for the data, such as 64M; larger data is processed in slabs",
       {.usual = "what is free"}},
      {"inject-gpu-fault",
       fault_field(request.gpu.fault),
       Effect::none,
       "For tests",
       {.is_hidden = true}}};
  add_group(table, {"Device", "devices.md"}, std::move(rows));
}

/// Lets each row note that it was given.
Options noting_names(Options table, LabellingRequest& request) {
  for (Option& row : table) {
    row.field.take = [&request, name = row.name, is_flag = row.field.arity == Arity::flag,
                      take = row.field.take](const std::string& text) {
      take(text);
      if (!is_flag || parse_truth(text)) request.named.insert(name);
    };
  }
  return table;
}

/// What `segment` and `batch` share.
void add_segmentation(Options& table, SegmentRequest& request, bool is_batch) {
  add_preset(table, request);
  add_subject(table, request.subject, true);
  add_alignment(table, request.subject);
  add_classes(table, request);
  add_corrections(table, request.options.fit);
  add_outputs(table, request, is_batch);
  add_measures(table, request.options);
  add_random_field(table, request.options.fit.mrf);
  add_device(table, request.device, is_batch);
}

}  // namespace

void add_selection(Options& table, Field series, io::Selection& selection) {
  const bool is_repeated = series.arity == Arity::repeated;
  Options rows{{"series",
                std::move(series),
                Effect::data,
                "The DICOM series: its ID as 'voxseg info' lists it, or its UID",
                {.note = is_repeated ? "Give it once, or once for each input" : ""}},
               {"volume", whole_field(selection.volume, "N", 0, 1U << 30), Effect::data,
                "Use only this volume of a 4-D file or series, counted from 0"},
               {"allow-uneven-slices", flag_field(selection.allow_uneven_slices), Effect::data,
                "Accept a series whose slices are missing or unevenly spaced"},
               {"spacing", spacing_field(selection.spacing), Effect::data,
                "A voxel's size in millimetres, for files that state none"}};
  add_group(table, kInputGroup, std::move(rows));
}

Option threads_option(std::optional<int>& threads) {
  return {"threads", whole_field(threads, "N", 1, 1024), Effect::none,
          "CPU threads; by default, one for each core"};
}

Option overwrite_option(bool& overwrites) {
  return {"overwrite",
          flag_field(overwrites),
          Effect::none,
          "Also replace files that are not voxseg's own, unedited results",
          {.note = "See [replacing](inputs-and-outputs.md#replacing)"}};
}

Option seed_option(std::uint64_t& seed) {
  return {"seed", whole_field(seed, "S", 0, UINT64_MAX), Effect::setting,
          "The seed of the random numbers"};
}

Options segment_options(SegmentRequest& request) {
  Options table;
  add_files(table, request);
  add_segmentation(table, request, false);
  return noting_names(std::move(table), request);
}

Options classify_options(ClassifyRequest& request) {
  Options table;
  add_files(table, request);
  table.push_back({"model",
                   path_field(request.model),
                   Effect::data,
                   "The model: up to 65,535 Gaussian classes, as JSON",
                   {.is_required = true}});
  add_subject(table, request.subject, false);
  add_device(table, request.device, false);
  return noting_names(std::move(table), request);
}

Options batch_options(BatchRequest& request) {
  Options table;
  add_items(table, request);
  add_segmentation(table, request.each, true);
  return noting_names(std::move(table), request.each);
}

}  // namespace voxseg::run
