// The lesion class of a brain's generative model: its intensities, and its prior.
//
// A lesion holds more water than white matter. In most contrasts it therefore lies between white
// matter and CSF, as grey matter does, and only its place gives it away. Where an inversion pulse
// has nulled CSF, as in a FLAIR, it is brighter than any healthy tissue.
//
// With a FLAIR, its prior in white matter is a + b L, where L is the proportion of lesions that the
// last E-step has found. So a patient with many lesions keeps the faint ones, and a healthy head
// gains none. Without one, the depth of a sulcus looks like a lesion. The class then has the weight
// w 2^(-d g) for grey matter's prior g, which leaves it only where none of the atlas's maps has
// any.
#pragma once

#include "core/recipes/brain/tissue_model.hpp"

namespace voxseg {

/// Sets the lesions' shapes and priors from the model's means, variances and last fit.
void derive_lesion_class(TissueModel& model, const HeadClasses& known);

}  // namespace voxseg
