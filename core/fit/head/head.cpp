#include "core/fit/head/head.hpp"

#include "core/fit/head/checks.hpp"
#include "core/fit/head/head_samples.hpp"
#include "core/fit/head/search.hpp"
#include "core/ops/mask/mask.hpp"

namespace voxseg {
namespace {

constexpr double kMarginMm = 12;

/// A registration that has its affine map, in the steps that follow.
class HeadFit {
 public:
  HeadFit(const Scan& scan, const AtlasLevels& atlas, const HeldLevels& held,
          const HeadOptions& options, const Bounds& seen, const Affine& affine)
      : scan_(scan),
        atlas_(atlas),
        held_(held),
        options_(options),
        seen_(seen),
        affine_(affine),
        bounds_(atlas.cranium_bounds.grown_by(kMarginMm)),
        deformation_(*scan.queue, bounds_, HeadSamples::bin_count(scan.channels())) {}

  /// On samples 4 mm apart, with the field. Returns false if there is no brain to fit one to.
  bool fit_coarsely() {
    sample(4);
    weigh(1, 2);
    // Blanks stand where a stripped scan had its scalp. Elsewhere they are a face cut away.
    const Histograms& found = deformation_.histograms();
    is_stripped_ = 2 * found.count(found.bins() - 1, Look::soft) > found.count(Look::soft);
    field_samples_ = samples_->with_look(looks(1), is_in_brain);
    if (field_samples_.size() < kLeastBrainSamples) return false;
    field_.emplace(scan_, samples_->voxels_at(field_samples_));
    for (const int degree : {1, 2, 2}) refine_field(1, degree);
    deformation_.deform(held_[2], kFullKinship, kStiffness, 8);
    refine_field(1, 3);
    deformation_.refine(12);
    for (int round = 0; round < 4; ++round) {
      deformation_.deform(held_[1], kFullKinship, kStiffness, 4);
      refine_field(1, kBiasDegree);
    }
    return true;
  }

  /// On samples 2 mm apart.
  void fit_finely() {
    sample(2);
    deformation_.refine(6);
    deformation_.deform(held_[1], kFullKinship, kStiffness, 6);
    deformation_.deform(held_[0], kKinship, kStiffness, 8);
  }

  [[nodiscard]] FitMeasures measure(std::size_t level) const {
    return measure_fit(atlas_, affine_, deformation_.shifts(), deformation_.by_priors(held_[level]),
                       scan_.grid, seen_);
  }

  Head apply() {
    weigh(0, 1, kKinship);
    TypicalVoxels typical = samples_->typical_voxels(looks(0));
    // The samples have moved the atlas already, so here they count for less.
    constexpr float kTempering = 0.3F;
    std::vector<float> likelihoods =
        deformation_.histograms().sharpened(atlas_.levels[0], kKinship);
    for (float& ratio : likelihoods) ratio = portable_power(ratio, kTempering);
    WeighedParts weighed = weigh_parts(
        scan_,
        {held_[0], is_stripped_ ? nullptr : &held_[2], affine_, deformation_.displacement(),
         field_->polynomials(), binning_->splits(), likelihoods, typical.is_white_between},
        options_.mask, options_.ignored, options_.has_structures);
    return {options_.mask.count() > 0
                ? masked(scan_, options_.mask)
                : with_labels(scan_, find_brain(scan_, weighed.inside,
                                                !is_stripped_ && options_.lacks_only_zeros)),
            {affine_},
            weighed.priors,
            weighed.parts,
            std::move(*field_),
            std::move(typical.voxels),
            typical.is_white_between,
            is_stripped_};
  }

 private:
  static constexpr std::size_t kLeastBrainSamples = 200;
  /// See `follow_pulls`, and `Histograms::likelihoods`.
  static constexpr double kStiffness = 2;
  static constexpr double kKinship = 100;

  void sample(double spacing) {
    samples_.emplace(
        scan_, options_.ignored,
        sample_lattice(lattice_over(bounds_, spacing), scan_.grid, affine_, seen_,
                       [&](const Vector3& place) { return atlas_.is_near_cranium(place); }));
    if (field_) samples_->correct(field_->polynomials());
    deformation_.take_points(samples_->points());
    bin();
  }

