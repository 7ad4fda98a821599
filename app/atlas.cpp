#include "app/commands.hpp"
#include "core/run/atlas_files.hpp"
#include "core/run/options/table.hpp"

namespace voxseg::app {

Command atlas_command() {
  const auto request = std::make_shared<run::AtlasRequest>();
  return {"atlas",
          "Make an atlas of a head, of its parcels or of any organ, from label maps",
          {"maps/*.nii.gz -o children.atlas", "maps/*.nii.gz --labels labels.tsv -o knee.atlas"},
          {{"map",
            run::paths_field(request->maps),
            Effect::none,
            "A volume of labels; without --labels, a head's with FreeSurfer's numbers",
            {.is_positional = true, .is_required = true}},
           {"labels",
            run::path_field(request->labels),
            Effect::none,
            "A CSV or TSV table with each label's number, name and class",
            {.note = "See [its columns](atlas.md#the-table)"}},
           {"parcels",
            run::flag_field(request->is_of_parcels),
            Effect::none,
            "Make an atlas for --parcel-atlas, from maps such as aparc+aseg",
            {.note = "See [atlases of parcels](atlas.md#atlases-of-parcels)"}},
           {"template",
            run::flag_field(request->is_template),
            Effect::none,
            "For developers: make the built-in file for MNI space from the template's structures",
            {.note = "See [the built-in atlases](atlas.md#the-built-in-atlases)"}},
           {"output",
            run::path_field(request->output),
            Effect::none,
            "The atlas, for --atlas",
            {.letter = "o", .is_required = true, .note = "See [atlases](atlas.md)"}},
           {"source", run::text_field(request->source, "TEXT"), Effect::none,
            "A credit for the maps, which is stored in the atlas"},
           run::overwrite_option(request->overwrites)},
          [request](run::Context& context, Console& console) {
            Progress progress(console, "rounds");
            run::write_atlas(*request, context, [&](int done, int all) {
              progress.update(static_cast<std::size_t>(done), static_cast<std::size_t>(all), 1);
            });
            return 0;
          }};
}

}  // namespace voxseg::app
