#include "tests/parity/operations.hpp"

#include <map>
#include <numeric>
#include <random>

#include "core/ops/bias/bias.hpp"
#include "core/ops/denoise/denoise.hpp"
#include "core/ops/fractions/fractions.hpp"
#include "core/ops/histogram/histogram.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/outliers/outliers.hpp"
#include "core/ops/posteriors/posteriors.hpp"
#include "core/ops/regroup/regroup.hpp"
#include "core/ops/rims/arithmetic.hpp"
#include "core/ops/rims/rims.hpp"
#include "core/ops/summary/summary.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

std::vector<float> numbers_between(std::size_t count, float low, float high) {
  std::mt19937 random(3);
  std::vector<float> numbers(count);
  for (float& number : numbers) number = std::uniform_real_distribution(low, high)(random);
  return numbers;
}

/// A trial on a device, with what its operations take.
struct Bed {
  Bed(Device& device, const TrialKind& kind)
      : trial(kind),
        loaded(device, trial.voxels(), 4 * (2 * kind.channels + kind.classes) + 8),
        scan(loaded.scan),
        windows(loaded.host.windows),
        likeness{0.1F / static_cast<float>(kind.channels), 0.75F},
        scales(numbers_between(kind.channels, 0.1F / static_cast<float>(kind.classes),
                               0.17F / static_cast<float>(kind.classes))),
        places(kind.classes),
        codes(kind.extent.voxels()) {
    std::iota(places.rbegin(), places.rend(), 0);
    // Runs, and codes on both sides of those that a GPU counts in shared memory.
    for (std::size_t i = 0; i < codes.size(); ++i)
      codes[i] = static_cast<std::uint16_t>(i % 50 < 30 ? i / 7 % 300 : i * i);
  }

  template <class T>
  std::vector<T> download(const Volume<T>& volume) const {
    std::vector<T> values(volume.count() * codes.size());
    scan.queue->download(volume, std::span(values));
    return values;
  }
  [[nodiscard]] std::vector<std::int64_t> histogram() const {
    return count_codes(scan, scan.queue->upload(scan.grid.extent, std::span(codes)));
  }

  Trial trial;
  Loaded loaded;
  const Scan& scan;
  const std::vector<Window>& windows;
  Likeness likeness;
  std::vector<float> scales;
  std::vector<std::uint8_t> places;
  std::vector<std::uint16_t> codes;
};

/// The bytes of each operation's results, by its name.
struct Results : std::map<std::string, std::string> {
  template <class T>
  void note(const std::string& name, const std::vector<T>& values) {
    (*this)[name].append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  }
};

/// Any marks of layers will do, and these are dense enough for some to take effect.
std::vector<Label> dense_marks(std::size_t voxels) {
  std::vector<Label> marks(voxels);
  for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = i * i % 11 > 1 ? 2 : 0;
  return marks;
}

/// The faster forms sift the voxels, and must lose none. `samples` are those of `floats`.
void check_rims(const Bed& bed, const Scan& floats, const std::vector<float>& samples) {
  const Patch patch = patch_of(bed.trial.image);
  const Site thickest{2, 4, 3};
  ClampedSamples clamped{
      {samples.data(), true}, static_cast<std::uint32_t>(floats.channels()), bed.codes.size(), {}};
  std::ranges::copy(bed.windows, std::begin(clamped.windows));
  const std::vector<Label> marks = dense_marks(bed.codes.size());
  std::vector<Label> layers(marks.size());
  std::vector<Label> dissolved(marks.size());
  const FindLayers find{{clamped, bed.trial.terms}, thickest, kMaxClasses, layers.data()};
  for (std::size_t voxel = 0; voxel < marks.size(); ++voxel) {
    find(patch, patch.site_of(voxel));
    DissolveRims{marks.data(), dissolved.data()}(patch, patch.site_of(voxel));
  }
  CHECK((bed.download(find_layers(floats, bed.windows, bed.trial.terms, thickest, kMaxClasses)) ==
         layers));
  const Volume<Label> given = floats.queue->upload(floats.grid.extent, std::span(marks));
  CHECK((bed.download(dissolve_layers(floats, given)) == dissolved));
}

