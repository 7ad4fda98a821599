#pragma once

#include "core/run/atlas_files.hpp"
#include "core/run/labelling.hpp"
#include "core/run/resolve.hpp"

namespace voxseg::run {

/// Is told the sweeps that are done, and about how many there will be.
using OnSweep = std::function<void(int, int)>;

/// One subject's way through `segment`, in steps between which a batch does its own.
class SegmentJob {
 public:
  /// Checks all that can be checked without reading a voxel. The request must outlive it.
  SegmentJob(const SegmentRequest& request, DevicePool& devices, SharedAtlas& atlas,
             Context& context);

  [[nodiscard]] Labelling& labelling() { return labelling_; }
  /// About the most memory that it will hold.
  [[nodiscard]] std::size_t peak_bytes() const;

  /// Reads, segments and writes all but the report, whose keys it adds to. Commits nothing.
  Segmentation run(Json& report, const OnSweep& on_sweep = {});

 private:
  /// The voxels that were read. Each but the image may be empty.
  struct Inputs {
    Image& image;
    Buffer<PriorCode> priors;
    Buffer<std::uint16_t> init;
    Buffer<Label> ignored;
  };

  void check_values() const;
  /// Its surface is mixed with the air outside, which would pass for pores.
  [[nodiscard]] bool unmixes_specimen() const;
  [[nodiscard]] Demand demand(const Inputs& inputs) const;
  [[nodiscard]] Resolved resolve_with(const Scan& scan, const Survey& survey,
                                      std::span<const std::uint16_t> init) const;
  /// Each narrows the scan, which has no mask yet, to what is to be labelled.
  std::optional<Anatomy> mask_body(Scan& scan, Stages& stages) const;
  std::optional<Head> place_atlas(Scan& scan, const Volume<Label>& ignored, Stages& stages,
                                  Json& report);
  /// Returns false if all of the scan is to be labelled: it is stripped, or no brain is found, or
  /// the user has classes for the rest.
  bool mask_brain(Scan& scan, const Volume<Label>& ignored, const Inputs& inputs, Stages& stages);
  Segmentation run_on(Queue& queue, const Inputs& inputs, Stages stages, Json& report,
                      const OnSweep& on_sweep);

  const SegmentRequest& request_;
  SharedAtlas& atlas_;
  Context& context_;
  Labelling labelling_;
  /// As far as headers tell. Initial labels show their classes only when they are read.
  const Resolved expected_;
  /// They wait for the job's end, as a fault of the GPU makes it start again.
  std::vector<std::string> atlas_warnings_;
};

/// From the request's inputs to its committed outputs.
Finished segment_files(const SegmentRequest& request, Context& context,
                       const OnSweep& on_sweep = {});

}  // namespace voxseg::run
