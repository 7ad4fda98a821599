// Every command's options. They share a file because CLI11 is slow to compile.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <regex>

#include "app/commands.hpp"
#include "core/error.hpp"
#include "core/io/number_text.hpp"
#include "core/parallel.hpp"

namespace voxseg::app {
namespace {

/// CLI::Range would let NaN through.
CLI::Validator real_within(double low, double high) {
  return {[=](const std::string& text) {
            const auto value = io::parse_number(text);
            return value && *value >= low && *value <= high
                       ? ""
                       : fmt::format("'{}' is not a number from {:g} to {:g}", text, low, high);
          },
          ""};
}

/// Also drops leading zeros, which CLI11 would take for octal.
CLI::Validator whole_within(std::uint64_t low, std::uint64_t high) {
  return {[=](std::string& text) {
            std::uint64_t value = 0;
            const char* end = text.data() + text.size();
            const auto [stop, error] = std::from_chars(text.data(), end, value);
            if (error != std::errc{} || stop != end || value < low || value > high) {
              return fmt::format("'{}' is not a whole number from {} to {}", text, low, high);
            }
            text = std::to_string(value);
            return std::string();
          },
          ""};
}

/// An option whose text is one of `choices`.
template <class Value>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Value& value,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
  std::string all;
  std::string initial;
  for (const auto& [word, meaning] : choices) {
    all += (all.empty() ? "" : "|") + word;
    if (meaning == value) initial = word;
  }
  const auto choose = [name, choices, all, &value](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &std::pair<std::string, Value>::first);
    if (found == choices.end())
      throw CLI::ValidationError(name, "'" + text + "' is not one of " + all);
    value = found->second;
  };
  return app.add_option_function<std::string>(name, choose, help)
      ->type_name(all)
      ->default_str(initial);
}

/// An unset shell variable must not pass for "no mask" or "no report".
template <class Target>
CLI::Option* add_path(CLI::App& app, const std::string& name, Target& path,
                      const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [&path](const std::string& text) { path = text; }, help)
      ->check([](const std::string& text) { return text.empty() ? "the name is empty" : ""; })
      ->type_name("FILE");
}

void add_input(CLI::App& app, io::Path& input, io::Selection& selection) {
  add_path(app, "input", input,
           "A NIfTI, Analyze, NRRD, MetaImage or DICOM file, or a DICOM folder")
      ->required();
  app.option_defaults()->group("Input");
  app.add_option("--series", selection.series, "The DICOM series: its ID in the list, or its UID")
      ->type_name("ID");
  app.add_option("--volume", selection.volume, "One volume of a 4-D file or series, from 0")
      ->transform(whole_within(0, 1U << 30))
      ->type_name("N");
  app.add_flag("--allow-uneven-slices", selection.allow_uneven_slices,
               "Go on although DICOM slices are missing or unevenly spaced");
}

void add_classes(CLI::App& app, int& classes) {
  app.add_option("-k,--classes", classes, "The number of classes, 2 to 255")
      ->transform(whole_within(2, kMaxClasses))
      ->type_name("N");
}

void add_seed(CLI::App& app, std::uint64_t& seed) {
  app.add_option("--seed", seed, "The seed of the random numbers")
      ->transform(whole_within(0, UINT64_MAX))
      ->type_name("S");
}

void add_threads(CLI::App& app, int& threads) {
  app.add_option("--threads", threads, "CPU threads; by default, one for each core")
      ->transform(whole_within(1, 1024))
      ->default_str("")
      ->type_name("N");
}

void add_field(CLI::App& app, MrfOptions& mrf) {
  app.option_defaults()->group("Markov random field");
  add_choice(app, "--neighbors", mrf.neighbors, {{"6", 6}, {"18", 18}, {"26", 26}},
             "The neighbours of a voxel");
  app.add_option("--beta", mrf.beta,
                 "The cost of an unequal pair of nearest neighbours; more is smoother")
      ->check(real_within(0, 1e3))
      ->type_name("B");
  app.add_option("--t0", mrf.t0, "The temperature of the first sweep")
      ->check(real_within(0, 1e6))
      ->type_name("T");
  app.add_option("--cooling", mrf.cooling, "The factor on the temperature after each sweep")
      ->check(real_within(0, 1))
      ->type_name("C");
  app.add_option("--sweeps", mrf.max_sweeps, "The most sweeps")
      ->transform(whole_within(1, 1000000))
      ->type_name("N");
  add_seed(app, mrf.seed);
}

