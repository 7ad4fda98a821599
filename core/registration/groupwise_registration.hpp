// Registers several images of one subject, in one contrast, to their mean, so that none is favoured
// (Joshi et al. 2004; Reuter et al. 2012). At the points x of a common space, image v is modelled
// as
//
//   I_v(x + u_v(x))  =  b_v(x) f_v(T(x))  +  noise
//
// where the template T is the mean of the corrected and standardised images, u_v a displacement,
// b_v a bias field, and f_v a parabola that allows for a slight change of contrast. The noise has
// Student's distribution, so what shows in one image alone has little say. Gauss-Newton steps on
// u_v (deformable_registration.hpp) take turns with T, f_v and b_v. The field is a polynomial times
// a detail on the finest lattice. Both are fitted mostly where the image is even, so that an edge
// which has moved is left as it is.
//
// The same anatomy lies on both sides of that equation. So it finds a displacement, and the
// difference of two bias fields (Lewis and Fox 2004), far more exactly than an atlas can.
#pragma once

#include "core/base/image.hpp"
#include "core/model/bias_field.hpp"
#include "core/registration/deformable_registration.hpp"

namespace voxseg {

/// One of the images. Lengths are in a unit that makes the subject as large as a head.
struct GroupMember {
  /// From `smoothed`. It must outlive the member.
  const Image* image;
  /// From the common space to the image's positions, and to the indices that its field takes.
  Affine to_image;
  Affine to_voxels;
  /// An estimate of b_v, of one channel. The registration improves it, and gives it its detail.
  BiasEstimate bias;
  /// Some intensities of the corrected image, such as its classes' means. The registration replaces
  /// each by f_v of its mean over the members.
  std::vector<float> levels;
  /// The registration gives u_v.
  DisplacementField displacement = {};
};

/// It may lie any distance beyond the grid.
Site rounded_site(const Vector3& indices);

/// An image from `smoothed` whose floats are at `values`, for positions that the map takes to its
/// own.
BinnedImage view_of(const Image& image, const float* values, const Affine& to_image);
/// The same on the host.
BinnedImage view_of(const Image& image, const Affine& to_image);

/// The lattice whose nodes may be the points.
Lattice3 groupwise_lattice(const LatticeBox& box);

/// Pearson's correlation of the corrected images at those of the nodes where both have data, before
/// any displacement. It is 0 if they overlap too little.
double correlation_of(const GroupMember& a, const GroupMember& b, const LatticeBox& box,
                      std::span<const std::uint32_t> nodes);

/// The members' order decides only how sums are rounded. One image at a time is on the device.
void register_group(Queue& queue, const LatticeBox& box, std::span<const std::uint32_t> nodes,
                    std::span<GroupMember> members);

/// The most that it holds on a device, if no image has more voxels.
std::size_t table_bytes_to_register_group(const LatticeBox& box, std::size_t members,
                                          std::size_t voxels);

}  // namespace voxseg
