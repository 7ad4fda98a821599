#include "core/run/atlas_files.hpp"

#include "core/base/error.hpp"
#include "core/fit/head/atlas_making.hpp"
#include "core/io/atlas_file.hpp"
#include "core/run/replacing.hpp"
#include "core/run/subject.hpp"

asm(".pushsection .rodata\nvoxseg_atlas:\n.incbin \"" VOXSEG_ATLAS
    "\"\nvoxseg_atlas_end:\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const char voxseg_atlas[];      // NOLINT
extern "C" [[gnu::visibility("hidden")]] const char voxseg_atlas_end[];  // NOLINT

namespace voxseg::run {
namespace {

LabelMap read_label_map(const io::Path& path, Context& context) {
  SubjectRequest request;
  request.init = request.inputs.emplace_back(path);
  const Subject subject(request);
  const Buffer<std::uint16_t> labels = subject.load_init(context);
  std::vector<std::optional<PartIndex>> part_of(kAllCodes);
  for (std::uint32_t label = 0; label < kAllCodes; ++label) part_of[label] = part_for_label(label);
  LabelMap map{subject.geometry().grid, Buffer<PartIndex>(labels.size())};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::optional<PartIndex> part = part_of[labels[i]];
    if (!part) {
      throw input_error(
          fmt::format("it has the label {}, which is no part of a head that voxseg knows",
                      labels[i]),
          "Give label maps with FreeSurfer's numbers; docs/atlas.md lists them");
    }
    map.parts[i] = *part;
  }
  check_label_map(map);
  return map;
}

}  // namespace

std::optional<io::Path> atlas_file(const std::optional<io::Path>& choice) {
  return choice == kBrainAtlas || choice == kNoAtlas ? std::nullopt : choice;
}

AtlasLevels load_atlas(const std::optional<io::Path>& file) {
  if (!file) return AtlasLevels(io::parse_atlas({&voxseg_atlas[0], &voxseg_atlas_end[0]}));
  return concerning(*file, [&] { return AtlasLevels(io::read_atlas(*file)); });
}

void SharedAtlas::start() {
  std::call_once(once_, [&] {
    loaded_ = std::async(std::launch::async, [this] {
      std::optional<AtlasLevels> atlas;
      with_threads(threads_, [&] { atlas = load_atlas(file_); });
      return std::move(atlas.value());
    });
  });
}

const AtlasLevels& SharedAtlas::get() {
  start();
  return std::shared_future(loaded_).get();
}

void write_atlas(const AtlasRequest& request, Context& context,
                 const std::function<void(int, int)>& on_round) {
  io::check_outputs({request.output});
  io::check_not_inputs({request.output}, request.maps);
  check_replaceable({{{request.output, Role::other}}}, request.overwrites, context);
  std::vector<LabelMap> maps;
  for (const io::Path& path : request.maps)
    maps.push_back(concerning(path, [&] { return read_label_map(path, context); }));
  context.outputs.write(request.output, io::atlas_bytes(make_atlas(maps, on_round), maps.size(),
                                                        request.source.value_or("")));
  context.outputs.commit();
}

}  // namespace voxseg::run
