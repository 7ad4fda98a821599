#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "app/commands.hpp"
#include "app/json.hpp"
#include "core/base/error.hpp"

namespace voxseg::app {
namespace {

/// The side that each axis points to most, such as "LPS".
std::string orientation_of(const Grid& grid) {
  std::string letters;
  for (const Vector3& step : grid.steps) {
    const auto axis =
        std::ranges::max_element(step, {}, [](double mm) { return std::abs(mm); }) - step.begin();
    letters += (step[axis] > 0 ? "RAS" : "LPI")[axis];
  }
  return letters;
}

void print_json(const io::Input& input, const std::optional<io::LoadedImage>& loaded) {
  const io::Header& header = input.header;
  Json json{{"file_format", header.format}};
  if (loaded) {
    json.update(json_of(header.geometry.grid));
    json.update({{"orientation", orientation_of(header.geometry.grid)},
                 {"type", name_of(header.type)},
                 {"volumes", header.volumes},
                 {"channels", header.channels},
                 {"range", {loaded->lowest, loaded->highest}},
                 {"no_data_voxels", loaded->no_data_voxels}});
  }
  for (const io::SeriesSummary& series : input.series) {
    json["series"].push_back({{"id", series.id},
                              {"uid", series.uid},
                              {"modality", series.modality},
                              {"description", series.description},
                              {"size", series.extent.axes()},
                              {"volumes", series.volumes},
                              {"remark", series.remark}});
  }
  std::cout << to_text(json);
}

void print_text(const io::Input& input, const std::optional<io::LoadedImage>& loaded,
                std::size_t volume) {
  const auto line = [](std::string_view name, const auto& value) {
    std::cout << fmt::format("{:<13}{}\n", name, value);
  };
  const io::Header& header = input.header;
  line("format", header.format);
  for (const io::SeriesSummary& series : input.series) line("series", to_string(series));
  if (!loaded) return;
  const Grid& grid = header.geometry.grid;
  line("size", to_string(grid.extent));
  line("spacing", fmt::format("{:g} mm", fmt::join(grid.spacing(), " x ")));
  line("orientation", orientation_of(grid));
  line("origin", to_string(grid.origin) + " mm (RAS)");
  line("steps", fmt::format("{} {} {} mm", to_string(grid.steps[0]), to_string(grid.steps[1]),
                            to_string(grid.steps[2])));
  line("type", name_of(header.type));
  std::string range = std::isnan(loaded->lowest)
                          ? "none"
                          : fmt::format("{:.9g} to {:.9g}", loaded->lowest, loaded->highest);
  if (header.volumes > 1) {
    line("volumes", header.volumes);
    range += fmt::format(" in volume {}", volume);
  }
  if (header.channels > 1) {
    line("channels", header.channels);
    range += " in the first channel";
  }
  line("range", range);
  line("no data", fmt::format("{} voxels", loaded->no_data_voxels));
}

}  // namespace

void run(const InfoCommand& command, Context& context) {
  const io::Input input = io::open_input(command.input, command.selection);
  std::optional<io::LoadedImage> loaded;
  if (input.read) {
    loaded = concerning(command.input, [&] {
      return io::to_image(read_logged(input, "input", context), input.header.geometry.grid,
                          io::Zeros::keep);
    });
  }
  if (command.json) return print_json(input, loaded);
  print_text(input, loaded, command.selection.volume.value_or(0));
  if (!loaded) context.log.info("--series ID shows one of them");
}

}  // namespace voxseg::app
