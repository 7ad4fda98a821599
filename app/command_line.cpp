// Every command's options. They share a file because CLI11 is slow to compile.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <regex>

#include "app/commands.hpp"
#include "app/option_names.hpp"
#include "app/presets.hpp"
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
template <class Names, class Take>
CLI::Option* add_choice_function(CLI::App& app, const std::string& name, const Names& choices,
                                 const Take& take, const std::string& help) {
  std::string all;
  for (const auto& choice : choices) all.append(all.empty() ? "" : "|").append(choice.word);
  const auto choose = [name, choices, all, take](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &Names::value_type::word);
    if (found == choices.end())
      throw CLI::ValidationError(name, "'" + text + "' is not one of " + all);
    take(found->value);
  };
  return app.add_option_function<std::string>(name, choose, help)->type_name(all);
}

template <class Target, class Names>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const Names& choices, const std::string& help) {
  return add_choice_function(
             app, name, choices, [&target](auto value) { target = value; }, help)
      ->default_str(std::string(word_for(choices, target)));
}

/// An unset shell variable must not pass for "no mask" or "no report".
std::string check_name(const std::string& text) {
  return text.empty() ? "the name is empty" : "";
}

template <class Target>
CLI::Option* add_path(CLI::App& app, const std::string& name, Target& path,
                      const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [&path](const std::string& text) { path = text; }, help)
      ->check(check_name)
      ->type_name("FILE");
}

CLI::Option* add_paths(CLI::App& app, const std::string& name, std::vector<io::Path>& paths,
                       const std::string& help) {
  return app
      .add_option_function<std::vector<std::string>>(
          name, [&paths](const auto& names) { paths.assign(names.begin(), names.end()); }, help)
      ->check(check_name)
      ->type_name("FILE");
}

template <class Series>
void add_selection(CLI::App& app, Series& series, io::Selection& selection) {
  app.option_defaults()->group("Input");
  app.add_option("--series", series, "The DICOM series: its ID in the list, or its UID")
      ->allow_extra_args(false)
      ->default_str("")
      ->type_name("ID");
  app.add_option("--volume", selection.volume, "One volume of a 4-D file or series, from 0")
      ->transform(whole_within(0, 1U << 30))
      ->type_name("N");
  app.add_flag("--allow-uneven-slices", selection.allow_uneven_slices,
               "Go on although DICOM slices are missing or unevenly spaced");
}

void add_subject(CLI::App& app, SubjectRequest& subject) {
  add_paths(app, "input", subject.inputs,
            "A volume, a picture or a DICOM folder; several are the channels of one subject")
      ->required();
  add_selection(app, subject.series, subject.selection);
  app.add_flag("--channels", subject.selection.all_volumes,
               "Take all volumes of a 4-D file or series, as channels")
      ->excludes("--volume");
  add_path(app, "--mask", subject.mask, "Label only where the mask, or the input itself, is not 0")
      ->type_name("FILE|nonzero|none");
}

void add_results(CLI::App& app, LabellingCommand& command) {
  add_path(app, "-o,--output", command.output,
           "The labels: .nii.gz, .nii, .nrrd, .mha, .png or .tif")
      ->required();
  add_path(app, "--report", command.report, "A JSON report");
}

