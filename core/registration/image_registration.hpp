// Rigid registration of two images of one subject, by their mutual information, from coarse to
// fine. It starts from where the headers put them, from where their centres of mass meet, and from
// around both. Lengths are in a 64th of an image's radius of gyration, which for a head is about a
// millimetre, so it suits an object of any size.
#pragma once

#include "core/registration/image_pyramid.hpp"

namespace voxseg {

struct RigidFit {
  /// From the fixed image's millimetres to the moving one's.
  Affine map;
  /// How far that moves the subject, in millimetres: the root mean square over the samples.
  double displacement = 0;
  /// The proportion of the smaller image's data that meets the other's.
  double overlap = 0;
  /// The mutual information there.
  double bits = 0;
  /// The bits of it that are lost, on average, when the map is translated along an axis by about
  /// 2 mm, and by about 8 mm. The first needs fine detail in common, and the second only outlines.
  double near_loss = 0;
  double far_loss = 0;
  /// The bits that are lost where the headers put the images.
  double header_loss = 0;
};

/// A rough fit takes a fraction of the time, and is good for telling whether the subject has moved.
enum class Precision { rough, full };

/// An image without contrast gives a fit without information.
RigidFit register_images(Queue& queue, const ImagePyramid& fixed, const ImagePyramid& moving,
                         Precision precision);

/// The most that it holds on a device.
std::size_t table_bytes_to_register_images();

}  // namespace voxseg
