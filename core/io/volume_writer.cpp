#include "core/io/volume_writer.hpp"

#include <fmt/core.h>

#include "core/base/lower_case.hpp"
#include "core/io/formats.hpp"

namespace voxseg::io {

OutputFormat output_format(const Path& path) {
  const std::string name = lower_case(path.filename());
  if (name.ends_with(".nii")) return OutputFormat::nifti;
  if (name.ends_with(".nii.gz")) return OutputFormat::nifti_gzip;
  if (name.ends_with(".nrrd")) return OutputFormat::nrrd;
  if (name.ends_with(".mha")) return OutputFormat::meta_image;
  if (name.ends_with(".png")) return OutputFormat::png;
  if (name.ends_with(".tif") || name.ends_with(".tiff")) return OutputFormat::tiff;
  throw Error(Fault::usage, path, "its suffix names no format that voxseg writes",
              "End it in .nii.gz, .nii, .nrrd, .mha, .png or .tif");
}

std::string check_fits_format(const Path& path, const Geometry& geometry, VoxelType type,
                              bool is_4d) {
  const OutputFormat format = output_format(path);
  const bool is_picture = format == OutputFormat::png || format == OutputFormat::tiff;
  if (is_picture && is_4d) {
    throw Error(Fault::usage, path, "it has several volumes, and a PNG or TIFF is written with one",
                "End it in .nii.gz, .nii, .nrrd or .mha");
  }
  if (format == OutputFormat::png && geometry.grid.extent.z > 1) {
    throw Error(Fault::usage, path,
                "a PNG holds one slice, and the volume is " + to_string(geometry.grid.extent),
                "End it in .tif or .nii.gz");
  }
  if (format == OutputFormat::png && type != VoxelType::uint8 && type != VoxelType::uint16) {
    throw Error(Fault::usage, path, "a PNG cannot hold " + name_of(type),
                "End it in .tif or .nii.gz");
  }
  if (format != OutputFormat::tiff && geometry.tiff_orientation != 1) {
    return "the input is a TIFF that is shown turned or mirrored, which only a TIFF output keeps";
  }
  return is_picture && geometry.is_placed
             ? "a PNG or TIFF keeps the spacing, but no position or orientation"
             : "";
}

VolumeWriter::VolumeWriter(PendingOutputs& outputs, const Path& path, const Geometry& geometry,
                           const VolumeData& first)
    : outputs_(outputs),
      file_(outputs.begin(path)),
      bytes_left_(geometry.grid.extent.voxels() * first.volumes * size_of(first.type)) {
  using namespace std::string_literals;
  const std::string seal = blank_seal(first.content);
  const OutputFormat format = output_format(path);
  const auto deflate_after = [&](const std::string& head, Wrapper wrapper) -> Deflater& {
    file_.append(head);
    return deflater_.emplace(wrapper, [this](std::string_view packed) {
      file_.append(packed);
      packed_bytes_ += packed.size();
    });
  };
  const std::string gzip_with_comment = "\x1f\x8b\x08\x10\0\0\0\0\0\xff"s;
  if (format == OutputFormat::png || format == OutputFormat::tiff) {
    file_.append((format == OutputFormat::png ? encode_png : encode_tiff)(geometry, first, seal));
    outputs_.end(std::move(file_));
    return;
  }
  if (format == OutputFormat::nifti) {
    file_.append(nifti_header(geometry, first, seal));
  } else if (format == OutputFormat::nifti_gzip) {
    deflate_after(gzip_with_comment + seal + '\0', Wrapper::gzip)
        .add(nifti_header(geometry, first, "voxseg"));
  } else if (format == OutputFormat::nrrd) {
    deflate_after(nrrd_header(geometry, first, seal) + "\x1f\x8b\x08\0\0\0\0\0\0\xff"s,
                  Wrapper::gzip);
  } else {
    const std::string head = meta_image_header(geometry, first, seal);
    count_at_ = head.find(kBlankCount);
    deflate_after(head, Wrapper::zlib);
  }
  add(first.bytes);
}

void VolumeWriter::add(std::span<const std::byte> volumes) {
  const std::string_view bytes(reinterpret_cast<const char*>(volumes.data()), volumes.size());
  bytes_left_ -= bytes.size();
  deflater_ ? deflater_->add(bytes, bytes_left_ == 0) : file_.append(bytes);
  if (bytes_left_ > 0) return;
  if (count_at_ > 0) {
    lseek(file_.descriptor.get(), static_cast<off_t>(count_at_), SEEK_SET);
    file_.append(fmt::format("{}", packed_bytes_));
  }
  outputs_.end(std::move(file_));
}

}  // namespace voxseg::io