void add_device(CLI::App& app, DeviceRequest& request) {
  app.option_defaults()->group("Device");
  const auto choose = [&request](const std::string& text) {
    std::smatch match;
    if (!std::regex_match(text, match, std::regex("auto|cpu|cuda(?::([0-9]{1,6}))?"))) {
      throw CLI::ValidationError("--device", "'" + text + "' is not auto, cpu, cuda or cuda:N");
    }
    if (text != "auto") request.kind = text == "cpu" ? DeviceKind::cpu : DeviceKind::cuda;
    if (match[1].matched) request.index = std::stoi(match[1]);
  };
  app.add_option_function<std::string>("--device", choose,
                                       "Where to compute; the labels are the same")
      ->type_name("auto|cpu|cuda|cuda:N")
      ->default_str("auto");
  app.add_option("--max-launch-ms", request.max_launch_ms, "The budget for GPU work in flight")
      ->check(real_within(1e-3, 1e6))
      ->type_name("MS");
}

CLI::App* add_segment(CLI::App& program, SegmentCommand& command, int& threads) {
  CLI::App& app =
      *program.add_subcommand("segment", "Fit classes to a volume, and label its voxels");
  app.footer("Example: voxseg segment t1.nii.gz --mask brain.nii.gz -o labels.nii.gz");
  add_path(app, "-o,--output", command.output, "The labels: .nii.gz, .nii, .nrrd or .mha")
      ->required();
  add_path(app, "--report", command.report, "A JSON report");
  add_classes(app, command.options.classes);
  add_choice(app, "--stop-after", command.options.stop_after,
             {{"kmeans", Stage::kmeans}, {"em", Stage::em}, {"mrf", Stage::mrf}}, "The last stage");
  add_input(app, command.input, command.selection);
  add_path(app, "--mask", command.mask,
           "Segment only where the mask, or the input itself, is not 0")
      ->type_name("FILE|nonzero");
  add_field(app, command.options.mrf);
  add_device(app, command.device);
  add_threads(app, threads);
  return &app;
}

CLI::App* add_info(CLI::App& program, InfoCommand& command, int& threads) {
  CLI::App& app =
      *program.add_subcommand("info", "Show a volume's grid, type and range, or list DICOM series");
  app.add_flag("--json", command.json, "Print JSON");
  add_threads(app, threads);
  add_input(app, command.input, command.selection);
  return &app;
}

CLI::App* add_devices(CLI::App& program, DevicesCommand& command) {
  CLI::App& app = *program.add_subcommand("devices", "List the GPUs, and the one that auto takes");
  app.add_flag("--json", command.json, "Print JSON");
  return &app;
}

CLI::App* add_phantom(CLI::App& program, PhantomCommand& command, int& threads) {
  CLI::App& app = *program.add_subcommand("phantom", "Make a noisy volume whose labels are known");
  PhantomOptions& options = command.options;
  add_path(app, "-o,--output", command.output, "The image: .nii.gz, .nii, .nrrd or .mha")
      ->required();
  add_path(app, "--truth", command.truth, "Its true labels");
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
  app.add_option("--noise", options.noise,
                 "The noise's standard deviation; class means are 100 apart")
      ->check(real_within(0, 1000))
      ->type_name("SD");
  add_choice(app, "--type", command.type,
             {{"int16", io::VoxelType::int16}, {"float32", io::VoxelType::float32}},
             "The voxels' type");
  add_seed(app, options.seed);
  add_threads(app, threads);
  return &app;
}

}  // namespace

std::optional<Invocation> parse_command_line(int argc, char** argv) {
  CLI::App program("Segments medical volumes by their intensities, on a GPU or a CPU.", "voxseg");
  program.set_version_flag("--version", "voxseg " VOXSEG_VERSION);
  program.require_subcommand(0, 1);
  program.option_defaults()->always_capture_default();
  program.get_formatter()->column_width(38);

  int threads = available_threads();
  SegmentCommand segment;
  InfoCommand info;
  DevicesCommand devices;
  PhantomCommand phantom;
  std::optional<Invocation> invocation;
  add_segment(program, segment, threads)->callback([&] { invocation = {segment, threads}; });
  add_info(program, info, threads)->callback([&] { invocation = {info, threads}; });
  add_devices(program, devices)->callback([&] { invocation = {devices, threads}; });
  add_phantom(program, phantom, threads)->callback([&] { invocation = {phantom, threads}; });
  try {
    program.parse(argc, argv);
    if (!invocation) throw CLI::RequiredError("a command");
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw Error(
        Fault::usage, "", error.what(),
        fmt::format("See 'voxseg {}--help'", chosen.empty() ? "" : chosen[0]->get_name() + " "));
  }
  return invocation;
}

}  // namespace voxseg::app
