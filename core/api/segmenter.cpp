#include <future>

#include "core/api/arrays.hpp"
#include "core/api/given.hpp"
#include "core/base/digest.hpp"
#include "core/run/outputs.hpp"
#include "core/run/segment.hpp"
#include "core/view/palette.hpp"

namespace voxseg {
namespace {

/// The volumes that the request wants kept, which the run has left in its result.
std::map<std::string, Array> kept_volumes(const run::SegmentRequest& request, const Image& image,
                                          Segmentation& found) {
  std::map<std::string, Array> volumes;
  for (const auto& [output, path] : request.outputs) {
    if (!request.kept.contains(path)) continue;
    const run::OutputSpec& spec = run::spec_of(output);
    const auto take = [&](auto& voxels) { return api::array_of(std::move(voxels), image.grid); };
    volumes[std::string(spec.option)] =
        spec.is_map() ? take(found.maps.at(output))
                      : std::visit(take, found.label_volumes.at(output).voxels);
  }
  return volumes;
}

/// Whatever it throws becomes an Error, but for `Stopped`.
void run_guarded(int threads, const std::function<bool()>& should_stop,
                 const std::function<void()>& work) {
  try {
    Stop stop;
    if (!should_stop) return with_threads(threads, work);
    std::future<void> done =
        std::async(std::launch::async, [&] { with_threads(threads, work, &stop); });
    while (done.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (!should_stop()) continue;
      stop.request();
      done.wait();
      throw Stopped();
    }
    done.get();
  } catch (const Stopped&) {
    throw;
  } catch (...) {
    throw caught_error();
  }
}

}  // namespace

struct Result::Origin {
  io::Geometry geometry;
  std::vector<ClassSummary> classes;
  std::vector<io::Path> files;
  std::string labels_digest;
};

struct Segmenter::Ready {
  run::WarmDevices devices;
  SharedAtlas atlas;
};

Segmenter::Segmenter() : ready_(std::make_shared<Ready>()) {}

Result Segmenter::segment(const Request& request) const {
  const api::Job given = api::job_for(request);
  Result result;
  run_guarded(given.threads.value_or(available_threads()), request.should_stop, [&] {
    spdlog::logger silent("");
    silent.set_level(spdlog::level::off);
    io::PendingOutputs outputs;
    run::Context context{silent, outputs};
    // Whoever keeps a Segmenter has more to come, which repays starting a GPU sooner.
    constexpr std::size_t kExpectedJobs = 50;
    run::DevicePool devices(given.request.device, kExpectedJobs, silent, &ready_->devices);
    SharedAtlas own_atlas(given.request.atlas_file);
    run::SegmentJob job(given.request, devices,
                        given.request.atlas_file ? own_atlas : ready_->atlas, context);
    run::Json more = run::Json::object();
    Segmentation found = job.run(more);
    throw_if_stopped();
    run::Labelling& labelling = job.labelling();
    result.report = labelling.commit(found, more);
    result.warnings = context.warnings;
    result.origin_ = std::make_shared<Result::Origin>(
        Result::Origin{labelling.subject().geometry(), found.classes, labelling.subject().files(),
                       found.labels_digest});
    Image& image = labelling.image();
    result.volumes = kept_volumes(given.request, image, found);
    result.labels = found.wide_labels.size() > 0
                        ? api::array_of(std::move(found.wide_labels), image.grid)
                        : api::array_of(std::move(image.labels), image.grid);
  });
  return result;
}

std::string Result::save(const std::string& path, bool overwrite) const {
  if (!origin_)
    throw Error(Fault::usage, path, "there are no labels to save", "Segment a volume first");
  std::string loss;
  run_guarded(available_threads(), {}, [&] {
    const auto type = static_cast<io::VoxelType>(labels.element);
    const std::string_view bytes(static_cast<const char*>(labels.data),
                                 origin_->geometry.grid.extent.voxels() * size_of(type));
    // Labels that the caller has changed are its work, which no later run may replace.
    const bool is_edited = Digest().add(bytes).text() != origin_->labels_digest;
    loss = io::check_fits_format(path, origin_->geometry, type);
    io::check_outputs({path});
    io::check_not_inputs({path}, origin_->files);
    spdlog::logger silent("");
    io::PendingOutputs outputs;
    run::Context context{silent, outputs};
    run::check_replaceable({{{path, run::Role::volume}}}, overwrite, context);
    io::write_volume(outputs, path, origin_->geometry,
                     {type, std::as_bytes(std::span(bytes)), true, 1,
                      is_edited ? io::Content::edited : io::Content::result,
                      view::segment_fields(origin_->classes, origin_->geometry.grid.extent, path)});
    outputs.commit();
  });
  return loss;
}

std::string version() {
  return VOXSEG_VERSION;
}

}  // namespace voxseg