  void bin() {
    binning_ = samples_->binning();
    deformation_.take_bins(samples_->bins(*binning_, is_stripped_));
  }

  void weigh(std::size_t level, int times, double own_kinship = kFullKinship) {
    for (int i = 0; i < times; ++i) deformation_.weigh(held_[level], own_kinship);
  }

  /// Of the last E-step, which must have been at this level.
  [[nodiscard]] std::vector<Look> looks(std::size_t level) const {
    const std::vector<std::uint8_t> kinds = deformation_.best_kinds();
    return map_items(kinds.size(), [&](std::size_t i) {
      return kinds[i] == kNoBin ? Look::unseen : atlas_.levels[level].look_of(kinds[i]);
    });
  }

  void refine_field(std::size_t level, int degree) {
    weigh(level, 1);
    samples_->refine(*field_, field_samples_, looks(level), degree);
    bin();
    weigh(level, 1);
  }

  const Scan& scan_;
  const AtlasLevels& atlas_;
  const HeldLevels& held_;
  const HeadOptions& options_;
  Bounds seen_;
  Affine affine_;
  Bounds bounds_;
  Deformation deformation_;
  std::optional<HeadSamples> samples_;
  std::optional<Binning> binning_;
  bool is_stripped_ = true;
  /// Which of the coarse samples the field is fitted to.
  std::vector<std::uint32_t> field_samples_;
  std::optional<BiasField> field_;
};

/// About its own centre, and with rounded steps. Headers round a grid differently for each order
/// of its axes, and the fit would follow their last bits.
Scan centred(Scan scan) {
  Grid& grid = scan.grid;
  grid.origin = {};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    for (double& part : grid.steps[axis]) part = std::rint(part * 0x1p12) * 0x1p-12 + 0.0;
    grid.origin =
        grid.origin - static_cast<double>(grid.extent.axes()[axis] - 1) / 2 * grid.steps[axis];
  }
  return scan;
}

}  // namespace

std::variant<Head, NoHead> find_head(const Scan& given, const AtlasLevels& atlas,
                                     const HeadOptions& options, Stages& stages) {
  if (auto reason = why_no_room(given.grid)) return NoHead{*reason};
  const Scan scan = centred(given);
  const Overview overview = look_over(scan, options.ignored);
  if (auto reason = why_no_head(overview)) return NoHead{*reason};
  const HeldLevels held = hold_levels(*scan.queue, atlas);
  const auto [affine, is_clear] = search_pose(*scan.queue, atlas, held, overview);
  stages.end("affine");

  HeadFit fit(scan, atlas, held, options, overview.seen, affine);
  std::optional<std::string> fault =
      fit.fit_coarsely() ? fault_of(fit.measure(1), is_clear, overview.is_featureless)
                         : "it finds no brain";
  stages.end("deformation");
  if (fault && overview.is_featureless)
    return NoHead{"it is made of even regions, as a phantom is, and the atlas does not fit it"};
  constexpr double kNewbornBrainMl = 300;
  if (fault && !overview.is_cut && overview.solid_ml < kNewbornBrainMl)
    return NoHead{"it is smaller than a newborn's brain, and the atlas does not fit it"};
  if (auto reason = why_no_room(given.grid, kNarrowestHeadMm); fault && reason)
    return NoHead{*reason + ", and the atlas does not fit it"};
  if (fault) return NoHead{*fault, true};
  fit.fit_finely();
  const FitMeasures measures = fit.measure(0);
  stages.end("deformation");

  Head head = fit.apply();
  // The atlas is stiff, and a mask of our own may reach a little beyond its cranium.
  const std::size_t found = options.mask.count() > 0 ? 0 : head.scan.domain->inside_voxels();
  const double found_ml = static_cast<double>(found) * given.grid.voxel_volume_mm3() / 1000;
  head.place = {affine, agrees_with_axes(affine), std::max(measures.intracranial_ml, found_ml),
                measures.seen};
  head.place.affine.shift = affine(scan.grid.origin - given.grid.origin);
  head.scan.grid = given.grid;
  stages.end("atlas");
  return head;
}

}  // namespace voxseg
