#include "core/model/partial_volume.hpp"

#include "core/model/labelling.hpp"
#include "core/model/pure_voxels.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/rims/rims.hpp"

namespace voxseg {
namespace {

Model pure_model_of(const FitState& state) {
  const Model& model = state.model;
  Model pure = state.small_classes > 0 && !state.corrects_bias
                   ? pooled(model)
                   : pure_classes_of(state.fitted(), state.statistics, model);
  for (std::size_t k = pure.classes.size() - state.small_classes; k < pure.classes.size(); ++k)
    pure.classes[k].mean = model.classes[k].mean;
  return pure;
}

void remove_rims(FitState& state) {
  state.rim_model = pure_model_of(state);
  Scan& scan = state.scan;
  const int thickest = state.rims.thickness.value_or(1);
  // A rim is as wide in millimetres along each axis, but at least a voxel.
  const NeighbourWeights weights = neighbour_weights(scan.grid, 6);
  const auto along = [&](int weight) {
    return std::max((thickest * weight + kFullWeight / 2) / kFullWeight, 1);
  };
  const ClassTerms terms(*state.rim_model, scan.calibrations, Weights::left_out);
  // A wide rim can have a layer of each class that lies between, and a round dissolves one.
  for (int round = 0; round < std::min(thickest, 2); ++round) {
    scan.labels =
        dissolve_layers(scan, find_layers(scan, state.statistics.windows(), terms,
                                          {along(weights.x), along(weights.y), along(weights.z)},
                                          static_cast<Label>(state.rims.last_class)));
  }
}

FitState relabelled_with_pure_classes(FitState state, FitOptions options) {
  options.partial_volume = true;
  options.stop_after = Stage::mrf;
  options.mrf.beta = state.beta;
  state.scan = with_own_labels(state.has_own_floats ? state.scan : in_floats(state.scan));
  state.covariance = Covariance::tied;
  state.start = Start::given;
  state.corrects_bias = false;
  state.bias.reset();
  state.rim_model.reset();
  StageLog unreported;
  fit_and_label(state, options, unreported);
  label_outliers(state);
  return state;
}

}  // namespace

void dissolve_rims(FitState& state, const FitOptions& options, StageLog& stages) {
  if (state.rims.thickness.value_or(options.label_rims()) == 0) return;
  remove_rims(state);
  stages.end("rims");
}

MemoryNeed memory_for_rims() {
  // Each round makes the layers, and new labels beside the last round's.
  return {.passing = 2, .occasional = 1};
}

FractionMap::FractionMap(const FitState& state, bool follows_values)
    : scan_(state.scan),
      mixes_(find_mixes(scan_, state.statistics.windows(),
                        ClassTerms(state.rim_model.value(), scan_.calibrations, Weights::left_out),
                        neighbour_weights(scan_.grid, 26), follows_values)) {}

FractionMap FractionMap::by_values(const FitState& state, const FitOptions& options) {
  FitState pure = state.has_pure_classes ? state : relabelled_with_pure_classes(state, options);
  if (!pure.rim_model) remove_rims(pure);
  return {pure, true};
}

FractionMap FractionMap::by_labels(const FitState& state) {
  FitState pure = state;
  // The rules have moved voxels between the classes since the rims were dissolved.
  if (pure.rim_model) pure.rim_model = pure_classes_of(pure.fitted(), pure.statistics, pure.model);
  if (!pure.rim_model) remove_rims(pure);
  return {pure, false};
}

Buffer<float> FractionMap::volumes(const VolumeIndices& indices) const {
  Buffer<float> fractions = scan_.queue->take(fractions_of(scan_, mixes_, indices));
  if (!pure_region_) return fractions;
  Volume<Label> own = with_own_labels(scan_).labels;
  paint(~*pure_region_, kOutside, own);
  const Buffer<Label> labels = scan_.queue->take(std::move(own));
  for_pieces(labels.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      for (std::size_t k = 0; labels[i] != kOutside && k < indices.size(); ++k) {
        if (indices[k] != kNoPlace)
          fractions[indices[k] * labels.size() + i] = labels[i] == k + 1 ? 1 : 0;
      }
    }
  });
  return fractions;
}

MemoryNeed FractionMap::memory(const JobShape& shape, const FitOptions& options) {
  // Each voxel's mix takes a float and two labels, beside two copies of the labels. A second
  // labelling may need floats of its own.
  const bool has_floats = options.partial_volume || options.bias || options.denoise;
  return {.passing = sizeof(float) + 4 + (has_floats ? 0 : shape.float_bytes())};
}

}  // namespace voxseg