template <class Count>
void add_classes(CLI::App& app, Count& classes) {
  app.add_option("-k,--classes", classes, "The number of classes, 2 to 255")
      ->transform(whole_within(2, kMaxClasses))
      ->default_str(std::to_string(SegmentOptions{}.classes))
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
  add_choice(app, "--optimizer", mrf.optimizer, kOptimizers, "How the energy is lowered");
  add_choice(app, "--neighbors", mrf.neighbors,
             std::to_array<Named<int>>({{"6", 6}, {"18", 18}, {"26", 26}}),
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
  app.add_option("--alpha", mrf.alpha, "MMD's constant threshold")
      ->check(real_within(1e-6, 1))
      ->type_name("A");
  app.add_option("--sweeps", mrf.max_sweeps, "The most sweeps")
      ->transform(whole_within(1, 1000000))
      ->type_name("N");
  add_seed(app, mrf.seed);
}

std::size_t bytes_of(const std::string& text) {
  std::smatch match;
  std::regex_match(text, match, std::regex("([0-9.]{1,20}) ?(?:([KMGT])I?)?B?", std::regex::icase));
  const auto power =
      match[2].matched
          ? std::string_view(" KMGT").find(static_cast<char>(std::toupper(*match[2].first)))
          : 0;
  const double bytes =
      std::ldexp(io::parse_number(match[1].str()).value_or(0), static_cast<int>(10 * power));
  if (bytes < 1 || bytes > 0x1p60)
    throw CLI::ValidationError("--max-device-memory",
                               "'" + text + "' is not a size such as 64M or 2G");
  return static_cast<std::size_t>(bytes);
}

cuda::InjectedFault fault_of(const std::string& text) {
  using Kind = cuda::InjectedFault::Kind;
  std::smatch match;
  if (!std::regex_match(text, match, std::regex("(?:(memory)|(timeout)|address):([0-9]{1,9})"))) {
    throw CLI::ValidationError("--inject-gpu-fault",
                               "'" + text + "' is not memory:N, timeout:N or address:N");
  }
  return {match[1].matched ? Kind::out_of_memory
                           : (match[2].matched ? Kind::timeout : Kind::illegal_address),
          std::stoi(match[3])};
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
  app.add_option("--max-launch-ms", request.gpu.max_launch_ms, "The budget for GPU work in flight")
      ->check(real_within(1e-3, 1e6))
      ->type_name("MS");
  app.add_option_function<std::string>(
         "--max-device-memory",
         [&request](const std::string& text) { request.gpu.max_memory_bytes = bytes_of(text); },
         "GPU memory for the data, such as 64M; what is larger streams through")
      ->type_name("SIZE");
  // For tests, so it is in no group and not in the help.
  app.add_option_function<std::string>(
         "--inject-gpu-fault",
         [&request](const std::string& text) { request.gpu.fault = fault_of(text); })
      ->group("");
}

void add_model(CLI::App& app, SegmentCommand& command) {
  SegmentOptions& options = command.options;
  app.option_defaults()->group("Classes");
  add_classes(app, command.classes);
  add_choice(app, "--covariance", options.covariance, kCovariances,
             "The classes' shape; by default full, or the model's");
  add_path(app, "--init", command.subject.init, "Start from these labels");
  add_path(app, "--model", command.model, "Start from this model")->excludes("--init");
  app.add_flag("--keep-model", options.keep_model, "Use the model as it is, and fit nothing")
      ->needs("--model")
      ->excludes("--covariance");
  add_path(app, "--save-model", command.further.model, "Keep the fitted model, as JSON");
  add_paths(app, "--priors", command.subject.priors,
            "A probability map for each class, one 4-D file, or a pattern such as p%02d.nii.gz");
  app.add_option("--prior-weight", options.prior_weight,
                 "From 0, only to start from, to 1, the priors alone")
      ->check(real_within(0, 1))
      ->needs("--priors")
      ->type_name("W");
  app.add_flag_callback(
      "--keep-outliers", [&options] { options.outliers = Outliers::kept; },
      "Let even a few extreme voxels claim a class");
}

/// Options take effect in the order in which they are added, so this comes before all that it sets.
void add_preset(CLI::App& app, SegmentCommand& command) {
  add_choice_function(
      app, "--preset", kPresets, [&command](Preset preset) { apply_preset(preset, command); },
      "Settings for a kind of scan; any other option overrides them");
}

void add_corrections(CLI::App& app, SegmentOptions& options) {
  app.option_defaults()->group("Corrections");
  app.add_flag("--bias,!--no-bias", options.bias,
               "Estimate a smooth bias field, and divide it out");
  app.add_flag("--denoise,!--no-denoise", options.denoise, "Non-local means, suited to the noise");
  app.add_flag("--partial-volume,!--no-partial-volume", options.partial_volume,
               "Fit the classes to pure voxels, and label mixed ones by their larger part");
  app.add_option("--rims", options.rims, "Dissolve false rims of up to so many voxels, 0 to 4")
      ->transform(whole_within(0, kMostRimVoxels))
      ->type_name("N");
}

void add_maps(CLI::App& app, SegmentCommand& command) {
  app.option_defaults()->group("Further volumes");
  const auto add = [&](const std::string& name, Map map, const std::string& help) {
    const auto choose = [&command, name, map](const std::string& text) {
      command.further.maps[map] = text;
      command.options.maps.insert(map);
      command.options.bias |= map == Map::bias || map == Map::corrected;
    };
    app.add_option_function<std::string>(name, choose, help)->check(check_name)->type_name("FILE");
  };
  add("--posteriors", Map::posteriors, "Each class's probability, as a 4-D file");
  add("--fractions", Map::fractions, "The part of each voxel that each class fills, as a 4-D file");
  add("--uncertainty", Map::uncertainty, "The posteriors' entropy, from 0 to 1");
  add("--bias-out", Map::bias, "The bias field; implies --bias");
  add("--corrected", Map::corrected, "The input without its bias field; implies --bias");
}

CLI::App* add_segment(CLI::App& program, SegmentCommand& command, int& threads) {
  CLI::App& app =
      *program.add_subcommand("segment", "Fit classes to a volume, and label its voxels");
  app.footer("Example: voxseg segment t1.nii.gz --preset brain -o labels.nii.gz");
  add_results(app, command);
  add_preset(app, command);
  add_choice(app, "--stop-after", command.options.stop_after, kStages, "The last stage");
  add_subject(app, command.subject);
  add_model(app, command);
  add_corrections(app, command.options);
  add_maps(app, command);
  add_field(app, command.options.mrf);
  add_device(app, command.device);
  add_threads(app, threads);
  return &app;
}

CLI::App* add_classify(CLI::App& program, ClassifyCommand& command, int& threads) {
  CLI::App& app =
      *program.add_subcommand("classify", "Give each voxel the most likely class of a saved model");
  app.footer("Example: voxseg classify t1.nii.gz t2.nii.gz --model brain.json -o labels.nii.gz");
  add_results(app, command);
  add_path(app, "--model", command.model, "Up to 65,535 Gaussians, as JSON")->required();
  add_subject(app, command.subject);
  add_device(app, command.device);
  add_threads(app, threads);
  return &app;
}

CLI::App* add_info(CLI::App& program, InfoCommand& command, int& threads) {
  CLI::App& app =
      *program.add_subcommand("info", "Show a volume's grid, type and range, or list DICOM series");
  app.add_flag("--json", command.json, "Print JSON");
  add_threads(app, threads);
  add_path(app, "input", command.input, "A volume, a picture or a DICOM folder")->required();
  add_selection(app, command.selection.series, command.selection);
  return &app;
}

CLI::App* add_devices(CLI::App& program, DevicesCommand& command) {
  CLI::App& app = *program.add_subcommand("devices", "List the GPUs, and the one that auto takes");
  app.add_flag("--json", command.json, "Print JSON");
  return &app;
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

CLI::App* add_phantom(CLI::App& program, PhantomCommand& command, int& threads) {
  CLI::App& app = *program.add_subcommand("phantom", "Make a noisy volume whose labels are known");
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
  ClassifyCommand classify;
  InfoCommand info;
  DevicesCommand devices;
  PhantomCommand phantom;
  const CLI::App* segment_app = add_segment(program, segment, threads);
  const CLI::App* classify_app = add_classify(program, classify, threads);
  const CLI::App* info_app = add_info(program, info, threads);
  const CLI::App* devices_app = add_devices(program, devices);
  const CLI::App* phantom_app = add_phantom(program, phantom, threads);
  try {
    program.parse(argc, argv);
    if (segment_app->parsed()) return Invocation{segment, threads};
    if (classify_app->parsed()) return Invocation{classify, threads};
    if (info_app->parsed()) return Invocation{info, threads};
    if (devices_app->parsed()) return Invocation{devices, threads};
    if (phantom_app->parsed()) return Invocation{phantom, threads};
    throw CLI::RequiredError("a command");
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw Error(
        Fault::usage, "", error.what(),
        fmt::format("See 'voxseg {}--help'", chosen.empty() ? "" : chosen[0]->get_name() + " "));
  }
}

}  // namespace voxseg::app
