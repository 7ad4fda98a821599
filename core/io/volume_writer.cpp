#include "core/io/volume_writer.hpp"

#include "core/base/error.hpp"
#include "core/base/lower_case.hpp"
#include "core/io/deflate.hpp"
#include "core/io/meta_image.hpp"
#include "core/io/nifti.hpp"
#include "core/io/nrrd.hpp"
#include "core/io/picture.hpp"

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

void write_volume(PendingOutputs& outputs, const Path& path, const Geometry& geometry,
                  const VolumeData& data) {
  const std::string_view voxels(reinterpret_cast<const char*>(data.bytes.data()),
                                data.bytes.size());
  concerning(path, [&] {
    switch (output_format(path)) {
      case OutputFormat::nifti:
        return outputs.write(
            path, {nifti_header(geometry, data.type, data.is_labels, data.volumes), voxels});
      case OutputFormat::nifti_gzip:
        return outputs.write(
            path,
            {deflate({nifti_header(geometry, data.type, data.is_labels, data.volumes), voxels},
                     Wrapper::gzip)});
      case OutputFormat::nrrd:
        return outputs.write(path, {nrrd_header(geometry, data.type, data.volumes),
                                    deflate({voxels}, Wrapper::gzip)});
      case OutputFormat::png:
        return outputs.write(path, {encode_png(geometry, data.type, voxels)});
      case OutputFormat::tiff:
        return outputs.write(path, {encode_tiff(geometry, data.type, voxels)});
      case OutputFormat::meta_image:
        const std::string packed = deflate({voxels}, Wrapper::zlib);
        return outputs.write(
            path, {meta_image_header(geometry, data.type, data.volumes, packed.size()), packed});
    }
  });
}

}  // namespace voxseg::io
