#include "core/registration/groupwise_registration.hpp"

#include <cmath>

#include "core/base/statistics.hpp"
#include "core/model/terms.hpp"
#include "core/ops/bias/least_squares.hpp"
#include "core/ops/membrane/membrane.hpp"

namespace voxseg {
namespace {

/// Chosen on the pairs of docs/change.md.
struct GroupwiseParameters {
  /// The box's coarsest spacing is so many times that of the points.
  double points_per_node = 8;
  /// For each round: how many times finer than the coarsest its lattice is.
  std::array<double, 6> rounds{1, 2, 2, 4, 4, 4};
  int steps = 3;
  /// In nats a point. A fifth of it follows a local change a little better, and artefacts too.
  double stiffness = 1000;
  /// Student's degrees of freedom.
  float freedom = 6;
  /// The noise counts as at least this proportion of an image's standard deviation.
  double least_noise = 0.03;
  /// An edge may be off by this length, as when a layer has thinned. That must not pass for bias.
  double edge_doubt = 0.3;
  /// So many points are enough for the few dozen coefficients.
  std::size_t polynomial_points = 20000;
  /// The precision of a prior that a step of a bias field's coefficient is within 0.05 bits.
  double bias_damping = 400;
  /// A node of the field's detail is drawn to 0 as by so many points, and stays within these bits.
  double detail_prior = 0.1;
  float most_detail_bits = 0.25F;
  /// Two images are compared only if both have data at this proportion of the points.
  double least_overlap = 0.2;
};
constexpr GroupwiseParameters kGroupwise;

Lattice3 finest_lattice(const LatticeBox& box) {
  return box.lattice(box.coarsest_spacing / kGroupwise.rounds.back());
}

std::vector<Float3> positions_of(const LatticeBox& box, std::span<const std::uint32_t> nodes) {
  const Lattice3 lattice = groupwise_lattice(box);
  return map_items(nodes.size(), [&](std::size_t i) { return lattice.node_position(nodes[i]); });
}

/// Each point's site among the indices of the member's bias field.
std::vector<Site> voxels_of(const GroupMember& member, std::span<const Float3> points) {
  return map_items(points.size(), [&](std::size_t i) {
    return rounded_site(member.to_voxels(points[i].as<Vector3>()));
  });
}

std::vector<float> factors_at(const BiasPolynomial& field, std::span<const Site> voxels) {
  return map_items(voxels.size(), [&](std::size_t i) {
    return bias_at(field.frame, field.coefficients, voxels[i]);
  });
}

/// Of the values that are numbers.
Statistics statistics_of(std::span<const float> values) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    ++count;
    sum += value;
    squares += value * value;
  }
  const double mean = sum / std::max(count, 1.0);
  return {count, mean, std::sqrt(std::max(squares / std::max(count, 1.0) - mean * mean, 1e-30))};
}

/// The affine map that is nearest to a displacement at the points, by least squares.
Affine affine_part(const DisplacementField& field, std::span<const Float3> points) {
  Triangle matrix(4);
  std::array<std::array<double, 4>, 3> sums{};
  for (const Float3 at : points) {
    const std::array<double, 4> row{at.x, at.y, at.z, 1};
    const auto moved = field.view().at(at).as<Vector3>();
    for (std::size_t i = 0; i < row.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) matrix(i, j) += row[i] * row[j];
      for (std::size_t axis = 0; axis < 3; ++axis) sums[axis][i] += row[i] * moved[axis];
    }
  }
  Affine part;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::vector<double> found = solved(matrix, sums[axis], std::vector(4, 1.0));
    part.rows[axis] = part.rows[axis] + Vector3{found[0], found[1], found[2]};
    part.translation[axis] = found[3];
  }
  return part;
}

/// The displacement that does what this one and then the map do.
DisplacementField followed_by(DisplacementField field, const Affine& map) {
  const FloatAffine narrow = FloatAffine::of(map);
  for (std::size_t node = 0; node < field.vectors.size(); ++node) {
    const Float3 at = field.lattice.node_position(node);
    field.vectors[node] = narrow(at + field.vectors[node]) - at;
  }
  return field;
}

/// A member while it is being registered. As a metric, it compares the image with what the template
/// predicts of it.
class MemberFit final : public DenseMetric {
 public:
  /// All the members share the points and the tables.
  MemberFit(Queue& queue, const LatticeBox& box, std::span<const Float3> points,
            const ImageMatch& tables, GroupMember& member)
      : queue_(queue),
        points_(points),
        tables_(tables),
        member_(member),
        registration_(queue, box, kGroupwise.stiffness),
        detail_{finest_lattice(box), std::vector<float>(finest_lattice(box).nodes()),
                FloatAffine::of(member.to_voxels.inverse())},
        voxels_(voxels_of(member, points)),
        factors_(factors_at(polynomial(), voxels_)),
        targets_(points.size(), NAN) {
    advance(1, 0);
    scale_ = statistics_of(corrected_);
    contrast_ = {scale_.mean, scale_.sd, 0};
  }

