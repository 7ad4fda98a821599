#include "core/fit/head/structures.hpp"

#include "core/ops/convert/convert.hpp"

namespace voxseg {

Structures find_structures(const Head& head, const Scan& scan, const Model& tissues) {
  Volume<Label> chosen = choose_parts(scan, head.parts);
  // Each is expected to be about like grey matter, which only sets the units of its sums.
  Model parts{tissues.is_full, {}};
  std::vector<std::uint16_t> numbers{kOutside};
  for (const Part& part : std::span(kParts).subspan(1)) {
    if (part.tissue == Tissue::none) break;
    Gaussian& own = parts.classes.emplace_back(tissues.classes[1]);
    own.label = numbers.emplace_back(part.number);
    own.name = part.name;
  }
  std::vector<ClassSummary> summaries = summarise(scan, chosen, parts);
  std::erase_if(summaries, [](const ClassSummary& row) {
    return structure_of(kParts[part_numbered(static_cast<std::uint32_t>(row.label))]) != row.label;
  });
  relabel(scan, chosen, numbers, chosen);
  return {scan.queue->take(std::move(chosen)), std::move(summaries)};
}

}  // namespace voxseg
