#include "app/cli/groups.hpp"

#include "app/presets.hpp"

namespace voxseg::app {
namespace {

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

void add_model(CLI::App& app, SegmentCommand& command) {
  SegmentOptions& options = command.options;
  app.option_defaults()->group("Classes");
  add_classes(app, command.classes);
  add_choice(app, "--stop-after", options.stop_after, kStages, "The last stage");
  add_choice(app, "--covariance", options.covariance, kCovariances,
             "The classes' shape; by default full, or the model's");
  add_path(app, "--init", command.subject.init, "Start from these labels");
  add_path(app, "--model", command.model, "Start from this model")->excludes("--init");
  app.add_flag("--keep-model", options.keep_model, "Use the model as it is, and fit nothing")
      ->needs("--model")
      ->excludes("--covariance");
  add_paths(app, "--priors", command.subject.priors,
            "A probability map for each class, one 4-D file, or a pattern such as p%02d.nii.gz");
  app.add_option("--prior-weight", options.prior_weight,
                 "From 0, only to start from, to 1, the priors alone")
      ->check(real_within(0, 1))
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

void add_further_outputs(CLI::App& app, SegmentCommand& command, bool is_batch) {
  app.option_defaults()->group("Further outputs");
  const auto add = [&](const std::string& name, const std::string& ending, const std::string& help,
                       const std::function<void(const std::string&)>& take) {
    if (is_batch) {
      app.add_flag_callback(
          name, [=] { take(ending); }, help + "; as NAME" + ending);
    } else {
      app.add_option_function<std::string>(name, take, help)->check(check_name)->type_name("FILE");
    }
  };
  const auto keep = [&](Map map) {
    return [&app, &command, map](const std::string& text) {
      command.further.maps[map] = text;
      command.options.maps.insert(map);
      if (map != Map::bias && map != Map::corrected) return;
      if (app.count("--bias") > 0 && !command.options.bias)
        throw CLI::ExcludesError("--no-bias", "--bias-out and --corrected");
      command.options.bias = true;
    };
  };
  add("--save-model", "_model.json", "The fitted model",
      [&command](const std::string& text) { command.further.model = text; });
  add("--posteriors", "_probseg.nii.gz", "Each class's probability, in 4-D", keep(Map::posteriors));
  add("--fractions", "_fractions.nii.gz", "The part of each voxel that each class fills, in 4-D",
      keep(Map::fractions));
  add("--uncertainty", "_uncertainty.nii.gz", "The posteriors' entropy, from 0 to 1",
      keep(Map::uncertainty));
  add("--bias-out", "_bias.nii.gz", "The bias field, which implies --bias", keep(Map::bias));
  add("--corrected", "_corrected.nii.gz", "The input without that field, which does too",
      keep(Map::corrected));
}

}  // namespace

void add_seed(CLI::App& app, std::uint64_t& seed) {
  app.add_option("--seed", seed, "The seed of the random numbers")
      ->transform(whole_within(0, UINT64_MAX))
      ->type_name("S");
}

void add_subject(CLI::App& app, SubjectRequest& subject) {
  add_selection(app, subject.series, subject.selection);
  app.add_flag("--channels", subject.selection.all_volumes,
               "Take all volumes of a 4-D file or series, as channels")
      ->excludes("--volume");
  add_path(app, "--mask", subject.mask, "Label only where the mask, or the input itself, is not 0")
      ->type_name("FILE|nonzero|none");
}

void add_device(CLI::App& app, DeviceRequest& request, bool is_batch) {
  app.option_defaults()->group("Device");
  const auto choose = [&request, is_batch](const std::string& text) {
    const std::string more = is_batch ? "(,(cuda:)?[0-9]{1,6})*" : "";
    if (text.size() > 999 ||
        !std::regex_match(text, std::regex("auto|cpu|cuda(:[0-9]{1,6}" + more + ")?"))) {
      throw CLI::ValidationError("--device", "'" + text + "' is not auto, cpu, cuda or cuda:N" +
                                                 (is_batch ? ",N..." : ""));
    }
    if (text != "auto") request.kind = text == "cpu" ? DeviceKind::cpu : DeviceKind::cuda;
    const std::regex number("[0-9]+");
    for (std::sregex_iterator found(text.begin(), text.end(), number), end; found != end; ++found)
      request.indices.push_back(std::stoi(found->str()));
  };
  app.add_option_function<std::string>("--device", choose,
                                       "Where to compute; the labels are the same")
      ->type_name(is_batch ? "auto|cpu|cuda|cuda:N,N" : "auto|cpu|cuda|cuda:N")
      ->default_str("auto");
  app.add_option("--max-launch-ms", request.gpu.max_launch_ms, "The budget for GPU work in flight")
      ->check(real_within(1e-3, 1e6))
      ->type_name("MS");
  add_size(app, "--max-device-memory", request.gpu.max_memory_bytes,
           "GPU memory for the data, such as 64M; what is larger streams through");
  // For tests, so it is in no group and not in the help.
  app.add_option_function<std::string>(
         "--inject-gpu-fault",
         [&request](const std::string& text) { request.gpu.fault = fault_of(text); })
      ->group("");
}

void add_segment_options(CLI::App& app, SegmentCommand& command, bool is_batch) {
  add_preset(app, command);
  add_subject(app, command.subject);
  add_model(app, command);
  add_corrections(app, command.options);
  add_further_outputs(app, command, is_batch);
  add_field(app, command.options.mrf);
  add_device(app, command.device, is_batch);
}

}  // namespace voxseg::app
