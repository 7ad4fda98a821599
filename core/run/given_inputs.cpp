#include "core/run/given_inputs.hpp"

#include <set>

#include "core/io/dicom/folder.hpp"
#include "core/io/numbered_files.hpp"

namespace voxseg::run {
namespace {

bool look_like_slices(const std::vector<io::Path>& inputs, io::Selection selection) {
  if (inputs.size() < 3) return false;
  const io::Path pattern = io::pattern_of(inputs.front());
  const auto is_alike = [&](const io::Path& path) { return io::pattern_of(path) == pattern; };
  if (!std::ranges::all_of(inputs, is_alike) || inputs.front() == inputs.back()) return false;
  selection.is_inspection = true;
  return !io::differ_as_channels(inputs.front(), inputs.back()) &&
         io::open_input(inputs.front(), selection).header.geometry.grid.extent.z == 1;
}

}  // namespace

std::vector<std::optional<std::size_t>> first_parts(const std::vector<io::Path>& paths) {
  constexpr std::array<std::pair<const char*, const char*>, 5> kHeaderSuffixes{
      {{".img", ".hdr"}, {".mat", ".hdr"}, {".raw", ".mhd"}, {".zraw", ".mhd"}, {".raw", ".nhdr"}}};
  std::vector<std::optional<std::size_t>> firsts = io::dicom::first_slices(paths);
  const std::set given(paths.begin(), paths.end());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    for (const auto& [own, header] : kHeaderSuffixes) {
      if (const auto partner = io::partner_of(paths[i], own, header);
          partner && given.contains(*partner))
        firsts[i].reset();
    }
  }
  return firsts;
}

std::vector<io::Path> distinct_inputs(const SubjectRequest& request) {
  if (request.series.size() > 1 || !request.in_memory.empty()) return request.inputs;
  const std::vector<std::optional<std::size_t>> firsts = first_parts(request.inputs);
  std::vector<io::Path> inputs;
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    if (firsts[i] == i) inputs.push_back(request.inputs[i]);
  }
  if (!request.selection.all_volumes && look_like_slices(inputs, request.selection)) {
    throw input_error(
        fmt::format("it is one of {} numbered pictures, which would become channels and not slices",
                    inputs.size()),
        "Name their folder to stack them, or add --channels")
        .about(inputs.front());
  }
  return inputs;
}

}  // namespace voxseg::run
