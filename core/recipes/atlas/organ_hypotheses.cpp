#include "core/recipes/atlas/organ_hypotheses.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/math/log2_of.hpp"

namespace voxseg {
namespace {

/// Chosen on made-up organs, and on real heads under an atlas of the brain alone.
struct HypothesisParameters {
  /// The smaller start is shorter by this factor, and so has little over half the volume.
  double smaller_start = 1.22;
  /// It has found nothing new unless it stays smaller by this ratio of volumes.
  double new_size = 1.1;
  /// Fits are of one size within this ratio of volumes.
  double same_size = 1.4;
  /// In bits. A smaller lead over another size gets a warning.
  double clear_lead = 0.2;
  /// The w of the spread. It outweighs the sampling error of a uniform class's covariance.
  double variance_weight = 0.1;
  /// A class with fewer pairs of neighbouring samples has no spread.
  double least_pairs = 10;
};
constexpr HypothesisParameters kHypotheses;

/// The table's, but the tissue around the organ shares the histogram of the outermost background.
std::vector<HistogramPrior> bare_priors(const LabelTable& table) {
  std::vector<HistogramPrior> priors = table.histogram_priors();
  for (std::size_t k = 0; k < priors.size(); ++k) {
    const Zone zone = table.intensity_classes[k].zone;
    if (zone == Zone::margin || zone == Zone::surroundings) priors[k].group = 0;
  }
  return priors;
}

/// Sums over pairs of a class's neighbouring samples.
struct PairSums {
  double count = 0;
  double values = 0;
  double squares = 0;
  double products = 0;

  void add(double one, double other) {
    ++count;
    values += (one + other) / 2;
    squares += (one * one + other * other) / 2;
    products += one * other;
  }

  [[nodiscard]] double spread_bits() const {
    // It keeps the logarithm finite for a constant class.
    constexpr double kLeastSquare = 1e-30;
    const double variance = (squares - values * values / count) / count;
    const double covariance = std::max((products - values * values / count) / count, 0.0);
    return log2_of(std::max(covariance + kHypotheses.variance_weight * variance, kLeastSquare)) / 2;
  }
};

/// The mean of log2 s over the organ's classes and the channels.
double spread_bits_of(const AtlasFit& fit, const LabelTable& table) {
  const std::vector<std::uint8_t> classes = fit.likeliest_classes();
  const LocalMeans local = fit.samples().read();
  const VoxelList voxels = fit.samples().read_voxels();
  // The samples come in the lattice's order. Two in the same voxel would share their noise.
  const auto pairs = items_where(local.size() - 1, [&](std::size_t i) {
    return classes[i] != kNoClass && classes[i] == classes[i + 1] && voxels[i] != voxels[i + 1] &&
           !local.is_blank(i) && !local.is_blank(i + 1);
  });
  double bits = 0;
  double terms = 0;
  for (std::size_t first = 0; first < local.means.size(); first += local.size()) {
    std::vector<PairSums> sums(table.intensity_classes.size());
    for (const std::uint32_t i : pairs)
      sums[classes[i]].add(local.means[first + i], local.means[first + i + 1]);
    for (std::size_t k = 0; k < sums.size(); ++k) {
      if (table.intensity_classes[k].zone != Zone::organ || sums[k].count < kHypotheses.least_pairs)
        continue;
      bits += sums[k].spread_bits();
      ++terms;
    }
  }
  return bits / std::max(terms, 1.0);
}

/// What fits are compared by.
struct Merit {
  /// It passes the atlas's checks.
  bool is_sound;
  double volume_ml;
  double contrast_bits;
  double spread_bits;

  [[nodiscard]] bool has_size_of(const Merit& other) const {
    return std::max(volume_ml, other.volume_ml) <=
           kHypotheses.same_size * std::min(volume_ml, other.volume_ml);
  }

