#include "core/recipes/brain/joint_fit.hpp"

#include <fmt/format.h>

#include "core/registration/groupwise_registration.hpp"
#include "core/registration/image_registration.hpp"

namespace voxseg {
namespace {

/// docs/change.md has the figures behind them.
struct JointParameters {
  /// The visits are compared where the atlas gives the brain this probability. That takes in its
  /// surface but not the skull, which stays where it is while a brain shrinks.
  float least_brain = 0.5F;
  /// See `correlation_of`. Under the first, two scans are not joined; under the second, with doubt.
  double least_correlation = 0.7;
  double doubtful_correlation = 0.85;
  /// See `grey_place`. Beyond the first, two contrasts are others; beyond the second, the protocol.
  float other_contrast = 0.3F;
  float other_protocol = 0.1F;
  /// The ratio of two voxels' sides from which their partial volumes differ.
  double other_resolution = 1.25;
  /// Each step divides the error of an inverse by at least 2, where no strain is over a half.
  int inversion_steps = 5;
};
constexpr JointParameters kJoint;

/// Where grey matter lies between CSF, 0, and white matter, 1.
float grey_place(const TypicalMeans& means) {
  return (means.grey - means.csf) / (means.white - means.csf);
}

/// The greatest over the channels.
float contrast_difference(const VisitSurvey& a, const VisitSurvey& b) {
  float most = 0;
  for (std::size_t i = 0; i < a.channels.size(); ++i) {
    const TypicalMeans& first = a.channels[i].means;
    const TypicalMeans& second = b.channels[i].means;
    if ((first.csf < first.white) != (second.csf < second.white) ||
        a.channels[i].is_attenuated != b.channels[i].is_attenuated)
      return INFINITY;
    most = std::max(most, std::abs(grey_place(first) - grey_place(second)));
  }
  return most;
}

bool have_like_voxels(const VisitSurvey& a, const VisitSurvey& b) {
  std::array sides{a.grid.spacing(), b.grid.spacing()};
  for (Vector3& own : sides) std::ranges::sort(own);
  return std::ranges::equal(sides[0], sides[1], [](double first, double second) {
    return std::max(first, second) < kJoint.other_resolution * std::min(first, second);
  });
}

void add_warnings(JointFit& fit, double least_correlation) {
  const auto any_two = [&](const auto& differ) {
    return std::ranges::any_of(fit.visits, [&](const JointVisit& a) {
      return std::ranges::any_of(fit.visits,
                                 [&](const JointVisit& b) { return differ(*a.survey, *b.survey); });
    });
  };
  const auto warn_if = [&](bool holds, const char* what) {
    if (!holds) return;
    fit.warnings.push_back(
        fmt::format("the subject's visits differ in {}, which may pass for change", what));
  };
  warn_if(any_two([](const VisitSurvey& a, const VisitSurvey& b) {
            return contrast_difference(a, b) > kJoint.other_protocol;
          }),
          "their tissues' contrast");
  warn_if(any_two(std::not_fn(have_like_voxels)), "their voxels' size");
  warn_if(any_two([](const VisitSurvey& a, const VisitSurvey& b) {
            return a.registration.is_stripped != b.registration.is_stripped;
          }),
          "whether they are stripped");
  if (least_correlation < kJoint.doubtful_correlation) {
    fit.warnings.emplace_back(
        "the subject's visits match in little detail; check that all are of one person");
  }
}

GroupMember member_of(const JointVisit& visit) {
  const VisitSurvey& survey = *visit.survey;
  const Affine to_grid = visit.to_common.inverse();
  return {&survey.lead().image, survey.pose * to_grid, Affine::of(survey.grid).inverse() * to_grid,
          survey.registration.bias, survey.means};
}

/// The mean of where the atlas lay in each visit alone. Without their displacements, that is rough.
DisplacementField mean_to_atlas(std::span<const JointVisit> visits, const Lattice3& lattice) {
  DisplacementField mean{lattice, std::vector<Float3>(lattice.nodes())};
  const float weight = 1 / static_cast<float>(visits.size());
  for (const JointVisit& visit : visits) {
    const Transform& alone = visit.survey->registration.to_atlas;
    const FloatAffine affine = FloatAffine::of(alone.before() * visit.to_common.inverse());
    const Displacement to_atlas = alone.field().value().view();
    const Displacement own = visit.from_template.view();
    for_pieces(lattice.nodes(), kItemsPerPiece, [&](Range piece) {
      for (std::size_t node = piece.begin; node < piece.end; ++node) {
        const Float3 at = lattice.node_position(node);
        const Float3 found = to_atlas(affine(visit.from_template.vectors.empty() ? at : own(at)));
        mean.vectors[node] = mean.vectors[node] + weight * (found - at);
      }
    });
  }
  return mean;
}

/// The nodes of the groupwise lattice that lie in the brain, and in no visit's lesions. Those come
/// and go without moving what is around them.
std::vector<std::uint32_t> brain_nodes(const AtlasPyramid& atlas,
                                       std::span<const JointVisit> visits) {
  const AtlasDescription& description = atlas.description();
  const ProbabilityCells cells = atlas.level(description.schedule.class_level).cells();
  const std::vector<float> is_brain = description.table.within(Zone::organ, 1.0F / kCellWeight);
  const DisplacementField to_atlas = mean_to_atlas(visits, groupwise_lattice(atlas.box()));
  const Lattice3 lattice = to_atlas.lattice;
  std::vector<std::uint32_t> nodes = items_where(lattice.nodes(), [&](std::size_t node) {
    const Float3 at = lattice.node_position(node) + to_atlas.vectors[node];
    return cells.weighted_sum(cells.lattice.around(at).nearest(), is_brain.data()) >=
           kJoint.least_brain;
  });
  for (const JointVisit& visit : visits) {
    const Affine to_voxels = member_of(visit).to_voxels;
    std::erase_if(nodes, [&](std::uint32_t node) {
      return visit.survey->has_lesion_at(to_voxels(lattice.node_position(node).as<Vector3>()));
    });
  }
  return nodes;
}

/// The visit in the common space of the reference, by a rigid registration.
JointVisit beside(Queue& queue, const JointVisit& reference, const VisitSurvey& survey) {
  const VisitSurvey& other = *reference.survey;
  if (survey.digest == other.digest) return {&survey, reference.to_common, {}, {}};
  const Affine motion = register_images(queue, ImagePyramid(other.lead().image, 0),
                                        ImagePyramid(survey.lead().image, 0), Precision::full)
                            .map;
  return {&survey, reference.to_common * (motion * other.pose).inverse() * survey.pose, {}, {}};
}

void fit_jointly(Queue& queue, const AtlasPyramid& atlas, JointFit& fit) {
  std::vector<GroupMember> members;
  std::ranges::transform(fit.visits, std::back_inserter(members), member_of);
  register_group(queue, atlas.box(), brain_nodes(atlas, fit.visits), members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    JointVisit& visit = fit.visits[i];
    visit.from_template = std::move(members[i].displacement);
    visit.bias = std::move(members[i].bias);
    visit.means = std::move(members[i].levels);
    fit.intracranial_ml += visit.survey->registration.placement.intracranial_ml.value() /
                           static_cast<double>(members.size());
  }
  fit.to_atlas = mean_to_atlas(fit.visits, groupwise_lattice(atlas.box()));
}

}  // namespace

Float3 JointVisit::in_template(Float3 position) const {
  // A fixed-point iteration inverts the displacement (Chen et al. 2008).
  Float3 source = position;
  for (int step = 0; step < kJoint.inversion_steps; ++step)
    source = position - from_template.view().at(source);
  return source;
}

HeadRegistration JointFit::registration_of(const JointVisit& visit) const {
  const Lattice3 lattice = to_atlas.lattice;
  HeadRegistration joint = visit.survey->registration;
  joint.to_atlas = {visit.to_common, {lattice, map_items(lattice.nodes(), [&](std::size_t node) {
                                        const Float3 at = lattice.node_position(node);
                                        return to_atlas.view()(visit.in_template(at)) - at;
                                      })}};
  joint.bias = visit.bias;
  joint.placement.intracranial_ml = intracranial_ml;
  return joint;
}

double brain_ml(std::span<const ClassSummary> classes) {
  // Their numbers may be BIDS's or ours, so they go by their names.
  double ml = 0;
  for (const ClassSummary& row : classes) {
    if (bids_number_of(row.name) != bids_number_of("CSF")) ml += row.volume_ml;
  }
  return ml;
}

std::optional<std::string> why_unlike(const VisitSurvey& a, const VisitSurvey& b) {
  if (a.channels.size() != b.channels.size()) return "another number of channels";
  if (contrast_difference(a, b) > kJoint.other_contrast) return "another contrast";
  return std::nullopt;
}

std::vector<JointFit> join_visits(Queue& queue, const AtlasPyramid& atlas,
                                  std::vector<const VisitSurvey*> surveys) {
  std::ranges::sort(surveys, {}, &VisitSurvey::digest);
  std::vector<JointFit> fits;
  while (!surveys.empty()) {
    // The first gives the common space, which decides no more than where the points lie.
    const VisitSurvey& first = *surveys.front();
    const JointVisit reference{&first, first.registration.to_atlas.before(), {}, {}};
    const std::vector<std::uint32_t> nodes = brain_nodes(atlas, {&reference, 1});
    JointFit& fit = fits.emplace_back(JointFit{{reference}});
    std::vector<const VisitSurvey*> others;
    double least_correlation = 1;
    for (const VisitSurvey* survey : std::span(surveys).subspan(1)) {
      if (!why_unlike(first, *survey) && first.registration.lead == survey->registration.lead) {
        JointVisit visit = beside(queue, reference, *survey);
        const double correlation =
            correlation_of(member_of(reference), member_of(visit), atlas.box(), nodes);
        if (correlation >= kJoint.least_correlation) {
          least_correlation = std::min(least_correlation, correlation);
          fit.visits.push_back(std::move(visit));
          continue;
        }
      }
      others.push_back(survey);
    }
    surveys = std::move(others);
    if (fit.visits.size() > 1) fit_jointly(queue, atlas, fit);
    add_warnings(fit, least_correlation);
  }
  return fits;
}

Demand demand_to_join(const AtlasPyramid& atlas, std::span<const VisitSurvey* const> surveys) {
  std::size_t voxels = 0;
  for (const VisitSurvey* survey : surveys)
    voxels = std::max(voxels, survey->lead().image.grid.extent.voxels());
  return {
      .extent = {},
      .table_bytes = std::max(table_bytes_to_register_images(),
                              table_bytes_to_register_group(atlas.box(), surveys.size(), voxels))};
}

}  // namespace voxseg
