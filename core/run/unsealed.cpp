#include "core/run/unsealed.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/io/input.hpp"
#include "core/io/text.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {
namespace {

using namespace std::string_view_literals;

/// Where an editor would have written other bytes, or none of these.
Origin ours_if(bool is_so) {
  return is_so ? Origin::ours : Origin::other;
}

Origin likely_if(bool is_so) {
  return is_so ? Origin::ours_if_unedited : Origin::other;
}

/// Empty unless it is laid out as voxseg does it.
Json unsealed_report(const io::Path& path) {
  const std::string text = io::read_text_file(path);
  if (!text.starts_with("{\n  \"format\": 1,\n  \"version\": ")) return {};
  const Json report = parse_or_null(text);
  constexpr std::string_view kKeys =
      " format version device labels_digest launches longest_launch_ms classes stages sweeps "
      "gpu_ms slabs channels "
      "no_data_voxels masked_voxels outlier_voxels grid bias_range noise options item ";
  for (const auto& entry : report.items()) {
    if (kKeys.find(" " + entry.key() + " ") == std::string_view::npos) return {};
  }
  return report.contains("labels_digest") && to_text(report) == text ? report : Json();
}

bool has_columns(const io::Path& path, std::string_view heading) {
  const std::string text = io::read_text_file(path);
  const auto count = [](std::string_view all, char c) { return std::ranges::count(all, c); };
  return text.starts_with(heading) && count(text, '\t') == count(text, '\n') * count(heading, '\t');
}

Origin origin_of_other(const io::Path& path, std::string_view head) {
  // Its size and its one further chunk.
  constexpr auto kPreview = "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x04\x74\0\0\x03\x5c\x08\x02\0\0\0"sv;
  if (head.starts_with(kPreview))
    return ours_if(head.find("sRGB") == 37 && head.find("IDAT\x78\x01") == 50);
  for (const std::string_view start :
       {"{\n  \"format\": 1,\n  \"covariance\": \"", "# Color table file\n0 Background 0 0 0 0\n",
        "# ITK-SnAP Label Description File\n0 0 0 0 0 0 0 \"Clear Label\"\n"}) {
    if (head.starts_with(start)) return Origin::ours_if_unedited;
  }
  for (const std::string_view heading : {"name\tlabel\tclass\tvoxels\tvolume_ml\tmean\tsd\n",
                                         "name\terror\n", "index\tname\tcolor\n"}) {
    if (head.starts_with(heading)) return likely_if(has_columns(path, heading));
  }
  return likely_if(head.starts_with("<!DOCTYPE html>\n") &&
                   head.find("<title>voxseg batch</title>") < head.size());
}

/// Other programs write the same header, and keep it when they edit the voxels.
Origin origin_of_plain_nifti(const Output& output, std::span<const Output> all,
                             const io::Input& input) {
  if (output.role == Role::phantom) {
    const Grid& grid = input.header.geometry.grid;
    const io::NiftiPlacement& forms = input.header.geometry.nifti.value();
    return likely_if(forms.qform_code == 1 && forms.sform_code == 1 &&
                     forms.quaternion == Vector3{} && grid.steps[2][2] > 0);
  }
  if (all.front().role != Role::labels) return Origin::other;
  if (&output != &all.front())
    return likely_if(output.role == Role::labels ||
                     origin_of_unsealed(all.front(), all) != Origin::other);
  const auto report = std::ranges::find(all, Role::report, &Output::role);
  std::error_code ignored;
  const Json earlier = report != all.end() && is_regular_file(report->path, ignored)
                           ? unsealed_report(report->path)
                           : Json();
  if (earlier.empty()) return Origin::ours_if_unedited;
  std::vector<std::string> warnings;
  const io::StoredVoxels stored = input.read(warnings);
  return ours_if(earlier["labels_digest"] ==
                 Digest().add({stored.storage[0].data(), stored.storage[0].size()}).text());
}

Origin origin_of_volume(const Output& output, std::span<const Output> all, std::string_view head) {
  const io::Input input = io::open_input(output.path, {.is_inspection = true});
  const io::Header& header = input.header;
  const bool is_labels = output.role == Role::labels;
  if (!input.read || header.channels > 1 ||
      is_labels != (header.type == io::VoxelType::uint8 || header.type == io::VoxelType::uint16) ||
      (header.type == io::VoxelType::int16 && output.role != Role::phantom))
    return Origin::other;
  if (std::vector<std::string> warnings; output.role == Role::map) {
    // Probabilities and fields stay within this, and a scan would not.
    const io::LoadedImage map =
        io::to_image(input.read(warnings), header.geometry.grid, io::Zeros::keep);
    if (map.lowest < 0 || map.highest > 10) return Origin::other;
  }
  io::VolumeData data{header.type, {}, is_labels, header.volumes};
  // The headers that ISA-L gives its streams.
  constexpr auto kGzip = "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv;
  constexpr auto kZlib = "\x78\x01"sv;
  const auto has = [&](std::string_view before, std::string_view stream) {
    return head.find(std::string(before).append(stream)) != std::string_view::npos;
  };
  if (header.format == "NRRD")
    return likely_if(head.starts_with("NRRD0004\ntype: ") && head.find(":=") > head.find("\n\n") &&
                     has(")\n\n", kGzip));
  if (header.format == "MetaImage") {
    return likely_if(head.starts_with("ObjectType = Image\n") &&
                     has("ElementDataFile = LOCAL\n", kZlib) && !has("CenterOfRotation", "") &&
                     !has("AnatomicalOrientation", ""));
  }
  if (header.format == "PNG" || header.format == "TIFF") {
    std::vector<std::string> warnings;
    const io::StoredVoxels stored = input.read(warnings);
    data.bytes = std::as_bytes(stored.storage.front().span());
    const auto encode = header.format == "PNG" ? io::encode_png : io::encode_tiff;
    const std::string again = encode(header.geometry, data, "");
    const std::string whole = io::open_file(output.path)->read_text(SIZE_MAX);
    // A TIFF's spacing does not read back to the same digits, so only its first strip is compared.
    const std::size_t strip = again.find("\x00\x01\x03\x00\x01\x00\x00\x00"sv) - 4;
    return header.format == "PNG"
               ? ours_if(whole == again)
               : likely_if(whole.size() > strip &&
                           whole.compare(8, strip - 8, again, 8, strip - 8) == 0 &&
                           whole.find("\x12\x01\x03\x00"sv, strip) < strip + 256);
  }
  if (!header.geometry.nifti) return Origin::other;
  const std::string expected = io::nifti_header(header.geometry, data, "");
  if (io::open_contents(output.path)->read_text(expected.size()) != expected) return Origin::other;
  return io::is_gzip(head) ? ours_if(head.starts_with(kGzip))
                           : origin_of_plain_nifti(output, all, input);
}

}  // namespace

Origin origin_of_unsealed(const Output& output, std::span<const Output> all) try {
  const std::string head = io::open_file(output.path)->read_text(2048);
  if (output.role == Role::report) return likely_if(!unsealed_report(output.path).empty());
  return output.role == Role::other ? origin_of_other(output.path, head)
                                    : origin_of_volume(output, all, head);
} catch (const Error&) {
  return Origin::other;
}

}  // namespace voxseg::run