void note_corrections(const Bed& bed, Results& results) {
  const Scan floats = in_floats(bed.scan);
  results.note("floats", bed.download(Volume<float>(floats.samples)));
  results.note("denoising", bed.download(non_local_means(floats, bed.likeness, bed.scales)));
  std::vector<BiasPolynomial> fields(floats.channels(),
                                     {{{20, 0.04F, 1}, {9, 0.1F, 0.8F}, {5, 0.07F, 1}}, {}, 900});
  const std::vector<float> numbers = numbers_between(fields.size() * kBiasTerms, -0.5F, 0.5F);
  for (std::size_t i = 0; i < fields.size(); ++i)
    std::copy_n(&numbers[i * kBiasTerms], kBiasTerms, std::begin(fields[i].coefficients));
  results.note("the field", bed.download(draw_bias(floats, fields)));
  divide_bias(floats, fields);
  const Lattice3 lattice = Lattice3::of(std::array{7, 5, 4}, Vector3{-2, 1, 0}, 5);
  const BiasDetail detail{lattice,
                          numbers_between(lattice.nodes(), -0.2F, 0.2F),
                          {{0.9F, 0.1F, 0}, {-0.1F, 1.1F, 0}, {0, 0.2F, 1}, {1, -2, 0.5F}}};
  const Volume<float> factors = draw_bias(floats.channel(0), std::span(fields).first(1));
  draw_detail(floats, detail, factors);
  results.note("the field with its detail", bed.download(factors));
  divide_detail(floats.channel(0), detail, fields.front().zero);
  to_values(floats);
  results.note("corrected values", bed.download(Volume<float>(floats.samples)));
}

void note_maps(Bed& bed, Results& results) {
  const Scan& scan = bed.scan;
  const Trial& trial = bed.trial;
  for (const bool has_lone_classes : {true, false}) {
    const Mixes mixes =
        find_mixes(scan, bed.windows, trial.terms, trial.rule.weights, has_lone_classes);
    results.note(has_lone_classes ? "fractions" : "fractions of neighbours",
                 bed.download(fractions_of(scan, mixes, bed.places)));
  }
  const Volume<Label> layers = find_layers(scan, bed.windows, trial.terms, {2, 4, 3}, kMaxClasses);
  results.note("layers", bed.download(layers));
  results.note("rims", bed.download(dissolve_layers(scan, layers)));
  const std::vector<Label> marks = dense_marks(bed.codes.size());
  const Volume<Label> dissolved =
      dissolve_layers(scan, scan.queue->upload(scan.grid.extent, std::span(marks)));
  results.note("rims", bed.download(dissolved));
  for (const std::size_t volumes : {bed.places.size(), std::size_t{0}}) {
    const PosteriorVolumes maps = find_posteriors(bed.loaded.passes, trial.terms, trial.rule,
                                                  dissolved, std::span(bed.places).first(volumes));
    results.note("uncertainty", bed.download(maps.uncertainty));
    results.note("posteriors", bed.download(maps.posteriors));
  }
}

void note_regrouping(const Bed& bed, Results& results) {
  constexpr std::size_t kClasses = 2;
  constexpr std::size_t kLabels = 3;
  const Scan& scan = bed.scan;
  const std::vector<float> fractions = numbers_between(kClasses * bed.codes.size(), 0, 0.6F);
  std::vector<std::uint8_t> labels(fractions.size());
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = static_cast<Label>(i / 5 % kLabels);
  const Volume<std::uint8_t> likeliest = scan.queue->upload(scan.grid.extent, std::span(labels));
  const Regrouping given{scan.queue->upload(scan.grid.extent, std::span(fractions)),
                         likeliest,
                         {0, 1, 2, 1, 1, 0},
                         Volume<Label>(likeliest.part(1)),
                         2,
                         3};
  for (const Range groups : {Range{0, 1}, Range{1, 4}})
    results.note("regrouping", bed.download(regroup_fractions(scan, given, groups)));
}

