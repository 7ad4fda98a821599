// Shows a volume as plain ITK reads it, for tests to compare with.
//
//   voxseg-plain-itk VOLUME RAW
//
// Prints a line for each axis (size, origin, spacing and direction, in LPS), and writes the voxels
// to RAW.
#ifdef __clang__
// Debian's copy of ITK's compiler detection refuses all but GCC.
#define ITK_COMPILER_DETECTION_H
#define ITK_NOEXCEPT noexcept
#endif
#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>

#include <fstream>
#include <iostream>
#include <vector>

namespace {

void show(itk::ImageIOBase& reader, const char* volume, const char* raw) {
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
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<itk::ImageIOBase::Pointer> readers{itk::NiftiImageIO::New().GetPointer(),
                                                       itk::NrrdImageIO::New().GetPointer(),
                                                       itk::MetaImageIO::New().GetPointer()};
  for (const auto& reader : readers) {
    if (argc != 3 || !reader->CanReadFile(argv[1])) continue;
    show(*reader, argv[1], argv[2]);
    return 0;
  }
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
