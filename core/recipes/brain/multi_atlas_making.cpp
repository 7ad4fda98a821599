#include "core/recipes/brain/multi_atlas_making.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/atlas/label_fusion.hpp"
#include "core/ops/distance/distance.hpp"
#include "core/recipes/brain/parcels.hpp"

namespace voxseg {
namespace {

/// Some of FreeSurfer's numbers, and their code from 0 to 1. Neighbours differ in a channel or
/// more.
struct Coded {
  std::vector<std::uint16_t> numbers;
  std::array<double, kFeatureChannels> code;
};

std::map<std::uint16_t, Features> codes_from(std::initializer_list<Coded> groups) {
  std::map<std::uint16_t, Features> codes;
  for (const auto& [numbers, code] : groups) {
    Features bytes = 0;
    for (int k = 0; k < kFeatureChannels; ++k)
      bytes |= static_cast<Features>(std::lround(code[k] * kLargestCode)) << 8 * k;
    for (const std::uint16_t number : numbers) codes[number] = bytes;
  }
  return codes;
}

/// Each nucleus has its own. The cortex lies between white matter and CSF, so that folds which do
/// not correspond pull less.
std::map<std::uint16_t, Features> template_codes() {
  return codes_from({{{2, 41}, {1, 0, 0, 0}},                 // cerebral white matter
                     {{3, 42}, {0.5, 0, 0, 0}},               // cerebral cortex
                     {{4, 5, 14, 15, 43, 44}, {0, 1, 0, 0}},  // ventricles
                     {{7, 46}, {1, 0, 0, 1}},                 // cerebellar white matter
                     {{8, 47}, {0.5, 0, 0, 1}},               // cerebellar cortex
                     {{16}, {1, 1, 0, 1}},                    // brain stem
                     {{28, 60}, {1, 0, 0, 0.5}},              // ventral diencephalon
                     {{10, 49}, {1, 0, 1, 1}},                // thalamus
                     {{11, 50}, {0, 0, 1, 0}},                // caudate
                     {{12, 51}, {0, 0, 1, 1}},                // putamen
                     {{13, 52}, {1, 1, 1, 0}},                // pallidum
                     {{17, 53}, {0.5, 0, 1, 0}},              // hippocampus
                     {{18, 54}, {0.5, 1, 1, 1}},              // amygdala
                     {{26, 58}, {0, 1, 1, 0}}});              // accumbens
}

/// The white surface leads, as it shows the sulci whose banks touch. All within it is filled, so
/// the size of the ventricles does not matter.
std::map<std::uint16_t, Features> parcel_codes() {
  return codes_from(
      {{{2, 4, 5, 10, 11, 12, 13, 26, 28, 41, 43, 44, 49, 50, 51, 52, 58, 60}, {1, 0.3, 0, 0}},
       {{3, 42}, {0, 0.3, 0, 0}},               // cerebral cortex
       {{17, 18, 53, 54}, {0, 0.3, 1, 0}},      // hippocampus and amygdala
       {{7, 8, 16, 46, 47}, {0, 0, 0, 0.7}}});  // cerebellum and brain stem
}

Lattice3 box_of(const Vector3& origin, const Vector3& sides) {
  return Lattice3::of(1 / MultiAtlas::kSpacingMm * sides + Vector3{1, 1, 1}, origin,
                      MultiAtlas::kSpacingMm);
}

struct MultiAtlasParameters {
  /// In the template's millimetres. This box covers its grid, with nodes on the faces of the
  /// modulated maps' voxels.
  Vector3 template_origin{-102.75, -138.75, -96.75};
  Vector3 template_sides{204, 240, 216};
  /// This one has a margin around the cerebrum, and lies evenly about x = 0.
  Vector3 parcel_origin{-84, -120, -72};
  Vector3 parcel_sides{168, 216, 168};
  /// The moments are those of every so many voxels along each axis.
  std::size_t stride = 2;
  /// A vote favours the large parcels, as more maps agree on them. So a parcel's weight is its
  /// volume to this power. Chosen on the real heads of docs/accuracy.md.
  float size_exponent = -0.4F;
};
constexpr MultiAtlasParameters kMaking;

constexpr int kThousand = 1000;

bool is_parcel(std::uint16_t number) {
  return number > kThousand && number % kThousand != 0;
}

std::size_t side_of(std::uint16_t number) {
  return number / kThousand % 2 == 1 ? 0 : 1;
}

/// A map's structures, as a scan's would be.
class MapStructures {
 public:
  explicit MapStructures(const LabelMap& map) : grid_(map.grid), indices_(map.labels.size()) {
    const LabelTable table = built_in_description().table;
    const std::vector<std::uint16_t> of_labels = table.structure_indices();
    numbers_ = structure_numbers(table);
    std::ranges::transform(map.labels, indices_.begin(), [&](std::uint16_t label) {
      return static_cast<Label>(of_labels[label]);
    });
    std::vector<LabelledPoint> points;
    map.for_voxels(Bounds::of(grid_.extent), kMaking.stride,
                   [&](const Vector3& at, std::size_t label) {
                     points.push_back({grid_.position(at), numbers_[of_labels[label]]});
                   });
    moments_ = brain_moments(std::move(points));
  }

  [[nodiscard]] const LabelMoments& moments() const { return moments_; }

