// ITK's image readers, behind our checks. They hide truncation and inflate slowly, so where the
// voxels are a plain array, they read the header alone.
#pragma once

#ifdef __clang__
// Debian's copy of ITK's compiler detection refuses all but GCC.
#define ITK_COMPILER_DETECTION_H
#define ITK_NOEXCEPT noexcept
#endif
#include <itkImageIOBase.h>

#include "core/io/formats.hpp"

namespace voxseg::io {

/// The header, taken for millimetres in LPS. No encoding or file is set. An error names `needed`.
Layout read_header(itk::ImageIOBase& reader, const Path& path, const std::string& format,
                   const std::string& needed = "its fields");

/// Has ITK decode the voxels too, if they are wanted.
Layout with_decoded(Layout layout, itk::ImageIOBase& reader, Decoding decoding);

/// A function of a library that is slow to load and seldom needed.
void* load_function(const char* library, const char* name);

}  // namespace voxseg::io