  /// Its share of the template at a point, or NaN.
  [[nodiscard]] double standardised(std::size_t point) const {
    return (corrected_[point] - scale_.mean) / scale_.sd;
  }
  [[nodiscard]] double standardised_level(std::size_t level) const {
    return (member_.levels[level] - scale_.mean) / scale_.sd;
  }

  /// From now on it is standardised over these points.
  void rescale(std::span<const std::uint32_t> common) {
    if (!common.empty()) scale_ = statistics_of(items_at(corrected_, common));
  }

  /// One step on f and b, which gives the targets and the noise.
  void fit_intensities(std::span<const float> mean) {
    predict(mean);
    fit_polynomials(mean);
    apply_field();
    fit_detail(mean);
    apply_field();
    predict(mean);
  }

  /// Takes steps on a lattice that is so many times finer than the coarsest, and samples the image.
  void advance(double fineness, int steps) {
    const Table<const float> values =
        queue_.share(std::get<Buffer<float>>(member_.image->samples).span());
    take_out_affine();
    image_ = view_of(*member_.image, values.data(), member_.to_image * affine_);
    queue_.write<float>(tables_.targets, targets_);
    registration_.refine(registration_.box().coarsest_spacing / fineness);
    registration_.iterate(*this, steps);
    evaluate(registration_.displacement());
    corrected_ = queue_.read(tables_.values);
    for (std::size_t i = 0; i < corrected_.size(); ++i) corrected_[i] /= factors_[i];
    const BinnedImage on_host = view_of(*member_.image, member_.to_image * affine_);
    slopes_ = map_items(points_.size(), [&](std::size_t i) {
      const Float3 gradient = on_host.at(points_[i]).gradient;
      return dot(gradient, gradient);
    });
  }

  /// Gives the member its results, from the template's levels.
  void finish(std::span<const double> levels) {
    member_.displacement = followed_by(registration_.field(), affine_);
    // The field's mean is 1 again, so that the corrected image keeps the input's scale.
    const double mean = statistics_of(factors_).mean;
    polynomial().coefficients[kBiasTerms - 1] -= static_cast<float>(log2_of(mean));
    const auto [least, greatest] = std::ranges::minmax(factors_);
    member_.bias.ranges = {{least / mean, greatest / mean}};
    member_.bias.detail = std::move(detail_);
    for (std::size_t i = 0; i < levels.size(); ++i)
      member_.levels[i] = static_cast<float>(mean * expected(levels[i]));
  }

  const GradientField& evaluate(const DeviceDisplacement& displacement) override {
    match_image(queue_, image_, displacement, {static_cast<float>(noise_), kGroupwise.freedom},
                tables_);
    return tables_.gradients;
  }
  [[nodiscard]] Table<float> residuals() const override { return tables_.residuals; }

 private:
  /// What a point says of the intensities. Its weight is NaN if it has no data.
  struct Misfit {
    /// In units of the noise: the residual, and its derivative by the field's logarithm.
    double residual;
    double per_bit;
    double weight;
  };

  [[nodiscard]] BiasPolynomial& polynomial() const { return member_.bias.fields.front(); }
  [[nodiscard]] float detail_at(std::size_t point) const {
    return detail_.lattice.around(points_[point]).interpolate(detail_.bits.data()).value;
  }
  [[nodiscard]] double expected(double mean) const {
    return contrast_[0] + mean * (contrast_[1] + mean * contrast_[2]);
  }

  [[nodiscard]] Misfit misfit_at(std::size_t point, double mean) const {
    const double residual = (corrected_[point] - expected(mean)) / noise_;
    const double doubt = kGroupwise.edge_doubt / noise_;
    const double variance = 1 + doubt * doubt * slopes_[point];
    return {residual, expected(mean) / (noise_ * kLog2E),
            1 / (variance + residual * residual / kGroupwise.freedom)};
  }

  /// Moves the affine part of the displacement into `affine_`, so that the membrane energy does not
  /// hold back a change of the whole. Beyond the points, that part alone remains.
  void take_out_affine() {
    const DisplacementField whole = registration_.field();
    const Affine part = affine_part(whole, points_);
    const DisplacementField rest = followed_by(whole, part.inverse());
    DisplacementField near{rest.lattice, std::vector<Float3>(rest.vectors.size())};
    for (const Float3 at : points_) {
      const Corners corners = rest.lattice.around(at);
      for (unsigned i = 0; i < 8; ++i)
        near.vectors[corners.node(i)] = rest.vectors[corners.node(i)];
    }
    registration_.assign(near);
    affine_ = affine_ * part;
  }