  [[nodiscard]] std::vector<Features> features(const MultiAtlas& atlas,
                                               const Affine& to_map) const {
    Queue queue;
    const Volume<Label> labels = queue.upload(grid_.extent, indices_.span());
    return queue.read(
        features_of({&queue, grid_, {}, {}, labels, {}}, labels, numbers_, atlas, to_map).nodes);
  }

 private:
  Grid grid_;
  Buffer<Label> indices_;
  std::vector<std::uint16_t> numbers_;
  LabelMoments moments_;
};

/// At each node, the tag of the nearest of the seeds that has a height.
std::vector<Label> territories_of(const Grid& grid, std::span<Parabola> seeds,
                                  const Lattice3& lattice, const Affine& to_map) {
  Queue queue;
  take_lower_envelope({&queue, grid, {}, {}, queue.make<Label>(grid.extent), {}},
                      queue.upload(grid.extent, seeds));
  const Affine to_indices = Affine::of(grid).inverse() * to_map;
  const Lattice3 voxels = Lattice3::of(grid.extent.axes(), Vector3{}, 1);
  return map_items(lattice.nodes(), [&](std::size_t node) {
    const Vector3 at = to_indices(lattice.node_position(node).as<Vector3>());
    return static_cast<Label>(seeds[voxels.around(Float3::of(at)).nearest()].tag % Parabola::kTags);
  });
}

}  // namespace

MultiAtlas make_template(const Grid& grid, Buffer<std::uint16_t> numbers) {
  const MapStructures map(HeadAtlasMaker().convert(grid, std::move(numbers)));
  MultiAtlas atlas{"", box_of(kMaking.template_origin, kMaking.template_sides), map.moments(),
                   template_codes()};
  atlas.maps.push_back({map.features(atlas, {})});
  return atlas;
}

ParcelAtlasMaker::ParcelAtlasMaker(std::span<const AtlasLabel> labels, const LabelMoments& space)
    : atlas_{"", box_of(kMaking.parcel_origin, kMaking.parcel_sides), space, parcel_codes()} {
  for (const AtlasLabel& label : labels) labels_.emplace(label.number, label);
}

Label ParcelAtlasMaker::pair_of(std::uint16_t number) {
  const int left = number - kThousand * static_cast<int>(side_of(number));
  const auto known =
      std::ranges::find(atlas_.pairs, left, [](const auto& pair) { return pair[0].number; });
  if (known != atlas_.pairs.end()) return static_cast<Label>(known - atlas_.pairs.begin() + 1);
  if (atlas_.pairs.size() == MultiAtlas::kMostPairs) {
    throw input_error(fmt::format("it has more than {} parcels on a side", MultiAtlas::kMostPairs),
                      "Merge some");
  }
  const auto named = [&](int own) {
    if (own <= UINT16_MAX && labels_.contains(static_cast<std::uint16_t>(own)))
      return labels_.at(static_cast<std::uint16_t>(own));
    throw input_error(
        fmt::format("it has the parcel {}, and {} has no name", number,
                    own == number ? "that" : fmt::format("its mirror image, {},", own)),
        "Give --labels a table with the number and the name of each parcel on both sides");
  };
  atlas_.pairs.push_back({named(left), named(left + kThousand)});
  volumes_mm3_.push_back(0);
  return static_cast<Label>(atlas_.pairs.size());
}

void ParcelAtlasMaker::add(const Grid& grid, Buffer<std::uint16_t> numbers) {
  std::vector<Label> pairs(kAllCodes);
  std::vector<Parabola> seeds(numbers.size(), {Parabola::kNone, 0});
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::uint16_t number = numbers[i];
    if (number >= kThousand) numbers[i] = kCortexNumbers[side_of(number)];
    if (!is_parcel(number)) continue;
    if (pairs[number] == 0) pairs[number] = pair_of(number);
    seeds[i] = {0, pairs[number]};
    volumes_mm3_[pairs[number] - 1] += grid.voxel_volume_mm3();
  }
  if (std::ranges::max(pairs) == 0) {
    throw input_error("it has no parcels, whose numbers are over 1000",
                      "Give label maps such as FreeSurfer's aparc+aseg");
  }
  const MapStructures map(heads_.convert(grid, std::move(numbers)));
  const Affine to_map = match_moments(atlas_.moments, map.moments());
  atlas_.maps.push_back(
      {map.features(atlas_, to_map), territories_of(grid, seeds, atlas_.lattice, to_map)});
}

MultiAtlas ParcelAtlasMaker::make() && {
  const std::size_t count = atlas_.pairs.size();
  const double mean =
      std::reduce(volumes_mm3_.begin(), volumes_mm3_.end()) / static_cast<double>(count);
  // The pairs came in the order of the voxels, and are to be in that of their numbers.
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return atlas_.pairs[i][0].number; });
  std::vector<std::array<AtlasLabel, 2>> pairs;
  std::vector<Label> places(count + 1);
  for (const std::size_t i : order) {
    pairs.emplace_back(atlas_.pairs[i])[0].weight =
        portable_power(static_cast<float>(volumes_mm3_[i] / mean), kMaking.size_exponent);
    places[i + 1] = static_cast<Label>(pairs.size());
  }
  atlas_.pairs = std::move(pairs);
  for (MultiAtlas::Map& map : atlas_.maps) {
    for (Label& pair : map.territories) pair = places[pair];
  }
  return std::move(atlas_);
}

}  // namespace voxseg
