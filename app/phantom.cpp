#include "app/commands.hpp"
#include "core/math/channels.hpp"
#include "core/run/options/table.hpp"
#include "core/run/phantom_files.hpp"

namespace voxseg::app {
namespace {

constexpr auto kPhantomTypes = std::to_array<run::Named<io::VoxelType>>(
    {{"int16", io::VoxelType::int16}, {"float32", io::VoxelType::float32}});

run::Options phantom_options(run::PhantomRequest& request) {
  PhantomOptions& options = request.options;
  return {
      {"output",
       run::path_field(request.output),
       Effect::none,
       "The image: .nii.gz, .nii, .nrrd, .mha, .mgz or .tif",
       {.letter = "o", .is_required = true}},
      {"truth", run::path_field(request.truth), Effect::none, "Its true labels"},
      {"fractions", run::path_field(request.fractions), Effect::none,
       "Its true fractions, as a 4-D file"},
      {"bias-out", run::path_field(request.bias_output), Effect::none, "Its true bias field"},
      run::overwrite_option(request.overwrites),
      {"size",
       run::extent_field(options.extent),
       Effect::setting,
       "Voxels along each axis",
       {.note = "The shapes are scaled to fill the grid"}},
      {"classes",
       run::whole_field(options.classes, "N", 2, kMaxClasses),
       Effect::setting,
       "The number of classes, 2 to 255",
       {.letter = "k", .note = "Label *k* has the mean 100 *k*"}},
      {"spacing", run::spacing_field(options.spacing), Effect::setting,
       "A voxel's size in millimetres"},
      {"noise", run::real_field(options.noise, "SD", 0, 1000), Effect::setting,
       "The standard deviation of the Gaussian noise; class means are 100 apart"},
      {"bias", run::real_field(options.bias, "PERCENT", 0, 180), Effect::setting,
       "The strength of a smooth bias field; 40 gives factors from 0.8 to 1.2"},
      {"partial-volume", run::flag_field(options.partial_volume), Effect::setting,
       "Mix the classes on their boundaries"},
      {"contrasts",
       run::whole_field(options.contrasts, "N", 1, kMaxChannels),
       Effect::setting,
       "The number of contrasts; several make a 4-D file, for --channels",
       {.note = "With *K* classes, label *k* has the mean 100 *K* / *k* in the second. Each later "
                "contrast has the means of the first, shifted cyclically by one more class"}},
      {"type", run::choice_field(request.type, kPhantomTypes), Effect::setting, "The voxels' type"},
      run::seed_option(options.seed)};
}

}  // namespace

Command phantom_command() {
  const auto request = std::make_shared<run::PhantomRequest>();
  return {"phantom",
          "Make a noisy volume whose labels are known",
          {"-o phantom.nii.gz --truth truth.nii.gz --partial-volume --bias 20"},
          phantom_options(*request),
          [request](run::Context& context, Console&) {
            run::write_phantom(*request, context);
            return 0;
          }};
}

}  // namespace voxseg::app