  void predict(std::span<const float> mean) {
    std::vector<float> residuals;
    for (std::size_t i = 0; i < mean.size(); ++i) {
      const auto own = static_cast<float>(expected(mean[i]));
      targets_[i] = factors_[i] * own;
      if (!std::isnan(corrected_[i] - own)) residuals.push_back(std::abs(corrected_[i] - own));
    }
    noise_ = std::max(residuals.empty() ? 0 : median_of(residuals) / kMadPerSd,
                      kGroupwise.least_noise * scale_.sd);
  }

  /// A Gauss-Newton step on f, and on the field's polynomial but for its constant.
  void fit_polynomials(std::span<const float> mean) {
    constexpr std::size_t kParabola = std::tuple_size_v<decltype(contrast_)>;
    constexpr std::size_t kTerms = kParabola + kBiasTerms - 1;
    Triangle matrix(kTerms);
    std::vector<double> right_hand_side(kTerms);
    for (std::size_t point = 0; point < mean.size();
         point += divide_up(mean.size(), kGroupwise.polynomial_points)) {
      const double t = mean[point];
      const auto [residual, per_bit, weight] = misfit_at(point, t);
      if (std::isnan(weight)) continue;
      std::array<double, kTerms> row{1, t, t * t};
      const BiasBasis basis = bias_basis_at(polynomial().frame, voxels_[point]);
      for (std::size_t i = kParabola; i < kTerms; ++i) row[i] = per_bit * basis[i - kParabola];
      for (std::size_t i = 0; i < kTerms; ++i) {
        right_hand_side[i] += weight * row[i] * residual;
        for (std::size_t j = 0; j <= i; ++j) matrix(i, j) += weight * row[i] * row[j];
      }
    }
    for (std::size_t i = kParabola; i < kTerms; ++i) matrix(i, i) += kGroupwise.bias_damping;
    const std::vector<double> step = solved(matrix, right_hand_side, std::vector(kTerms, 1.0));
    for (std::size_t i = 0; i < kParabola; ++i) contrast_[i] += step[i] * noise_;
    for (std::size_t i = kParabola; i < kTerms; ++i)
      polynomial().coefficients[i - kParabola] += static_cast<float>(step[i]);
  }

  /// At each node: the weighted mean of the log ratios around it that the polynomial leaves.
  void fit_detail(std::span<const float> mean) {
    std::vector<double> sums(detail_.bits.size());
    std::vector<double> precisions(detail_.bits.size());
    double total = 0;
    for (std::size_t point = 0; point < mean.size(); ++point) {
      const auto [residual, per_bit, weight] = misfit_at(point, mean[point]);
      if (std::isnan(weight)) continue;
      const double sum = weight * per_bit * (per_bit * detail_at(point) + residual);
      const double precision = weight * per_bit * per_bit;
      const Corners corners = detail_.lattice.around(points_[point]);
      for (unsigned i = 0; i < 8; ++i) {
        sums[corners.node(i)] += corners.weight(i) * sum;
        precisions[corners.node(i)] += corners.weight(i) * precision;
      }
      total += precision;
    }
    const double prior = 1 + kGroupwise.detail_prior * total / static_cast<double>(mean.size());
    for (std::size_t node = 0; node < sums.size(); ++node) {
      detail_.bits[node] = bounded(static_cast<float>(sums[node] / (precisions[node] + prior)),
                                   kGroupwise.most_detail_bits);
    }
  }

  void apply_field() {
    const std::vector<float> smooth = factors_at(polynomial(), voxels_);
    for (std::size_t i = 0; i < smooth.size(); ++i) {
      const float fresh = smooth[i] * portable_exp2(detail_at(i));
      corrected_[i] *= factors_[i] / fresh;
      factors_[i] = fresh;
    }
  }

  Queue& queue_;
  std::span<const Float3> points_;
  const ImageMatch& tables_;
  GroupMember& member_;
  /// u is this displacement, and then this map.
  DeformableRegistration registration_;
  Affine affine_;
  BinnedImage image_{};
  BiasDetail detail_;
  /// For each point: its voxel, b, the image divided by that, what the image should be, and the
  /// square of its gradient.
  std::vector<Site> voxels_;
  std::vector<float> factors_;
  std::vector<float> corrected_;
  std::vector<float> targets_;
  std::vector<float> slopes_;
  Statistics scale_{};
  /// The coefficients of f, from the constant.
  std::array<double, 3> contrast_{};
  double noise_ = 1;
};

