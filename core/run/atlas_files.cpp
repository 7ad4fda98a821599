#include "core/run/atlas_files.hpp"

#include "core/io/byte_source.hpp"
#include "core/io/seal.hpp"
#include "core/recipes/brain/head_atlas.hpp"
#include "core/run/label_rows.hpp"
#include "core/run/replacing.hpp"
#include "core/run/subject.hpp"

namespace voxseg::run {
namespace {

/// `needs_sides` if a map that states no orientation could be mirrored the wrong way.
template <class Maker>
std::vector<LabelMap> read_label_maps(const AtlasRequest& request, const Maker& maker,
                                      bool needs_sides, Context& context) {
  std::vector<LabelMap> maps;
  for (const io::Path& path : request.maps) {
    maps.push_back(concerning(path, [&] {
      SubjectRequest file;
      file.init = file.inputs.emplace_back(path);
      file.selection.palette = io::Palette::indices;
      const Subject subject(file);
      const io::Geometry& geometry = subject.geometry();
      if (needs_sides && !(geometry.is_placed && geometry.knows_sides)) {
        throw input_error("it states no orientation, so left and right are not known",
                          "Correct its header, or leave out the table's mirrors");
      }
      return maker.convert(geometry.grid, subject.load_init(context));
    }));
  }
  return maps;
}

Atlas make_head_atlas(const AtlasRequest& request, Context& context, const OnRound& on_round) {
  const HeadAtlasMaker maker;
  return maker.make(read_label_maps(request, maker, false, context), on_round);
}

Atlas make_organ_atlas(const AtlasRequest& request, const io::Path& table, Context& context,
                       const OnRound& on_round) {
  const std::vector<LabelRow> rows = read_label_rows(table, context);
  const OrganAtlasMaker maker(rows);
  const bool has_mirrors =
      std::ranges::any_of(rows, [](const LabelRow& row) { return row.label.mirror.has_value(); });
  std::vector<LabelMap> maps = read_label_maps(request, maker, has_mirrors, context);
  if (std::vector<std::string> absent = maker.absent_labels(maps); !absent.empty())
    context.warn("no map has {} of the table's labels, such as '{}'", absent.size(),
                 absent.front());
  const std::vector<std::string> names(request.maps.begin(), request.maps.end());
  return concerning(names.front(), [&] { return maker.make(maps, names, on_round); });
}

}  // namespace

std::shared_ptr<const AtlasFile> read_atlas_file(const io::Path& path) {
  return concerning(path, [&] {
    const io::Source file = io::open_file(path);
    std::string bytes = file->read_text(kAtlasStart.size());
    if (bytes == kAtlasStart)
      bytes += file->read_text(std::min<std::size_t>(file->most_left(), kMostAtlasBytes));
    return std::make_shared<const AtlasFile>(path, std::move(bytes));
  });
}

void write_atlas(const AtlasRequest& request, Context& context, const OnRound& on_round) {
  io::check_outputs({request.output});
  io::check_not_inputs({request.output}, request.maps);
  if (request.labels) io::check_not_inputs({request.output}, {*request.labels});
  check_replaceable({{{request.output, Role::other}}}, request.overwrites, context);
  Atlas atlas = request.labels ? make_organ_atlas(request, *request.labels, context, on_round)
                               : make_head_atlas(request, context, on_round);
  atlas.description.source = request.source.value_or("");
  atlas.description.maps = request.maps.size();
  context.outputs.write(request.output, atlas_bytes(atlas, io::blank_seal()));
  context.outputs.commit();
}

}  // namespace voxseg::run
