#include "core/io/jobs.hpp"

#include <nlohmann/json.hpp>

#include "core/io/byte_source.hpp"
#include "core/io/meta_image.hpp"
#include "core/io/nrrd.hpp"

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Geometry, grid, is_flat, is_placed, tiff_orientation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Header, format, geometry, type, volumes, channels, warnings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, path, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout, header, slope, intercept, files, encoding, skip,
                                   big_endian, channels_interleaved, volumes_interleaved, has_alpha)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Picture, header, samples, used_samples, slice_step, channel_step,
                                   volume_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Meaning, type, slope, intercept, padding)

namespace dicom {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, position, steps, thickness, meaning, contrast, moment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(File, path, series_uid, series_number, modality, description,
                                   instance_uid, instance_number, syntax, fingerprint, columns,
                                   rows, is_part, is_incidental, refusal, frames)

}  // namespace dicom

namespace {

enum class Job : char {
  nrrd_layout,
  meta_image_layout,
  dicom_description,
  dicom_pixels,
  picture_description,
  picture_pages
};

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

std::string do_job(std::string_view request) {
  const auto job = static_cast<Job>(request.front());
  const Path path = request.substr(2);
  limit_request(static_cast<double>(open_file(path)->most_left()));
  if (job == Job::nrrd_layout) return pack(parse_nrrd(path));
  if (job == Job::meta_image_layout) return pack(parse_meta_image(path));
  if (job == Job::dicom_description) return pack(dicom::describe(path));
  if (job == Job::dicom_pixels) return dicom::decode(path);
  const auto parse = is_png(open_file(path)->read_text(4)) ? parse_png : parse_tiff;
  const auto palette = static_cast<Palette>(request[1]);
  if (job == Job::picture_description) return pack(parse(path, palette, nullptr));
  std::string pages;
  parse(path, palette, &pages);
  return pages;
}

}  // namespace

Layout ask_nrrd_layout(Worker& worker, const Path& path) {
  return unpack(ask(worker, Job::nrrd_layout, path));
}

Layout ask_meta_image_layout(Worker& worker, const Path& path) {
  return unpack(ask(worker, Job::meta_image_layout, path));
}

dicom::File ask_dicom_description(Worker& worker, const Path& path) {
  return unpack(ask(worker, Job::dicom_description, path));
}

Buffer<char> ask_dicom_pixels(Worker& worker, const Path& path) {
  return ask(worker, Job::dicom_pixels, path);
}

Picture ask_picture_description(Worker& worker, const Path& path, Palette palette) {
  return unpack(ask(worker, Job::picture_description, path, palette));
}

Buffer<char> ask_picture_pages(Worker& worker, const Path& path, Palette palette) {
  return ask(worker, Job::picture_pages, path, palette);
}

void serve_jobs() {
  serve(do_job);
}

}  // namespace io
}  // namespace voxseg