/// It is NaN where fewer than two members have data.
std::vector<float> template_of(std::span<MemberFit> fits, std::size_t points) {
  const auto count_at = [&](std::size_t point) {
    return std::ranges::count_if(
        fits, [&](const MemberFit& fit) { return !std::isnan(fit.standardised(point)); });
  };
  const std::vector<std::uint32_t> common =
      items_where(points, [&](std::size_t point) { return count_at(point) == std::ssize(fits); });
  for (MemberFit& fit : fits) fit.rescale(common);
  return map_items(points, [&](std::size_t point) {
    double sum = 0;
    for (const MemberFit& fit : fits) {
      if (const double own = fit.standardised(point); !std::isnan(own)) sum += own;
    }
    const auto count = static_cast<double>(count_at(point));
    return count >= 2 ? static_cast<float>(sum / count) : NAN;
  });
}

}  // namespace

Site rounded_site(const Vector3& indices) {
  const auto index = [&](std::size_t axis) {
    return static_cast<std::int32_t>(std::lround(indices[axis]));
  };
  return {index(0), index(1), index(2)};
}

BinnedImage view_of(const Image& image, const float* values, const Affine& to_image) {
  return {Lattice3::of(image.grid.extent.axes(), Vector3{}, 1), values,
          FloatAffine::of(Affine::of(image.grid).inverse() * to_image)};
}

BinnedImage view_of(const Image& image, const Affine& to_image) {
  return view_of(image, std::get<Buffer<float>>(image.samples).data(), to_image);
}

Lattice3 groupwise_lattice(const LatticeBox& box) {
  return box.lattice(box.coarsest_spacing / kGroupwise.points_per_node);
}

double correlation_of(const GroupMember& a, const GroupMember& b, const LatticeBox& box,
                      std::span<const std::uint32_t> nodes) {
  const std::vector<Float3> points = positions_of(box, nodes);
  const auto corrected = [&](const GroupMember& member) {
    const BinnedImage image = view_of(*member.image, member.to_image);
    const std::vector<float> factors =
        factors_at(member.bias.fields.front(), voxels_of(member, points));
    return map_items(nodes.size(),
                     [&](std::size_t i) { return image.at(points[i]).value / factors[i]; });
  };
  const std::array values{corrected(a), corrected(b)};
  const std::vector<std::uint32_t> common = items_where(
      nodes.size(), [&](std::size_t i) { return !std::isnan(values[0][i] + values[1][i]); });
  const Statistics first = statistics_of(items_at(values[0], common));
  const Statistics second = statistics_of(items_at(values[1], common));
  if (first.weight <= kGroupwise.least_overlap * static_cast<double>(nodes.size())) return 0;
  double sum = 0;
  for (const std::uint32_t i : common)
    sum += (values[0][i] - first.mean) * (values[1][i] - second.mean);
  return sum / (first.weight * first.sd * second.sd);
}

void register_group(Queue& queue, const LatticeBox& box, std::span<const std::uint32_t> nodes,
                    std::span<GroupMember> members) {
  const std::vector<Float3> points = positions_of(box, nodes);
  const ImageMatch tables(queue, groupwise_lattice(box), nodes);
  std::vector<MemberFit> fits;
  fits.reserve(members.size());
  for (GroupMember& member : members) fits.emplace_back(queue, box, points, tables, member);
  const auto fit_intensities = [&](const std::vector<float>& mean) {
    for_pieces(fits.size(), 1, [&](Range one) { fits[one.begin].fit_intensities(mean); });
  };
  fit_intensities(template_of(fits, nodes.size()));
  // The members are still standardised under the fields that their levels were found with.
  std::vector<double> levels(members.front().levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    for (const MemberFit& fit : fits)
      levels[i] += fit.standardised_level(i) / static_cast<double>(fits.size());
  }
  for (const double fineness : kGroupwise.rounds) {
    for (MemberFit& fit : fits) fit.advance(fineness, kGroupwise.steps);
    fit_intensities(template_of(fits, nodes.size()));
  }
  for (MemberFit& fit : fits) fit.finish(levels);
}

std::size_t table_bytes_to_register_group(const LatticeBox& box, std::size_t members,
                                          std::size_t voxels) {
  const std::size_t nodes = finest_lattice(box).nodes();
  return voxels * sizeof(float) + groupwise_lattice(box).nodes() * ImageMatch::kNodeBytes +
         nodes * (members + 1) * sizeof(Float3) +
         update_bytes(finest_lattice(box), groupwise_lattice(box));
}

}  // namespace voxseg
