// Shows a volume as plain ITK reads it, for tests to compare with.
//
//   voxseg-plain-itk VOLUME RAW [COPY]
//
// Prints a line for each axis (size, origin, spacing and direction, in LPS), and writes the voxels
// to RAW. ITK also writes the volume as COPY, in the format of its suffix.
#ifdef __clang__
// Debian's copy of ITK's compiler detection refuses all but GCC.
#define ITK_COMPILER_DETECTION_H
#define ITK_NOEXCEPT noexcept
#endif
#include <itkGiplImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <itkTIFFImageIO.h>
#include <itkVTKImageIO.h>

#include <fstream>
#include <iostream>
#include <vector>

namespace {

std::vector<char> show(itk::ImageIOBase& reader, const char* volume, const char* raw) {
  reader.SetFileName(volume);
  reader.ReadImageInformation();
  itk::ImageIORegion whole(reader.GetNumberOfDimensions());
  std::cout.precision(17);
  for (unsigned axis = 0; axis < reader.GetNumberOfDimensions(); ++axis) {
    whole.SetSize(axis, reader.GetDimensions(axis));
    std::cout << reader.GetDimensions(axis) << ' ' << reader.GetOrigin(axis) << ' '
              << reader.GetSpacing(axis);
    for (const double cosine : reader.GetDirection(axis)) std::cout << ' ' << cosine;
    std::cout << '\n';
  }
  std::vector<char> voxels(reader.GetImageSizeInBytes());
  reader.SetIORegion(whole);
  reader.Read(voxels.data());
  std::ofstream(raw, std::ios::binary).write(voxels.data(), std::ssize(voxels));
  return voxels;
}

void copy(itk::ImageIOBase& reader, const std::vector<char>& voxels, itk::ImageIOBase& writer,
          const char* path) {
  writer.SetFileName(path);
  writer.SetNumberOfDimensions(reader.GetNumberOfDimensions());
  for (unsigned axis = 0; axis < reader.GetNumberOfDimensions(); ++axis) {
    writer.SetDimensions(axis, reader.GetDimensions(axis));
    writer.SetOrigin(axis, reader.GetOrigin(axis));
    writer.SetSpacing(axis, reader.GetSpacing(axis));
    writer.SetDirection(axis, reader.GetDirection(axis));
  }
  writer.SetComponentType(reader.GetComponentType());
  writer.SetIORegion(reader.GetIORegion());
  writer.Write(voxels.data());
}

std::vector<itk::ImageIOBase::Pointer> all_formats() {
  return {itk::NiftiImageIO::New().GetPointer(), itk::NrrdImageIO::New().GetPointer(),
          itk::MetaImageIO::New().GetPointer(),  itk::GiplImageIO::New().GetPointer(),
          itk::MINCImageIO::New().GetPointer(),  itk::MRCImageIO::New().GetPointer(),
          itk::TIFFImageIO::New().GetPointer(),  itk::VTKImageIO::New().GetPointer()};
}

}  // namespace

int main(int argc, char** argv) try {
  for (const auto& reader : all_formats()) {
    if (argc < 3 || !reader->CanReadFile(argv[1])) continue;
    const std::vector<char> voxels = show(*reader, argv[1], argv[2]);
    for (const auto& writer : all_formats()) {
      if (argc > 3 && writer->CanWriteFile(argv[3])) copy(*reader, voxels, *writer, argv[3]);
    }
    return 0;
  }
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
