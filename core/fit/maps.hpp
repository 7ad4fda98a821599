// What is worked out from finished labels, in which label k + 1 is class k. In a map of the
// classes, class k has the volume `places[k]`.
#pragma once

#include "core/fit/labelling.hpp"
#include "core/ops/fractions/fractions.hpp"
#include "core/ops/posteriors/posteriors.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {

using Places = std::vector<std::uint8_t>;

/// Counts the outliers, and with one channel gives them the darkest or the brightest class.
std::uint64_t settle_outliers(const Task& task, const Model& model);

/// The scan's labels, with the voxels of false rims given to the tissues on either side. `pure` are
/// the classes of `pure_classes_of`.
Volume<Label> without_rims(const Task& task, const Model& pure);

/// The scan must be without rims. Where its labels follow anatomy, values only place their borders:
/// dark lung is no air, and marrow no fat.
Mixes mixes_of(const Scan& scan, const Survey& survey, const Model& pure, bool has_anatomy);

/// Those of the last stage, under the labels that it `chose`.
PosteriorVolumes posteriors_of(const Task& task, const Labelled& labelled, const Scan& chose,
                               const Volume<Label>& final_labels, const Places& places);

/// In the region, each voxel becomes all of its label's class.
void make_whole(std::span<float> fractions, const Scan& scan, const Region& region,
                const Places& places);

}  // namespace voxseg
