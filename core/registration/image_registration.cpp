#include "core/registration/image_registration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/registration/affine_registration.hpp"
#include "core/registration/best_maps.hpp"
#include "core/registration/mutual_information.hpp"

namespace voxseg {
namespace {

struct RigidRound {
  /// Of the pyramids' levels. No step is longer.
  double spacing;
  std::size_t bins;
  /// An outline draws a map from afar, but a mask's is not exact enough to end with.
  Background background;
  std::size_t samples;
  /// See `RigidSteps`.
  int most_steps;
  double most_relaxation;
  /// So many of the best maps go on.
  std::size_t kept;
};

/// Lengths are in 64ths of the radius of gyration. Chosen on the heads of docs/channels.md.
struct RigidParameters {
  std::array<RigidRound, 3> rounds{{{6, 16, Background::darkest, 2048, 28, 32, 4},
                                    {4, 24, Background::no_data, 8192, 20, 16, 1},
                                    {1.5, 32, Background::no_data, 65536, 40, 8, 1}}};
  /// The starts lie so far apart.
  double start_distance = 16;
  /// The losses of a `RigidFit` are measured so far from it, on so many samples.
  double near_distance = 2;
  double far_distance = 8;
  std::size_t probe_samples = 16384;
  /// A level with fewer samples than this says nothing.
  std::size_t least_samples = 64;
};
constexpr RigidParameters kRigid;

/// Adds the map, translated both ways along each axis.
void add_neighbours(const Affine& map, double distance, std::vector<Affine>& maps) {
  for (const Vector3& axis : Affine{}.rows) {
    for (const double step : {-distance, distance})
      maps.push_back(translated_by(step * axis) * map);
  }
}

/// The root mean square of the distances between where two maps take the samples.
double distance_between(const Affine& a, const Affine& b, std::span<const Float3> samples) {
  double squares = 0;
  for (const Float3 sample : samples) {
    const Vector3 apart = a(sample.as<Vector3>()) - b(sample.as<Vector3>());
    squares += dot(apart, apart);
  }
  return std::sqrt(squares / static_cast<double>(samples.size()));
}

/// Of maps that are less than the round's spacing apart, only the best goes on.
std::vector<Affine> best_of(const std::vector<Affine>& maps, const std::vector<double>& scores,
                            const RigidRound& round, std::span<const Float3> samples) {
  const auto are_same = [&](const Affine& a, const Affine& b) {
    return distance_between(a, b, samples) < round.spacing;
  };
  std::vector<std::uint32_t> kept;
  keep_best_maps(
      maps, scores, round.kept, [](const Affine& /*map*/) { return true; }, are_same, kept);
  return items_at(maps, kept);
}

/// Takes samples of one image into the other. Each has coordinates about its own centre.
class ImageRegistration {
 public:
  ImageRegistration(Queue& queue, const ImagePyramid& sampled, const ImagePyramid& other)
      : queue_(queue),
        sampled_(sampled),
        other_(other),
        unit_(sampled.radius() / kCoordinateUnit),
        sampled_to_world_(translated_by(sampled.centre()) * scaled_by(unit_)),
        other_to_world_(translated_by(other.centre()) * scaled_by(unit_)) {}

  RigidFit run(std::span<const RigidRound> rounds) {
    const Affine by_centres;
    std::vector<Affine> maps{by_headers(), by_centres};
    add_neighbours(by_headers(), kRigid.start_distance, maps);
    add_neighbours(by_centres, kRigid.start_distance, maps);
    for (const RigidRound& round : rounds) {
      const auto level_of = [&](const ImagePyramid& image) {
        return image.level(round.spacing * unit_, round.bins, round.background);
      };
      samples_ = level_of(sampled_).samples(round.samples, sampled_to_world_);
      if (samples_.bins.size() < kRigid.least_samples) continue;
      level_ = level_of(other_);
      MutualInformation metric(queue_, samples_, level_, other_to_world_, maps.size());
      const std::vector<double> scores =
          register_rigidly(metric, maps, {round.spacing, round.most_steps, round.most_relaxation});
      maps = best_of(maps, scores, round, samples_.positions);
    }
    return samples_.bins.size() < kRigid.least_samples ? RigidFit{} : measured(maps.front());
  }

 private:
  [[nodiscard]] Affine by_headers() const { return other_to_world_.inverse() * sampled_to_world_; }

  RigidFit measured(const Affine& map) {
    std::vector<Affine> probes{map, by_headers()};
    const std::size_t near = probes.size();
    add_neighbours(map, kRigid.near_distance, probes);
    const std::size_t far = probes.size();
    add_neighbours(map, kRigid.far_distance, probes);
    const ScatteredSamples some = samples_.thinned(kRigid.probe_samples);
    MutualInformation metric(queue_, some, level_, other_to_world_, probes.size());
    std::vector<double> bits(probes.size());
    // The first evaluation only gathers the histograms.
    for (int evaluation = 0; evaluation < 2; ++evaluation) {
      metric.evaluate(probes, [&](std::size_t i, const AffineDerivatives& found) {
        bits[i] = metric.overlap(i) > 0 ? found.mean_bits / metric.overlap(i) : 0;
      });
    }
    const auto mean_loss = [&](std::size_t begin, std::size_t end) {
      return bits[0] - std::accumulate(bits.data() + begin, bits.data() + end, 0.0) /
                           static_cast<double>(end - begin);
    };
    return {.map = other_to_world_ * map * sampled_to_world_.inverse(),
            .displacement = unit_ * distance_between(map, by_headers(), some.positions),
            .overlap = metric.overlap(0),
            .bits = bits[0],
            .near_loss = mean_loss(near, far),
            .far_loss = mean_loss(far, probes.size()),
            .header_loss = bits[0] - bits[1]};
  }

  Queue& queue_;
  const ImagePyramid& sampled_;
  const ImagePyramid& other_;
  /// In millimetres.
  double unit_;
  Affine sampled_to_world_;
  Affine other_to_world_;
  /// Of the present round.
  ScatteredSamples samples_;
  PyramidLevel level_;
};

}  // namespace

RigidFit register_images(Queue& queue, const ImagePyramid& fixed, const ImagePyramid& moving,
                         Precision precision) {
  if (!fixed.has_contrast() || !moving.has_contrast()) return {};
  const std::span rounds(kRigid.rounds.data(),
                         kRigid.rounds.size() - (precision == Precision::rough ? 1 : 0));
  // The smaller image is sampled, so that few samples are wasted and the overlap hardly changes.
  if (fixed.volume() <= moving.volume()) return ImageRegistration(queue, fixed, moving).run(rounds);
  RigidFit fit = ImageRegistration(queue, moving, fixed).run(rounds);
  fit.map = fit.map.inverse();
  return fit;
}

std::size_t table_bytes_to_register_images() {
  // Samples are thinned at random, so there may be more than are wanted.
  return ImagePyramid::kMostVoxels * sizeof(float) +
         2 * kRigid.rounds.back().samples * (sizeof(Float3) + 1);
}

}  // namespace voxseg