  /// The log2 of the ratio by which it is better.
  [[nodiscard]] double lead_over(const Merit& other) const {
    if (is_sound != other.is_sound) return is_sound ? HUGE_VAL : -HUGE_VAL;
    const double lead = log2_of(contrast_bits / other.contrast_bits);
    return has_size_of(other) ? lead : lead - (spread_bits - other.spread_bits);
  }
};

/// Runs the coarse steps, and measures the fit. Returns nothing if the organ has too few samples.
std::optional<Merit> deform(OrganHypothesis& own, const AtlasDescription& description,
                            bool estimates_bias) {
  constexpr double kLeastBits = 1e-6;
  if (!own.fit->fit_coarsely(estimates_bias)) return std::nullopt;
  // The measures would replace the likeliest classes by those of the priors alone.
  const double spread_bits = spread_bits_of(*own.fit, description.table);
  own.measures = own.fit->measure(description.schedule.class_level);
  const std::vector<double>& contrasts = own.measures.contrast_bits;
  return Merit{!fault_of(own.measures, description.limits, own.pose.certainty),
               own.measures.volume_ml,
               std::accumulate(contrasts.begin(), contrasts.end(), kLeastBits), spread_bits};
}

std::optional<std::string> size_warning(const Merit& best, std::span<const Merit> all) {
  const auto rival = std::ranges::find_if(all, [&](const Merit& other) {
    return !best.has_size_of(other) && best.lead_over(other) < kHypotheses.clear_lead;
  });
  if (rival == all.end()) return std::nullopt;
  return fmt::format(
      "the atlas fits nearly as well at {:.3g} ml as at the {:.3g} ml that it is given, so a class "
      "may have taken the place of the next; look at the preview, and if it has, label the organ's "
      "surroundings in the maps",
      rival->volume_ml, best.volume_ml);
}

/// With their poses, but no fits yet.
std::vector<OrganHypothesis> posed_hypotheses(Queue& queue, const AtlasPyramid& atlas,
                                              std::span<const DeviceMap> levels,
                                              const OrganSearch& search) {
  const LabelTable& table = atlas.description().table;
  std::vector<OrganHypothesis> all;
  const auto add = [&](const ScatteredSamples& samples, std::vector<HistogramPrior> priors) {
    const OrganPose pose = choose_pose(
        search_poses(queue, atlas, levels, priors, samples, search.starts, search.rounds));
    all.push_back({std::move(priors), pose});
  };
  add(search.samples, table.histogram_priors());
  if (search.may_be_bare) add(search.samples, bare_priors(table));
  if (search.body) add(*search.body, table.histogram_priors());

  const OrganPose in_bed = all.front().pose;
  const Pose smaller = search_poses(queue, atlas, levels, all.front().priors, search.samples,
                                    {scaled_by(kHypotheses.smaller_start) * in_bed.affine},
                                    std::span(search.rounds).last(1))
                           .front();
  if (smaller.affine.determinant() > kHypotheses.new_size * in_bed.affine.determinant())
    all.push_back({table.histogram_priors(), {smaller, in_bed.certainty}});
  return all;
}

}  // namespace

OrganHypothesis best_hypothesis(Job& job, const Scan& scan, const AtlasPyramid& atlas,
                                std::span<const DeviceMap> levels, bool estimates_bias) {
  const std::optional<OrganSearch> search = plan_search(scan, job.ignored, atlas);
  if (!search) return {};
  std::vector<OrganHypothesis> all = posed_hypotheses(job.queue, atlas, levels, *search);
  job.stages.end("affine");

  OrganHypothesis best;
  // The best one's is the first.
  std::vector<Merit> merits;
  for (OrganHypothesis& posed : all) {
    OrganHypothesis own = std::move(posed);
    own.fit = std::make_unique<AtlasFit>(
        AtlasFitInputs{scan, job.ignored, Bounds::of(scan.grid.extent), atlas, levels, own.priors,
                       own.pose.affine, search->tolerances});
    const std::optional<Merit> merit = deform(own, atlas.description(), estimates_bias);
    if (!merit) continue;
    merits.push_back(*merit);
    if (best.fit != nullptr && merit->lead_over(merits.front()) <= 0) continue;
    best = std::move(own);
    std::swap(merits.front(), merits.back());
  }
  if (best.fit != nullptr) best.warning = size_warning(merits.front(), merits);
  return best;
}

}  // namespace voxseg
