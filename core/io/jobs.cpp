#include "core/io/jobs.hpp"

#include <nlohmann/json.hpp>

#include "core/base/lower_case.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& stored, const std::optional<T>& value) {
    if (value) stored = *value;
  }
  static void from_json(const json& stored, std::optional<T>& value) {
    if (!stored.is_null()) value = stored.get<T>();
  }
};

namespace voxseg {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, x, y, z)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grid, extent, steps, origin)

namespace io {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Geometry, grid, is_flat, is_placed, tiff_orientation,
                                   knows_sides, lacks_spacing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Header, format, geometry, type, volumes, channels,
                                   has_unknown_unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, path, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout, header, slope, intercept, files, encoding, skip,
                                   big_endian, channels_interleaved, volumes_interleaved,
                                   spare_channels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Meaning, type, slope, intercept, padding)

namespace dicom {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, position, steps, thickness, meaning, contrast, moment,
                                   dimensions, diffusion, weighting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(File, path, series_uid, series_number, modality, description,
                                   instance_uid, instance_number, syntax, fingerprint, columns,
                                   rows, is_part, is_incidental, names_patient, refusal, frames)

}  // namespace dicom

namespace {

enum class Job : char { layout, array, spm_matrix, dicom_description, dicom_pixels };

using FormatParser = Layout (*)(const Path&, Decoding);

FormatParser parser_for(std::string_view head, const Path& path) {
  using namespace std::string_view_literals;
  const auto has = [&](std::size_t at, std::string_view text) {
    return head.substr(std::min(at, head.size())).starts_with(text);
  };
  if (has(0, "NRRD000")) return parse_nrrd;
  if (has(0, "\x89PNG")) return parse_png;
  if (has(0, "II*\0"sv) || has(0, "MM\0*"sv) || has(0, "II+\0"sv) || has(0, "MM\0+"sv))
    return parse_tiff;
  if (has(0, "\x89HDF") || has(0, "CDF\1") || has(0, "CDF\2")) return parse_minc;
  if (has(0, "# vtk DataFile")) return parse_vtk;
  if (has(252, "\xEF\xFF\xE9\xB0") || has(252, "\x2A\xE3\x89\xB8")) return parse_gipl;
  const std::string suffix = lower_case(path.extension());
  if (has(208, "MAP") || (has(208, "\0\0\0\0"sv) && (suffix == ".mrc" || suffix == ".rec")))
    return parse_mrc;
  const std::size_t key = head.find("NDims");
  const bool is_meta_image =
      key < head.find('\0') && has(head.find_first_not_of(" \t", key + 5), "=");
  return is_meta_image ? parse_meta_image : nullptr;
}

Buffer<char> ask(Worker& worker, Job job, const Path& path, Palette palette = {}) {
  const std::string head{static_cast<char>(job), static_cast<char>(palette)};
  return concerning(path, [&] { return worker.ask(head + path.string()); });
}

// MessagePack, because neither paths nor DICOM text need be UTF-8.
std::string pack(const nlohmann::json& value) {
  std::string packed;
  nlohmann::json::to_msgpack(value, packed);
  return packed;
}

nlohmann::json unpack(const Buffer<char>& packed) {
  return nlohmann::json::from_msgpack(packed.begin(), packed.end());
}

void do_job(std::string_view request, const Reply& reply) {
  const auto job = static_cast<Job>(request.front());
  const Path path = request.substr(2);
  limit_request(static_cast<double>(open_file(path)->most_left()));
  if (job == Job::dicom_description) return reply(pack(dicom::describe(path)));
  if (job == Job::dicom_pixels) return reply(dicom::decode(path));
  if (job == Job::spm_matrix) return reply(pack(parse_spm_matrix(path)));
  const FormatParser parse = parser_for(open_contents(path)->read_text(1 << 14), path);
  if (parse == nullptr) throw damaged("it is empty, or not of the format that its name says");
  if (is_gzip(open_file(path)->read_text(3)) && (parse == parse_nrrd || parse == parse_meta_image ||
                                                 parse == parse_png || parse == parse_tiff))
    throw input_error("it is a NRRD, MetaImage, PNG or TIFF file inside gzip",
                      "Unpack it with gunzip");
  Buffer<char> array;
  const Layout layout =
      parse(path, {static_cast<Palette>(request[1]), job == Job::array ? &array : nullptr});
  job == Job::array ? reply({array.data(), array.size()}) : reply(pack(layout));
}

}  // namespace

bool has_worker_format(std::string_view head, const Path& path) {
  return parser_for(head, path) != nullptr;
}

Layout ask_layout(Worker& worker, const Path& path, Palette palette) {
  return unpack(ask(worker, Job::layout, path, palette));
}

Buffer<char> ask_array(Worker& worker, const Path& path, Palette palette) {
  return ask(worker, Job::array, path, palette);
}

std::optional<Grid> ask_spm_matrix(Worker& worker, const Path& path) {
  return unpack(ask(worker, Job::spm_matrix, path)).get<std::optional<Grid>>();
}

dicom::File ask_dicom_description(Worker& worker, const Path& path) {
  return unpack(ask(worker, Job::dicom_description, path));
}

Buffer<char> ask_dicom_pixels(Worker& worker, const Path& path) {
  return ask(worker, Job::dicom_pixels, path);
}

void serve_jobs() {
  serve(do_job);
}

}  // namespace io
}  // namespace voxseg
