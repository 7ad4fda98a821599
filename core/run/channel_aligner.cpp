#include "core/run/channel_aligner.hpp"

#include "core/base/error.hpp"
#include "core/io/claims.hpp"
#include "core/io/standard_order.hpp"
#include "core/registration/resampling.hpp"

namespace voxseg::run {
namespace {

/// The measures are a `RigidFit`'s. docs/channels.md has those of sound and of failed fits.
struct AlignmentLimits {
  double least_overlap = 0.25;
  /// In bits. With less, the fit is no better than the places around it.
  double least_far_loss = 0.03;
  /// The near loss over the far one. Two subjects agree only in outline, which makes a broad peak.
  double least_sharpness = 0.2;
  /// Below this, coarse scans of one subject and scans of two alike cannot be told apart.
  double doubtful_sharpness = 0.23;
  /// In bits. No two subjects have so high a peak, so a broad one is that of blurred scans.
  double conclusive_far_loss = 0.45;
  /// In millimetres. Rough fits of channels that were registered elsewhere reach about half of it.
  double most_unaligned_mm = 2;
};
constexpr AlignmentLimits kAlignment;

/// One CPU thread's seconds for a registration, and for resampling a voxel: round figures from the
/// heads of docs/channels.md.
constexpr double kRegistrationSeconds = 0.2;
constexpr double kVoxelSeconds = 1e-8;

bool has_peak(const RigidFit& fit) {
  return fit.far_loss >= kAlignment.least_far_loss;
}

bool is_broad(const RigidFit& fit, double sharpness) {
  return fit.near_loss < sharpness * fit.far_loss && fit.far_loss < kAlignment.conclusive_far_loss;
}

/// Nothing for a sound fit.
std::optional<std::string> why_failed(const RigidFit& fit) {
  if (!has_peak(fit)) return "the two show nothing in common";
  if (fit.overlap < kAlignment.least_overlap)
    return fmt::format("they overlap by only {:.0f} %", 100 * fit.overlap);
  if (is_broad(fit, kAlignment.least_sharpness))
    return "their details do not match, as with another person or a mirrored header";
  return std::nullopt;
}

/// A symmetric object may be turned far at no cost, so the distance alone is not enough.
bool has_moved(const RigidFit& fit) {
  return has_peak(fit) && fit.displacement > kAlignment.most_unaligned_mm &&
         fit.header_loss > fit.near_loss / 2;
}

}  // namespace

double ChannelAligner::cpu_seconds(std::size_t voxels) {
  return kRegistrationSeconds + kVoxelSeconds * static_cast<double>(voxels);
}

void ChannelAligner::run(const char* stage, const Demand& demand,
                         const std::function<void(Queue&)>& job) {
  const auto on_device = [&](Queue& queue) {
    if (queue.is_on_gpu()) stages_.end("start");
    job(queue);
    queue.wait();
    usage_ += queue.usage();
  };
  stages_.end(stage);
  devices_.run(demand, on_device, context_);
  stages_.end(stage);
}

void ChannelAligner::set_first(const io::Channel& channel, const io::Geometry& geometry) {
  stages_.end("read");
  first_.emplace(io::in_standard_order(channel, geometry, io::Zeros::keep), 0);
  stages_.end("align");
}

ChannelAligner::Aligned ChannelAligner::align(const io::StoredVoxels& stored,
                                              const io::Geometry& geometry, const Grid& onto,
                                              io::Zeros zeros, const std::string& role) {
  stages_.end("read");
  io::require_memory(onto.extent, 0, stored.channels.size() * sizeof(float));
  std::vector<Image> images;
  images.reserve(stored.channels.size());
  for (const io::Channel& channel : stored.channels)
    images.push_back(io::in_standard_order(channel, geometry, zeros));
  const ImagePyramid moving(images.front(), 0);
  constexpr std::size_t kVoxelBytes = sizeof(float) + sizeof(Label);
  const Demand demand{.extent = onto.extent,
                      .voxel_bytes = kVoxelBytes,
                      .table_bytes = std::max(table_bytes_to_register_images(),
                                              geometry.grid.extent.voxels() * kVoxelBytes)};
  RigidFit fit;
  io::StoredVoxels voxels;
  run("align", demand, [&](Queue& queue) {
    fit = register_images(queue, first_.value(), moving, Precision::full);
    voxels = {};
    if (why_failed(fit)) return;
    for (const Image& image : images) {
      voxels.add(queue.take_bytes(resample_channel(queue, image, 0, onto, fit.map)),
                 image.calibrations.front());
    }
  });
  context_.log.debug(
      "{}: overlap {:.2f}, mutual information {:.3f}, near loss {:.3f}, far loss {:.3f}", role,
      fit.overlap, fit.bits, fit.near_loss, fit.far_loss);
  if (const auto why = why_failed(fit)) {
    throw input_error("it cannot be aligned to the first input, as " + *why,
                      "Check that both are scans of one subject, and that their headers are about "
                      "right; or register it elsewhere, and give --no-align --resample");
  }
  if (is_broad(fit, kAlignment.doubtful_sharpness)) {
    context_.warn("{} matches the first in little detail; check that both are scans of one subject",
                  role);
  }
  context_.log.info("{} is aligned, and had moved by {:.2f} mm", role, fit.displacement);
  return {std::move(voxels), fit.map};
}

bool ChannelAligner::finds_motion(const Image& image, std::size_t channel,
                                  const std::string& role) {
  if (!ImagePyramid::is_volume(image.grid.extent)) return false;
  stages_.end("read");
  if (!first_) first_.emplace(image, 0);
  const ImagePyramid moving(image, channel);
  RigidFit fit;
  run("motion", {.extent = {}, .table_bytes = table_bytes_to_register_images()},
      [&](Queue& queue) { fit = register_images(queue, *first_, moving, Precision::rough); });
  if (!has_moved(fit)) return false;
  context_.warn(
      "{} lay {:.1f} mm off the first, as when a patient moves between scans, so it is registered "
      "as with --align; --no-align takes it as it is",
      role, fit.displacement);
  return true;
}

}  // namespace voxseg::run
