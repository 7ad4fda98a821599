#include "core/model/terms.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>

#include "core/base/logarithm.hpp"
#include "core/base/parallel.hpp"
#include "core/base/triangle.hpp"

namespace voxseg {
namespace {

constexpr double kLeastWeight = 1e-300;

/// A mean within so many standard deviations of 0 loses under 1e-4 of one to single precision.
constexpr double kLargeMean = 2048;

float narrow(double value) {
  return static_cast<float>(std::clamp(value, -1e36, 1e36));
}

/// A class in sample units.
struct Whitened {
  std::vector<double> mean;
  /// In the shape of the covariance.
  std::vector<float> whitening;
  /// Minus log2 of the density at the mean, in the input's units and without the factors of 2 pi.
  double normaliser = 0;
};

Whitened whiten(const Gaussian& gaussian, bool is_full, std::span<const Calibration> calibrations,
                Weights weights) {
  const std::size_t channels = calibrations.size();
  Whitened result{std::vector<double>(channels),
                  std::vector<float>(is_full ? triangle(channels) : channels)};
  const auto set_factor = [&](std::size_t place, std::size_t column, double factor) {
    result.whitening[place] = narrow(kScalePerSd * factor * calibrations[column].scale);
  };
  // Each step has a loop of its own, which can take vectors: a table may have millions of values.
  std::array<double, kMaxChannels> sds{};
  if (is_full) {
    const Triangle root = cholesky(Triangle(channels, true, gaussian.covariance.data()),
                                   std::vector(channels, std::numeric_limits<double>::min()));
    const Triangle whitening = inverse(root);
    for (std::size_t i = 0; i < channels; ++i) {
      sds[i] = root(i, i);
      for (std::size_t j = 0; j <= i; ++j) set_factor(triangle(i) + j, j, whitening(i, j));
    }
  } else {
    for (std::size_t i = 0; i < channels; ++i) sds[i] = std::sqrt(gaussian.covariance[i]);
    for (std::size_t i = 0; i < channels; ++i) set_factor(i, i, 1 / sds[i]);
  }
  for (std::size_t i = 0; i < channels; ++i)
    result.mean[i] = calibrations[i].sample(gaussian.mean[i]);
  result.normaliser = add_log2_of_each(
      weights == Weights::included ? -log2_of(std::max(gaussian.weight, kLeastWeight)) : 0,
      std::span(sds).first(channels));
  return result;
}

/// Their least normaliser goes to `offset`, so that costs are small and never negative.
std::vector<Whitened> whiten_all(const Model& model, std::span<const Calibration> calibrations,
                                 Weights weights, double& offset) {
  std::vector<Whitened> classes(model.classes.size());
  for_pieces(classes.size(), 256, [&](Range piece) {
    for (std::size_t k = piece.begin; k < piece.end; ++k) {
      classes[k] = whiten(model.classes[k], model.is_full, calibrations, weights);
    }
  });
  offset = std::ranges::min(classes, {}, &Whitened::normaliser).normaliser;
  for (Whitened& own : classes) own.normaliser -= offset;
  return classes;
}

bool has_large_mean(const Whitened& own, bool is_full) {
  auto factor = own.whitening.begin();
  for (std::size_t i = 0; i < own.mean.size(); ++i) {
    for (std::size_t j = is_full ? 0 : i; j <= i; ++j) {
      if (std::abs(*factor++ * own.mean[j]) > kLargeMean) return true;
    }
  }
  return false;
}

/// All but its normaliser.
void fill_class(const LookupTable& shape, const Whitened& own, float* values) {
  auto factor = own.whitening.begin();
  for (std::uint32_t i = 0; i < shape.channels; ++i) {
    values[shape.anchor_at(i)] = shape.has_anchors ? narrow(own.mean[i]) : 0;
    double shift = 0;
    for (std::uint32_t j = shape.first_column(i); j <= i; ++j, ++factor) {
      values[shape.whitening_at(i, j)] = *factor;
      shift += *factor * (values[shape.anchor_at(j)] - own.mean[j]);
    }
    values[shape.shift_at(i)] = narrow(shift);
  }
}

}  // namespace

float bits_between(const TermTable& terms, std::uint32_t k, std::uint32_t from) {
  Point<kMaxChannels> mean;
  std::copy_n(terms.mean(k), terms.channels, std::begin(mean.at));
  return cost(terms, from, mean) - terms.normaliser(from);
}

ClassTerms::ClassTerms(std::size_t classes, std::size_t channels, bool is_full)
    : classes_(static_cast<std::uint32_t>(classes)),
      channels_(static_cast<std::uint32_t>(channels)),
      is_full_(is_full && channels > 1) {
  values_.resize(classes * table().stride() + channels);
}

ClassTerms::ClassTerms(const Model& model, std::span<const Calibration> calibrations,
                       Weights weights)
    : ClassTerms(model.classes.size(), model.channels(), model.is_full) {
  float* value = values_.data();
  for (const Whitened& own : whiten_all(model, calibrations, weights, offset_)) {
    value = std::transform(own.mean.begin(), own.mean.end(), value, narrow);
    value = std::copy(own.whitening.begin(), own.whitening.end(), value);
    *value++ = narrow(own.normaliser);
  }
}

LookupTable lookup_shape(const Model& model) {
  return {nullptr,
          static_cast<std::uint32_t>(divide_up(model.classes.size(), LookupTable::kGroupClasses)),
          static_cast<std::uint32_t>(model.channels()), model.is_full, false};
}

LookupTerms::LookupTerms(const Model& model, std::span<const Calibration> calibrations)
    : shape_(lookup_shape(model)), values_(shape_.groups * shape_.group_size()) {
  std::vector<double> normalisers(std::size_t{shape_.groups} * LookupTable::kGroupClasses);
  const auto values_of = [&](std::size_t k) {
    return &values_[shape_.start_of_class(static_cast<std::uint32_t>(k))];
  };
  // A class goes straight into the table. The first large mean makes all start again, with anchors.
  const auto fills = [&] {
    std::atomic<bool> holds = true;
    for_pieces(normalisers.size(), 256, [&](Range piece) {
      for (std::size_t k = piece.begin; k < piece.end && holds; ++k) {
        // Copies of the last class fill the last group. They tie with it, and so never win.
        const Whitened own = whiten(model.classes[std::min(k, model.classes.size() - 1)],
                                    model.is_full, calibrations, Weights::included);
        if (!shape_.has_anchors && has_large_mean(own, model.is_full)) holds = false;
        normalisers[k] = own.normaliser;
        fill_class(shape_, own, values_of(k));
      }
    });
    return holds.load();
  };
  while (!fills()) shape_.has_anchors = true;
  const double least = std::ranges::min(normalisers);
  for (std::size_t k = 0; k < normalisers.size(); ++k)
    *values_of(k) = narrow(normalisers[k] - least);
}

}  // namespace voxseg
