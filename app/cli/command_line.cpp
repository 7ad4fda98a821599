// The commands, and the options that each has for itself.
#include "app/cli/config.hpp"
#include "app/cli/groups.hpp"
#include "app/cli/names.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"

namespace voxseg::app {
namespace {

void add_labelling(CLI::App& app, LabellingCommand& command) {
  add_paths(app, "input", command.subject.inputs,
            "A volume, a picture or a DICOM folder; several are the channels of one subject")
      ->required();
  add_path(app, "-o,--output", command.output,
           "The labels: .nii.gz, .nii, .nrrd, .mha, .png or .tif")
      ->required();
  add_path(app, "--report", command.report, "A JSON report");
  add_path(app, "--preview", command.preview, "A PNG of three slices and the histogram");
  add_path(app, "--color-table", command.colour_table,
           "The labels' colours: .txt for ITK-SNAP, .ctbl for 3D Slicer");
}

void add_options(CLI::App& app, SegmentCommand& command) {
  add_labelling(app, command);
  add_segment_options(app, command, false);
}

void add_options(CLI::App& app, ClassifyCommand& command) {
  add_labelling(app, command);
  add_path(app, "--model", command.model, "Up to 65,535 Gaussians, as JSON")->required();
  add_subject(app, command.subject);
  add_device(app, command.device);
}

void add_options(CLI::App& app, BatchCommand& batch) {
  add_paths(app, "item", batch.items, "A volume, a DICOM folder or a BIDS dataset");
  add_path(app, "--list", batch.list,
           "A CSV or TSV table with the columns name, channels, mask and priors");
  add_path(app, "-o,--output", batch.each.output, "The folder for the results")
      ->type_name("DIR")
      ->required();
  const auto set_shard = [&batch](const std::string& text) {
    std::smatch match;
    const bool is_pair = std::regex_match(text, match, std::regex("([0-9]{1,9})/([0-9]{1,9})"));
    if (!is_pair || std::stoul(match[1]) >= std::stoul(match[2]))
      throw CLI::ValidationError("--shard", "'" + text + "' is not I/N with I from 0 to N - 1");
    batch.shard = std::stoul(match[1]);
    batch.shards = std::stoul(match[2]);
  };
  app.add_option_function<std::string>("--shard", set_shard,
                                       "Do only every Nth item, from the Ith, counted from 0")
      ->type_name("I/N");
  app.add_flag("--force", batch.force, "Do finished items again");
  app.add_flag("--merge", batch.only_merges,
               "Do no item, but write the tables for those that are done");
  app.add_flag("--preview,!--no-preview", batch.previews, "A PNG for each item; on by default");
  add_size(app, "--max-memory", batch.max_memory_bytes,
           "For the items in flight; by default a quarter of the memory");
  add_segment_options(app, batch.each, true);
}

void add_options(CLI::App& app, CompareCommand& command) {
  add_path(app, "a", command.first, "Labels")->required();
  add_path(app, "b", command.second, "Labels on the same grid")->required();
  app.add_option("--min-dice", command.min_dice, "Also pass if every label reaches this Dice")
      ->check(real_within(0, 1))
      ->type_name("D");
  app.add_flag("--json", command.json, "Print JSON");
}

void add_options(CLI::App& app, InfoCommand& command) {
  app.add_flag("--json", command.json, "Print JSON");
  add_path(app, "input", command.input, "A volume, a picture or a DICOM folder")->required();
  add_selection(app, command.selection.series, command.selection);
}

void add_options(CLI::App& app, DevicesCommand& command) {
  app.add_flag("--json", command.json, "Print JSON");
}

/// How a phantom is imaged.
void add_scanner(CLI::App& app, PhantomOptions& options) {
  const auto set_spacing = [&options](const std::string& text) {
    std::smatch match;
    std::regex_match(text, match, std::regex("([0-9.]{1,12})x([0-9.]{1,12})x([0-9.]{1,12})"));
    for (int i = 0; i < 3; ++i)
      options.spacing[i] = match.empty() ? 0 : io::parse_number(match[i + 1].str()).value_or(0);
    if (std::ranges::min(options.spacing) < 1e-4 || std::ranges::max(options.spacing) > 1e4)
      throw CLI::ValidationError("--spacing", "'" + text + "' is not millimetres such as 1x1x3");
  };
  app.add_option_function<std::string>("--spacing", set_spacing, "A voxel's size in millimetres")
      ->type_name("XxYxZ")
      ->default_str("1x1x1");
  app.add_option("--noise", options.noise,
                 "The noise's standard deviation; class means are 100 apart")
      ->check(real_within(0, 1000))
      ->type_name("SD");
  app.add_option("--bias", options.bias, "The range of a smooth field; 40 is from 0.8 to 1.2")
      ->check(real_within(0, 180))
      ->type_name("PERCENT");
  app.add_flag("--partial-volume", options.partial_volume, "Mix the classes on their boundaries");
  app.add_option("--contrasts", options.contrasts, "More than one make a 4-D file, for --channels")
      ->transform(whole_within(1, kMaxChannels))
      ->type_name("N");
}

void add_options(CLI::App& app, PhantomCommand& command) {
  PhantomOptions& options = command.options;
  add_path(app, "-o,--output", command.output, "The image: .nii.gz, .nii, .nrrd, .mha or .tif")
      ->required();
  add_path(app, "--truth", command.truth, "Its true labels");
  add_path(app, "--fractions", command.fractions, "Its true fractions, as a 4-D file");
  add_path(app, "--bias-out", command.bias_output, "Its true bias field");
  const auto set_size = [&options](const std::string& text) {
    std::smatch match;
    std::regex_match(text, match, std::regex("([0-9]{1,7})x([0-9]{1,7})x([0-9]{1,7})"));
    const auto axis = [&](int i) { return match.empty() ? 0 : std::stoul(match[i]); };
    options.extent = {axis(1), axis(2), axis(3)};
    const auto [shortest, longest] = std::ranges::minmax(options.extent.axes());
    if (shortest == 0 || longest > kMaxAxisVoxels || options.extent.voxels() > kMaxVoxels) {
      throw CLI::ValidationError(
          "--size", "'" + text + "' is not a size such as 512x512x76, within the limits");
    }
  };
  app.add_option_function<std::string>("--size", set_size, "Voxels along each axis")
      ->type_name("XxYxZ")
      ->default_str(to_string(options.extent));
  add_classes(app, options.classes);
  add_scanner(app, options);
  add_choice(app, "--type", command.type,
             std::to_array<Named<io::VoxelType>>(
                 {{"int16", io::VoxelType::int16}, {"float32", io::VoxelType::float32}}),
             "The voxels' type");
  add_seed(app, options.seed);
}

void add_general(CLI::App& app, Invocation& invocation) {
  app.option_defaults()->group("General");
  app.add_option("--threads", invocation.threads, "CPU threads; by default, one for each core")
      ->transform(whole_within(1, 1024))
      ->default_str("")
      ->type_name("N");
  // with_config has read it already.
  add_path(app, "--config", invocation.config, "Options from a file of lines such as 'beta = 0.3'");
  app.add_flag_callback(
      "-q,--quiet", [&] { invocation.log_level = spdlog::level::err; }, "Log only errors");
  app.add_flag_callback(
      "-v,--verbose", [&] { invocation.log_level = spdlog::level::debug; }, "Log details too");
  app.set_version_flag("--version", "voxseg " VOXSEG_VERSION, "Print the version")
      ->group("General");
}

template <class Command>
void add_command(CLI::App& program, Invocation& invocation, const std::string& name,
                 const std::string& purpose, std::initializer_list<std::string_view> examples) {
  CLI::App& app = *program.add_subcommand(name, purpose);
  std::string footer = "Examples:";
  for (const std::string_view example : examples)
    footer += fmt::format("\n  voxseg {} {}", name, example);
  app.footer(footer);
  const auto command = std::make_shared<Command>();
  add_options(app, *command);
  add_general(app, invocation);
  app.callback([command, &invocation] { invocation.command = *command; });
}

void add_commands(CLI::App& program, Invocation& invocation) {
  add_command<SegmentCommand>(program, invocation, "segment",
                              "Fit classes to a volume, and label its voxels",
                              {"t1.nii.gz --preset brain -o labels.nii.gz --preview labels.png",
                               "dicom-folder --preset ct -o labels.nii.gz",
                               "t1.nii.gz t2.nii.gz --mask brain.nii.gz -k 4 -o labels.nii.gz"});
  add_command<ClassifyCommand>(program, invocation, "classify",
                               "Give each voxel the most likely class of a saved model",
                               {"t1.nii.gz t2.nii.gz --model brain.json -o labels.nii.gz"});
  add_command<BatchCommand>(
      program, invocation, "batch", "Segment many subjects, and tabulate their volumes",
      {"scans/*.nii.gz --preset brain -o results", "--list subjects.csv --shard 0/4 -o results"});
  add_command<CompareCommand>(program, invocation, "compare",
                              "Check labels against others; exit 1 if they differ",
                              {"expected.nii.gz labels.nii.gz --min-dice 0.99"});
  add_command<InfoCommand>(program, invocation, "info",
                           "Show a volume's grid, type and range, or list DICOM series",
                           {"dicom-folder"});
  add_command<DevicesCommand>(program, invocation, "devices",
                              "List the GPUs, and the one that auto takes", {"--json"});
  add_command<PhantomCommand>(
      program, invocation, "phantom", "Make a noisy volume whose labels are known",
      {"-o phantom.nii.gz --truth truth.nii.gz --partial-volume --bias 20"});
}

}  // namespace

std::optional<Invocation> parse_command_line(int argc, char** argv) {
  CLI::App program("Segments medical volumes by their intensities, on a GPU or a CPU.", "voxseg");
  program.set_version_flag("--version", "voxseg " VOXSEG_VERSION, "Print the version");
  program.require_subcommand(0, 1);
  program.option_defaults()->always_capture_default();
  program.get_formatter()->column_width(38);
  Invocation invocation{{}, available_threads()};
  add_commands(program, invocation);
  program.footer("Start with: voxseg segment scan.nii.gz -o labels.nii.gz --preview labels.png");

  std::vector<std::string> words(argv + 1, argv + argc);
  // People also put these before the command.
  const auto first = std::ranges::find_if(words, [](const std::string& word) {
    return word != "-q" && word != "--quiet" && word != "-v" && word != "--verbose";
  });
  if (first != words.end()) std::rotate(words.begin(), first, first + 1);
  const Configured configured = with_config(program, words);
  try {
    std::vector<std::string> reversed(configured.words.rbegin(), configured.words.rend());
    program.parse(reversed);
    if (program.get_subcommands().empty()) throw CLI::RequiredError("a command");
    const auto* batch = std::get_if<BatchCommand>(&invocation.command);
    if (batch != nullptr && batch->items.empty() && !batch->list)
      throw CLI::RequiredError("an item, or --list,");
    return invocation;
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    const std::string unknown = explain_unknown(program, words);
    throw Error(
        Fault::usage, unknown.empty() ? configured.source_of(error.what()) : "",
        unknown.empty() ? error.what() : unknown,
        fmt::format("See 'voxseg {}--help'", chosen.empty() ? "" : chosen[0]->get_name() + " "));
  }
}

}  // namespace voxseg::app
