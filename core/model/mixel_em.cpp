#include "core/model/mixel_em.hpp"

#include "core/model/terms.hpp"

namespace voxseg {

MixelFit mixel_em_step(const DeviceMixels& samples, MixelModel& model, std::size_t fixed,
                       std::span<const float> least_sds) {
  // A mean and a variance keep the weight of so many samples, for a component that has hardly any.
  constexpr double kPseudoCounts = 3;
  const std::vector<std::int64_t> counters = samples.e_step(model);
  const auto sum = [&](std::size_t i) { return static_cast<double>(counters[i]) / kTallyUnit; };
  const auto count = static_cast<double>(samples.size());
  MixelFit fit{sum(MixelEStep::kBits) / count, sum(MixelEStep::kLesions) / count,
               sum(MixelEStep::kCertainty) / count};
  for (std::size_t i = 0; i < model.channels.size(); ++i) {
    float& scale = model.channels[i].scale;
    fit.mean_bits += log2_of(scale);
    double weight = kPseudoCounts;
    double squares = kPseudoCounts * kBitsPerSd * kBitsPerSd;
    for (std::size_t k = 0; k < model.components(); ++k) {
      const std::size_t entry = k * model.channels.size() + i;
      const std::size_t first = MixelEStep::kMoments + 3 * entry;
      if (k == fixed) continue;
      const double step = sum(first + 1) / (sum(first) + kPseudoCounts);
      model.means[entry] += static_cast<float>(step / scale);
      weight += sum(first);
      squares += sum(first + 2) - step * sum(first + 1);
    }
    const double sd = std::sqrt(squares / weight) / scale;
    scale = kBitsPerSd / std::max(static_cast<float>(sd), least_sds[i]);
  }
  return fit;
}

}  // namespace voxseg