void note_counts(const Bed& bed, Results& results) {
  const Scan& scan = bed.scan;
  results.note("histogram", bed.histogram());
  results.note("beliefs", bed.download(beliefs_in(scan, bed.places.size())));
  for (const std::size_t wanted : {100, 100000}) {
    const VoxelList voxels = sample_voxels(scan, wanted);
    results.note("sample", voxels);
    results.note("samples", samples_at(scan, voxels));
    results.note("residuals",
                 residuals_at(scan, std::vector<Tap<double>>{{{0, 0, 1}, 0.3}, {{}, 1}}, voxels));
    const Neighbourhoods probes =
        neighbourhoods_at(scan, bed.windows, std::vector(scan.channels(), 7.0), voxels);
    results.note("roughness", probes.roughness);
    results.note("local means", probes.local_means);
  }
  const std::vector<Statistics> expected(bed.places.size(), {0, 1020.5, 0.01});
  results.note("statistics", statistics_of(scan, scan.channels() - 1, scan.labels, expected));
  const Scan copy = with_own_labels(scan);
  results.note("outliers", std::vector{label_outliers(copy, bed.windows, 2, 1)});
  results.note("outliers", bed.download(copy.labels));
  std::vector<std::uint16_t> table(kMaxClasses + 1);
  std::iota(table.begin(), table.end(), 65000);
  const Volume<std::uint16_t> wide = scan.make<std::uint16_t>();
  relabel(scan, scan.labels, table, wide);
  results.note("relabelling", bed.download(wide));
}

}  // namespace

std::vector<TrialKind> operation_trials() {
  const auto kind = [](Extent extent, int classes, std::size_t channels, int neighbors) {
    return TrialKind{extent,
                     classes,
                     channels == 1 && classes == 4 ? Storage::codes : Storage::floats,
                     neighbors,
                     Optimizer::icm,
                     channels,
                     channels % 2 == 0,
                     classes % 2 == 1};
  };
  return {kind({1, 1, 1}, 2, 1, 26),    kind({1, 1, 50}, 3, 1, 6),   kind({47, 25, 1}, 4, 2, 18),
          kind({45, 13, 25}, 3, 1, 26), kind({61, 9, 10}, 4, 1, 26), kind({90, 26, 13}, 5, 3, 26),
          kind({9, 5, 4}, 255, 1, 26),  kind({7, 6, 3}, 3, 64, 6),   kind({6, 5, 3}, 140, 2, 26),
          kind({300, 5, 3}, 4, 1, 26)};
}

void check_definitions(Device& device, const TrialKind& kind) {
  INFO(describe(kind));
  const Bed bed(device, kind);
  const Image& image = bed.trial.image;
  const Scan floats = in_floats(bed.scan);
  const std::vector<float> samples = bed.download(Volume<float>(floats.samples));
  std::vector<float> denoised(samples.size());
  const Denoise denoise{bed.likeness, samples.data(), static_cast<std::uint32_t>(kind.channels),
                        bed.scales.data(), denoised.data()};
  std::vector<std::int64_t> counts(kAllCodes);
  VoxelList inside;
  std::vector<float> first_channel;
  cpu::run_with_fastest([&] {
    for (std::size_t voxel = 0; voxel < image.labels.size(); ++voxel)
      denoise(patch_of(image), site_of(voxel, kind.extent));
  });
  for (std::size_t voxel = 0; voxel < image.labels.size(); ++voxel) {
    if (image.labels[voxel] == kOutside) continue;
    ++counts[bed.codes[voxel]];
    inside.push_back(voxel);
    first_channel.push_back(image.with_channel(0, [&](auto all) -> float { return all[voxel]; }));
  }
  CHECK((bed.download(non_local_means(floats, bed.likeness, bed.scales)) == denoised));
  check_rims(bed, floats, samples);
  CHECK((bed.histogram() == counts));
  CHECK(bed.scan.domain->inside_voxels() == inside.size());
  CHECK((sample_voxels(bed.scan, inside.size()) == inside));
  CHECK(std::ranges::includes(inside, sample_voxels(bed.scan, 50)));
  CHECK((samples_at(bed.scan.channel(0), inside) == first_channel));
  CHECK((bed.download(beliefs_in(bed.scan, kind.classes)) == certain_beliefs(image, kind.classes)));
}

Usage check_same_operations(Device& first, Device& second, const TrialKind& kind) {
  INFO(describe(kind));
  const auto run = [&](Device& device) {
    Bed bed(device, kind);
    Results results;
    note_corrections(bed, results);
    note_maps(bed, results);
    note_regrouping(bed, results);
    note_counts(bed, results);
    return std::pair(results, bed.loaded.queue->usage());
  };
  const auto [tested, usage] = run(first);
  for (const auto& result : run(second).first) {
    INFO(result.first);
    CHECK((tested.at(result.first) == result.second));
  }
  return usage;
}

}  // namespace voxseg::test
