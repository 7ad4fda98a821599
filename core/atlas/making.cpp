#include "core/atlas/making.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace voxseg {
namespace {

/// Lengths are in the atlas's unit. Chosen on the label maps of the built-in atlas.
struct MakingParameters {
  /// The finest lattice of each round's displacement, or 0 for an affine map alone.
  std::array<double, 6> rounds{0, 0, 12, 12, 6, 6};

  /// An affine round takes samples so far apart, thins them to so many, and takes so many steps on
  /// the outline level and again on the next finer one.
  double affine_spacing = 3;
  std::size_t affine_samples = 20'000;
  int affine_steps = 12;

  /// Labels have no noise, so they are held by twice the stiffness that a scan's samples are.
  double stiffness = 4;
  /// A deformable round takes the steps down to its finest lattice. A `level` counts how many
  /// levels finer than the outline's it is.
  std::array<DeformationStep, 4> steps{
      {{4, 24, 0, 8, 1, 0}, {4, 12, 1, 10, 1, 0}, {2, 6, 1, 3, 1, 0}, {2, 6, 2, 6, 1, 0}}};

  /// The spacing of the voxels that are averaged after an affine round, and after a deformable one.
  double rough_spacing = 2;
  double fine_spacing = 1;
  /// No displacement brings a voxel in from further than this beyond the lattice.
  double longest_displacement = 12;
  /// Where the maps together hold less than this proportion of a cell for each, the rest is unseen.
  double least_coverage = 0.1;
  /// In parts of kCellWeight. Twenty maps cannot tell closer probabilities apart, and the file gets
  /// smaller.
  unsigned weight_step = 3;
};
constexpr MakingParameters kMaking;

/// Every so many voxels of the map are about `spacing` apart.
std::size_t stride_for(const LabelMap& map, double spacing) {
  return static_cast<std::size_t>(std::max(spacing / std::ranges::max(map.grid.spacing()), 1.0));
}

Bounds bounds_of(const ProbabilityMap& map) {
  return {map.origin, map.grid().position(Bounds::of(map.extent).high)};
}

/// Registers one member to the present mean, on the thread that calls it.
class MemberRegistration {
 public:
  MemberRegistration(Member& member, const AtlasPyramid& atlas)
      : member_(member),
        atlas_(atlas),
        table_(atlas.description().table),
        levels_(atlas.upload(queue_)),
        histograms_(table_.intensity_classes.size(), atlas.histogram_priors()) {}

  void align() {
    Affine affine = member_.to_atlas.before();
    const ScatteredSamples samples =
        member_
            .samples(table_,
                     [&](const Vector3& at) {
                       return atlas_.near_organ().holds(Float3::of(affine(at)));
                     })
            .thinned(kMaking.affine_samples);
    for (const std::size_t finer : {0, 1}) {
      register_affines(queue_, level(finer), samples, {&affine, 1}, {&histograms_, 1},
                       {atlas_.description().schedule.affine_prior, level(finer).map->spacing,
                        kMaking.affine_steps});
    }
    member_.to_atlas = affine;
  }

  void deform(double finest) {
    const Affine affine = member_.to_atlas.before();
    const LatticeBox box{bounds_of(atlas_.level(0)), kMaking.steps.front().node_spacing};
    DeformableRegistration registration(queue_, box, kMaking.stiffness);
    const Grid& grid = member_.map->grid;
    LatticeVoxels points{};
    std::optional<LatticeLikelihood> metric;
    for (const DeformationStep& step : kMaking.steps) {
      if (step.node_spacing < finest) break;
      if (static_cast<float>(step.sample_spacing) != points.lattice.spacing) {
        points = voxels_at_nodes(queue_,
                                 nodes_in_scan(box.lattice(step.sample_spacing),
                                               affine * Affine::of(grid), member_.valid),
                                 grid.extent);
        metric.emplace(queue_, points.lattice, points.nodes, histograms_);
        queue_.write<std::uint8_t>(metric->bins(), bins_at(queue_.read(points.voxels)));
      }
      registration.refine(step.node_spacing);
      registration.iterate(metric.value().against(level(step.level), step.pseudo_counts),
                           step.steps);
    }
    member_.to_atlas = {affine, registration.field()};
  }

 private:
  [[nodiscard]] const DeviceMap& level(std::size_t finer) const {
    const std::size_t outline = atlas_.description().schedule.outline_level;
    return levels_[outline - std::min(finer, outline)];
  }
  [[nodiscard]] std::vector<std::uint8_t> bins_at(const VoxelList& voxels) const {
    return map_items(voxels.size(), [&](std::size_t i) {
      return static_cast<std::uint8_t>(
          table_.labels[member_.map->labels[voxels[i]]].intensity_class);
    });
  }

