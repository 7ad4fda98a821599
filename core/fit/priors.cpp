#include "core/fit/priors.hpp"

#include <algorithm>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"
#include "core/fit/start.hpp"

namespace voxseg {

Buffer<PriorCode> encode_priors(std::span<const float> probabilities, std::size_t classes) {
  const std::size_t voxels = probabilities.size() / classes;
  Buffer<PriorCode> codes(probabilities.size());
  for_pieces(voxels, kVoxelsPerPiece, [&](Range piece) {
    // Only their ratios matter, so the greatest counts as 1.
    std::vector<float> greatest(piece.size());
    cpu::run_with(cpu::supported_instruction_sets().back(), [&] {
      for (std::size_t start = piece.begin; start < codes.size(); start += voxels) {
        for (std::size_t i = 0; i < greatest.size(); ++i)
          greatest[i] = at_least(probabilities[start + i], greatest[i]);
      }
      for (std::size_t start = piece.begin; start < codes.size(); start += voxels) {
        for (std::size_t i = 0; i < greatest.size(); ++i) {
          const float ratio = greatest[i] > 0 ? probabilities[start + i] / greatest[i] : 1;
          const float steps = -kPriorStepsPerBit * portable_log2(at_least(ratio, 1e-30F));
          const auto code =
              static_cast<PriorCode>(rounded_product(at_most(steps, kRuledOut - 1), 1));
          codes[start + i] = ratio > 0 ? code : kRuledOut;
        }
      }
    });
  });
  return codes;
}

Priors weigh_priors(const Volume<PriorCode>& codes, double weight) {
  if (weight == 0) return {};
  return {codes, static_cast<float>(weight / std::max(1 - weight, 1e-4) / kPriorStepsPerBit)};
}

Model start_from_priors(const Scan& scan, const Survey& survey, const Volume<PriorCode>& codes) {
  // Vague priors would give classes that are nearly the same, so they count to the fourth power.
  constexpr double kSharpWeight = 0.8;
  Mixture mixture = alike_classes(codes.count(), survey);
  VoxelPasses voxels(scan, survey.windows(), weigh_priors(codes, kSharpWeight));
  const ClassTerms terms = mixture.terms(Weights::left_out);
  mixture.reestimate(voxels.mixture_moments(terms), terms);
  return mixture.model();
}

}  // namespace voxseg
