#include "core/ops/resample/resample.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

/// Calls `form(slab, the operation's base)` for each slab of `result`.
template <class Form>
void run_resampling(Queue& queue, const Extent& from, const IndexMap& map, const Operand& result,
                    const Form& form) {
  const Table<const Float3> vectors = queue.share(map.vectors);
  Resampling base{{{}, {map.lattice, map.vectors.empty() ? nullptr : vectors.data()}, {}},
                  {static_cast<std::int32_t>(from.x), static_cast<std::int32_t>(from.y),
                   static_cast<std::int32_t>(from.z)}};
  for (std::size_t i = 0; i < 3; ++i) {
    *std::ranges::copy(map.before.rows[i], base.position.before[i]).out = map.before.translation[i];
    *std::ranges::copy(map.after.rows[i], base.position.after[i]).out = map.after.translation[i];
  }
  // The labels only give the slabs their shape.
  const Footprint footprint{.labels = queue.make<Label>(result.volume.extent()),
                            .operands = {result},
                            .reads_labels = false};
  queue.run(footprint, [&](const Slab& slab) { form(slab, base); });
}

}  // namespace

template <class T>
Volume<T> resample_nearest(Queue& queue, std::span<const T> source, const Extent& from,
                           const IndexMap& map, const Extent& onto) {
  const Table<const T> held = queue.share(source);
  Volume<T> result = queue.make<T>(onto);
  run_resampling(queue, from, map, writes(result), [&](const Slab& slab, const Resampling& base) {
    apply(ResampleNearest<T>{base, held.data(), slab[result]}, slab);
  });
  return result;
}

template Volume<Label> resample_nearest(Queue&, std::span<const Label>, const Extent&,
                                        const IndexMap&, const Extent&);
template Volume<std::uint16_t> resample_nearest(Queue&, std::span<const std::uint16_t>,
                                                const Extent&, const IndexMap&, const Extent&);

Volume<float> resample_linear(Queue& queue, const Image& source, std::size_t channel,
                              const IndexMap& map, const Extent& onto, std::size_t part_bytes) {
  const Extent from = source.grid.extent;
  const std::size_t slice = from.x * from.y;
  Volume<float> result = queue.make<float>(onto);
  source.with_channel(channel, [&]<class T>(std::span<const T> samples) {
    // Two of a part's slices are its halo.
    const std::size_t most_held = part_bytes / (slice * (sizeof(T) + sizeof(Label)));
    const std::size_t slices =
        most_held >= from.z ? from.z : std::max<std::size_t>(most_held, 3) - 2;
    for (std::size_t z = 0; z < from.z; z += slices) {
      const Range own{z * slice, std::min(z + slices, from.z) * slice};
      const Range held{own.begin - std::min(own.begin, slice),
                       std::min(own.end + slice, samples.size())};
      const Table<const T> values = queue.share(samples.subspan(held.begin, held.size()));
      const Table<const Label> has_data =
          queue.share(source.labels.span().subspan(held.begin, held.size()));
      run_resampling(queue, from, map, z == 0 ? writes(result) : updates(result),
                     [&](const Slab& slab, const Resampling& base) {
                       apply(ResampleLinear{base,
                                            own.begin,
                                            own.end,
                                            held.begin,
                                            {values.data(), std::is_same_v<T, float>},
                                            has_data.data(),
                                            slab[result]},
                             slab);
                     });
    }
  });
  return result;
}

}  // namespace voxseg