  Member& member_;
  const AtlasPyramid& atlas_;
  const LabelTable& table_;
  Queue queue_;
  std::vector<DeviceMap> levels_;
  HistogramClasses histograms_;
};

void remove_mean_size(std::span<Member> members) {
  const double weight = 1 / static_cast<double>(members.size());
  double scale = 0;
  for (const Member& member : members) scale += weight * member.to_atlas.before().scale();
  for (Member& member : members) member.to_atlas = scaled_by(1 / scale) * member.to_atlas;
}

void remove_mean_displacement(std::span<Member> members, bool is_mirrored) {
  const auto weight = static_cast<float>(1 / static_cast<double>(members.size()));
  const Lattice3 lattice = members.front().to_atlas.field().value().lattice;
  std::vector<Float3> mean(lattice.nodes());
  for (const Member& member : members) {
    for (std::size_t i = 0; i < mean.size(); ++i)
      mean[i] = mean[i] + weight * member.to_atlas.field().value().vectors[i];
  }
  for (Member& member : members) {
    DisplacementField field = member.to_atlas.field().value();
    for (std::size_t i = 0; i < mean.size(); ++i) {
      // What differs between the sides cancels in the mirror images.
      Site site = lattice.site_of(i);
      site.x = lattice.size.x - 1 - site.x;
      const Float3 other = mean[lattice.node(site)];
      field.vectors[i] =
          field.vectors[i] -
          (is_mirrored ? 0.5F * (mean[i] + Float3{-other.x, other.y, other.z}) : mean[i]);
    }
    member.to_atlas = {member.to_atlas.before(), std::move(field)};
  }
}

/// A sum for each cell and label. Few labels occur in any run of cells, so only these take room.
class LabelSums {
 public:
  explicit LabelSums(std::size_t cells) : runs_(divide_up(cells, kRunCells)) {}

  /// Adds to a cell and to the next one along x, which mostly lie in one run.
  void add(std::uint32_t cell, std::uint32_t next, std::uint16_t label, float own, float of_next) {
    Run* run = &run_of(cell, label);
    run->sums[cell % kRunCells] += own;
    if (next / kRunCells != cell / kRunCells) run = &run_of(next, label);
    run->sums[next % kRunCells] += of_next;
  }

  /// Calls `visit(label, sum)`.
  template <class Visit>
  void for_labels(std::uint32_t cell, const Visit& visit) const {
    for (const Run& run : runs_[cell / kRunCells]) visit(run.label, run.sums[cell % kRunCells]);
  }

 private:
  static constexpr std::size_t kRunCells = 16;
  struct Run {
    std::uint16_t label;
    std::array<float, kRunCells> sums;
  };

  Run& run_of(std::uint32_t cell, std::uint16_t label) {
    std::vector<Run>& runs = runs_[cell / kRunCells];
    for (Run& run : runs) {
      if (run.label == label) return run;
    }
    return runs.emplace_back(Run{label, {}});
  }

  std::vector<std::vector<Run>> runs_;
};

/// A voxel, or a part of one, in the atlas's space.
struct Located {
  Float3 position;
  std::uint16_t label;
};

/// Spreads the volume of each over the eight cells around it, with trilinear weights.
void spread(std::span<const Located> voxels, float volume, const Lattice3& cells, LabelSums& sums) {
  for (const auto& [position, label] : voxels) {
    const Corners corners = cells.around(position);
    if (corners.slope.x == 0 || corners.slope.y == 0 || corners.slope.z == 0) continue;
    for (unsigned i = 0; i < 8; i += 2) {
      sums.add(corners.node(i), corners.node(i + 1), label, volume * corners.weight(i),
               volume * corners.weight(i + 1));
    }
  }
}

/// Adds the volumes of a member's labels to the sums.
void splat(const Member& member, const ProbabilityMap& map, LabelSums& sums) {
  const Grid& grid = member.map->grid;
  const std::optional<DisplacementField>& field = member.to_atlas.field();
  const Affine& affine = member.to_atlas.before();
  const std::size_t stride =
      stride_for(*member.map, field ? kMaking.fine_spacing : kMaking.rough_spacing);
  // A voxel that is longer than a cell is taken in parts, or it would leave cells empty.
  Vector3 parts = grid.spacing();
  for (double& own : parts) own = std::ceil(own / map.spacing - 0.1);
  for (double& own : parts) own = std::max(own, 1.0);
  const Lattice3 within = Lattice3::of(parts, Vector3{}, 1);
  std::vector<Vector3> offsets;
  for (std::size_t i = 0; i < within.nodes(); ++i) {
    Vector3& offset = offsets.emplace_back(Float3::at(within.site_of(i)).as<Vector3>());
    for (std::size_t axis = 0; axis < 3; ++axis)
      offset[axis] = (offset[axis] + 0.5) / parts[axis] - 0.5;
  }
  const auto volume =
      static_cast<float>(grid.voxel_volume_mm3() * affine.determinant() *
                         static_cast<double>(stride * stride * stride) / within.nodes());
  const FloatAffine from_indices = FloatAffine::of(affine * Affine::of(grid));
  const Bounds reached = bounds_of(map).grown_by(kMaking.longest_displacement);
  const Lattice3 cells = map.lattice();
  const auto locate = [&](const Bounds& some, std::vector<Located>& found) {
    found.clear();
    member.map->for_voxels(some, stride, [&](const Vector3& indices, std::uint16_t label) {
      for (const Vector3& offset : offsets) {
        const Float3 position = from_indices(Float3::of(indices + offset));
        if (reached.holds(position.as<Vector3>()))
          found.push_back({field ? field->view()(position) : position, label});
      }
    });
  };
  // Slices are located side by side, but added in their order, so that the sums' rounding is fixed.
  constexpr std::size_t kSlicesAtOnce = 16;
  std::array<std::vector<Located>, kSlicesAtOnce> slices;
  const auto last = static_cast<std::size_t>(member.valid.high[2]);
  for (auto z = static_cast<std::size_t>(member.valid.low[2]); z <= last;
       z += kSlicesAtOnce * stride) {
    const std::size_t count = std::min((last - z) / stride + 1, kSlicesAtOnce);
    for_pieces(count, 1, [&](Range i) {
      Bounds slice = member.valid;
      slice.low[2] = slice.high[2] = static_cast<double>(z + i.begin * stride);
      locate(slice, slices[i.begin]);
    });
    for (std::size_t i = 0; i < count; ++i) spread(slices[i], volume, cells, sums);
  }
}

}  // namespace

