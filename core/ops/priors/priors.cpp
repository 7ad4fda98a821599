#include "core/ops/priors/priors.hpp"

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {

Buffer<PriorCode> encode_priors(std::span<const float> probabilities, std::size_t classes) {
  const std::size_t voxels = probabilities.size() / classes;
  Buffer<PriorCode> codes(probabilities.size());
  for_pieces(voxels, kVoxelsPerPiece, [&](Range piece) {
    // Only their ratios matter, so the greatest counts as 1.
    std::vector<float> greatest(piece.size());
    cpu::run_with_fastest([&] {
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

}  // namespace voxseg
