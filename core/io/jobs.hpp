// The parsing that is done in worker processes, as calls.
#pragma once

#include "core/io/dicom/file.hpp"
#include "core/io/layout.hpp"
#include "core/io/picture.hpp"
#include "core/io/worker.hpp"

namespace voxseg::io {

Layout ask_nrrd_layout(Worker& worker, const Path& path);
Layout ask_meta_image_layout(Worker& worker, const Path& path);
dicom::File ask_dicom_description(Worker& worker, const Path& path);
Buffer<char> ask_dicom_pixels(Worker& worker, const Path& path);
Picture ask_picture_description(Worker& worker, const Path& path, Palette palette);
Buffer<char> ask_picture_pages(Worker& worker, const Path& path, Palette palette);

/// The whole life of a worker process.
void serve_jobs();

}  // namespace voxseg::io