std::optional<std::uint16_t> index_labels(std::span<std::uint16_t> numbers,
                                          std::span<const std::optional<std::uint16_t>> indices) {
  for (std::uint16_t& number : numbers) {
    const std::optional<std::uint16_t> index = indices[number];
    if (!index) return number;
    number = *index;
  }
  return std::nullopt;
}

LabelMass::LabelMass(const LabelMap& map, const LabelTable& table,
                     const std::function<bool(const AtlasLabel&)>& is_wanted) {
  std::vector<std::uint8_t> wanted(table.labels.size());
  std::ranges::transform(table.labels, wanted.begin(), is_wanted);
  double count = 0;
  map.for_voxels(Bounds::of(map.grid.extent), 1, [&](const Vector3& voxel, std::uint16_t label) {
    if (wanted[label] == 0) return;
    centroid = centroid + voxel;
    indices.add(voxel);
    ++count;
  });
  centroid = map.grid.position(1 / std::max(count, 1.0) * centroid);
  volume = count * map.grid.voxel_volume_mm3();
}

LabelMass organ_of(const LabelMap& map, const LabelTable& table) {
  return {map, table, [&](const AtlasLabel& label) { return table.zone_of(label) == Zone::organ; }};
}

ScatteredSamples Member::samples(const LabelTable& table,
                                 const std::function<bool(const Vector3&)>& wanted) const {
  ScatteredSamples found{{}, {}, table.intensity_classes.size()};
  map->for_voxels(
      valid, stride_for(*map, kMaking.affine_spacing),
      [&](const Vector3& indices, std::uint16_t label) {
        const Vector3 position = map->grid.position(indices);
        if (!wanted(position)) return;
        found.positions.push_back(Float3::of(position));
        found.bins.push_back(static_cast<std::uint8_t>(table.labels[label].intensity_class));
      });
  return found;
}

Atlas average_maps(const AtlasPlan& plan, std::span<const Member> members) {
  Atlas atlas = plan.shape;
  const LabelTable& table = atlas.description.table;
  const Lattice3 cells = atlas.map.lattice();
  LabelSums sums(cells.nodes());
  for (const Member& member : members) splat(member, atlas.map, sums);

  const auto index_of = table.indices_by_number();
  std::vector<std::size_t> mirrored;
  for (const AtlasLabel& label : table.labels)
    mirrored.push_back(label.mirror ? index_of[*label.mirror].value() : mirrored.size());
  const double spacing = atlas.map.spacing;
  const auto least = static_cast<float>(kMaking.least_coverage * spacing * spacing * spacing *
                                        static_cast<double>(members.size()));
  atlas.fill(kMaking.weight_step, [&, is_mirrored = table.has_mirrors()](Site site,
                                                                         float* weights) {
    sums.for_labels(cells.node(site), [&](std::size_t label, float sum) { weights[label] = sum; });
    site.x = cells.size.x - 1 - site.x;
    if (is_mirrored) {
      sums.for_labels(cells.node(site),
                      [&](std::size_t label, float sum) { weights[mirrored[label]] += sum; });
    }
    const float total = std::accumulate(weights, weights + mirrored.size(), 0.0F);
    weights[plan.unseen] = std::max(least - total, 0.0F);
  });
  return atlas;
}

Atlas make_atlas(const AtlasPlan& plan, std::span<Member> members, const OnRound& on_round) {
  Atlas mean = average_maps(plan, members);
  for (std::size_t round = 0; round < kMaking.rounds.size(); ++round) {
    on_round(static_cast<int>(round), kMaking.rounds.size());
    const double finest = kMaking.rounds[round];
    const AtlasPyramid atlas(std::move(mean));
    for_pieces(members.size(), 1, [&](Range own) {
      MemberRegistration registration(members[own.begin], atlas);
      finest == 0 ? registration.align() : registration.deform(finest);
    });
    finest == 0 ? remove_mean_size(members)
                : remove_mean_displacement(members, plan.shape.description.table.has_mirrors());
    mean = average_maps(plan, members);
  }
  return mean;
}

}  // namespace voxseg
