#include "core/io/input.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/io/byte_source.hpp"
#include "core/io/dicom/folder.hpp"
#include "core/io/jobs.hpp"
#include "core/io/memory.hpp"
#include "core/io/meta_image.hpp"
#include "core/io/nifti.hpp"

namespace voxseg::io {
namespace {

/// Says what the file is instead, where that is known.
Error unrecognised(std::string_view head) {
  using namespace std::string_view_literals;
  struct Known {
    std::size_t offset;
    std::string_view signature;
    const char* what;
    const char* remedy;
  };
  constexpr const char* kUnpack = "Unpack it, and name the volume or the DICOM folder inside";
  constexpr const char* kConvert = "Convert it to NIfTI, NRRD or MetaImage";
  constexpr const char* kDownload = "The download failed: fetch the volume again";
  constexpr std::array kKnown{
      Known{0, "<!DOCTYPE", "a web page", kDownload},
      Known{0, "<!doctype", "a web page", kDownload},
      Known{0, "<html", "a web page", kDownload},
      Known{0, "PK\3\4", "a zip archive", kUnpack},
      Known{257, "ustar", "a tar archive", kUnpack},
      Known{0, "\3757zXZ", "compressed with xz", kUnpack},
      Known{0, "BZh", "compressed with bzip2", kUnpack},
      Known{0, "\x28\xb5\x2f\xfd", "compressed with zstd", kUnpack},
      Known{0, "\x1f\x8b", "compressed with gzip three times or more", kUnpack},
      Known{0, "\xff\xd8\xff", "a JPEG picture", "Convert it to PNG or TIFF"},
      Known{0, "\x89HDF", "an HDF5 or MINC 2 file", kConvert},
      Known{0, "CDF", "a MINC 1 file", kConvert},
      Known{0, "\0\0\0\1"sv, "a FreeSurfer MGH file", kConvert}};
  if (head.empty()) return damaged("it is empty");
  for (const Known& known : kKnown) {
    if (head.size() > known.offset && head.substr(known.offset).starts_with(known.signature)) {
      return input_error(fmt::format("it is {}, which voxseg does not read", known.what),
                         known.remedy);
    }
  }
  if (head.size() < 1024 &&
      std::ranges::all_of(head, [](char c) { return c >= ' ' || c == '\n' || c == '\r'; })) {
    return input_error(
        fmt::format("it is {} bytes of text, perhaps a placeholder for the volume", head.size()),
        "Fetch the content (git lfs pull, git annex get, datalad get)");
  }
  return input_error("it is not a NIfTI, Analyze, NRRD, MetaImage, DICOM, PNG or TIFF file",
                     "Convert it to one of these; for raw voxels, name their header");
}

/// For a file that is not DICOM.
Range choose_from(const Header& header, const Selection& selection) {
  if (selection.series) {
    throw input_error("it is not DICOM, so it has no series to choose from", "Leave out --series");
  }
  return choose_volumes(header.volumes, selection);
}

Input open_picture(const Path& path, const Selection& selection) {
  const auto worker = std::make_shared<Worker>();
  const Picture picture = ask_picture_description(*worker, path, selection.palette);
  const Range volumes = choose_from(picture.header, selection);
  const auto read = [=](auto& /*warnings*/) {
    // The worker holds the pages too.
    require_memory(
        picture.header.geometry.grid.extent,
        2 * static_cast<double>(picture.pages()) * static_cast<double>(picture.page_bytes()), 2);
    return split_pages(picture, ask_picture_pages(*worker, path, selection.palette), volumes);
  };
  return {picture.header, {path}, {}, volumes.size() * picture.header.channels, read};
}

Input input_of(const Layout& layout, const Path& header_path, const Selection& selection) {
  const Range volumes = choose_from(layout.header, selection);
  Input input{layout.header, {header_path}, {}, volumes.size() * layout.header.channels};
  for (const DataFile& file : layout.files) {
    if (std::error_code ignored; !exists(std::filesystem::symlink_status(file.path, ignored))) {
      throw input_error("its data file " + file.path + " is missing",
                        "Put it where the header says");
    }
    input.files.emplace_back(file.path);
  }
  input.read = [layout, volumes](auto& warnings) {
    return read_volumes(layout, volumes, warnings);
  };
  return input;
}

Input open_by_content(const Path& path, const Selection& selection) {
  std::error_code ignored;
  if (is_directory(path, ignored)) return dicom::open_folder(path, selection);
  const std::string head = open_contents(path)->read_text(1 << 14);
  if (dicom::has_signature(head)) return dicom::open_one_file(path, selection);
  const std::optional<Path> header = header_beside(path);
  // Voxels can begin like a header by chance, but hardly with its signature too.
  const bool is_single_nifti = head.find("n+") == 344 || head.find("n+") == 4;
  if (header && !is_single_nifti) {
    return input_of(concerning(*header, [&] { return parse_nifti(*header, path); }), *header,
                    selection);
  }
  if (is_nifti(head)) return input_of(parse_nifti(path), path, selection);

  const bool is_nrrd = head.starts_with("NRRD000");
  const bool is_picture = is_png(head) || is_tiff(head);
  if (is_picture || is_nrrd || is_meta_image(head)) {
    if (is_gzip(open_file(path)->read_text(3))) {
      throw input_error("it is a NRRD, MetaImage, PNG or TIFF file inside gzip",
                        "Unpack it with gunzip");
    }
    if (is_picture) return open_picture(path, selection);
    Worker worker;
    return input_of(is_nrrd ? ask_nrrd_layout(worker, path) : ask_meta_image_layout(worker, path),
                    path, selection);
  }
  if (dicom::may_lack_signature(head)) return dicom::open_one_file(path, selection);
  throw unrecognised(head);
}

}  // namespace

std::string to_string(const SeriesSummary& series) {
  std::string text =
      fmt::format("{}: {}, {}", series.id, series.modality, to_string(series.extent));
  if (series.volumes > 1) text += fmt::format(", {} volumes", series.volumes);
  if (!series.description.empty()) text += ", \"" + series.description + "\"";
  return series.remark.empty() ? text : text + " (" + series.remark + ")";
}

Input open_input(const Path& path, const Selection& selection) {
  return concerning(path, [&] { return open_by_content(path, selection); });
}

Range choose_volumes(std::size_t count, const Selection& selection, const std::string& list) {
  if (selection.all_volumes) return {0, count};
  const bool open = !selection.volume && count > 1 && !selection.is_inspection;
  const std::size_t chosen = selection.volume.value_or(0);
  if (!open && chosen < count) return {chosen, chosen + 1};
  if (count == 1) throw input_error("it holds a single volume", "Leave out --volume, or give it 0");
  throw input_error(
      fmt::format("it holds {} volumes", count),
      fmt::format("Choose one with --volume, from 0 to {}, or take all as channels with --channels",
                  count - 1))
      .followed_by(list);
}

}  // namespace voxseg::io
