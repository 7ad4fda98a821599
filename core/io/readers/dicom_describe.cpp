#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <gdcmMediaStorage.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <regex>

#include "core/base/lower_case.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/dicom/file.hpp"
#include "core/io/readers/dicom_patient.hpp"

namespace voxseg::io::dicom {
namespace {

constexpr const char* kConvert =
    "Convert the series to NIfTI, with dcm2niix for one, and segment that";

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Fit for a terminal and for JSON, whatever the file's character set.
std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return text.substr(0, 64);
}

/// Such as a report, a plan or a DICOMDIR.
bool is_never_an_image(const std::string& storage_class) {
  const auto kind = gdcm::MediaStorage::GetMSType(storage_class.c_str());
  return kind != gdcm::MediaStorage::MS_END && !gdcm::MediaStorage::IsImage(kind);
}

bool is_always_an_image(const std::string& storage_class) {
  const auto kind = gdcm::MediaStorage::GetMSType(storage_class.c_str());
  return kind != gdcm::MediaStorage::MS_END && gdcm::MediaStorage::IsImage(kind) &&
         contains(" CT MR PT NM US XA CR DX MG OT ", gdcm::MediaStorage(kind).GetModality());
}

using Refusal = std::optional<std::array<std::string, 2>>;

Refusal find_refusal(const Document& document, const PixelFormat& format,
                     const std::vector<Attributes>& frames) {
  const Attributes top = document.attributes();
  const std::string type = top.text(kImageType);
  const std::string photometric = top.text(kPhotometric);
  const std::string syntax =
      meta_uid(document.contents(), kTransferSyntax) + document.unknown_syntax();
  const bool is_video = syntax.starts_with("1.2.840.10008.1.2.4.10");
  if (!document.unknown_syntax().empty() || is_video) {
    return {{"stored in the transfer syntax " + syntax,
             "Export it uncompressed, or as JPEG, JPEG-LS, JPEG 2000 or RLE"}};
  }
  if (top.text(kModality) == "RTDOSE")
    return {{"a radiotherapy dose", "Segment the scan that it was planned on"}};
  if (contains(type, "MOSAIC") || contains(type, "\\VFRAME")) {
    return {{"a mosaic, with many slices tiled in each image", kConvert}};
  }
  if (top.binary<std::uint16_t>(kSamplesPerPixel).value_or(1) != 1 ||
      !(photometric.empty() || photometric.starts_with("MONOCHROME"))) {
    return {{"in colour", "Use the grey-level series that it was made from"}};
  }
  if (top.has(kFloatPixels) || top.has(kDoublePixels)) {
    return {{"stored as floating-point pixel data", kConvert}};
  }
  if (format.allocated_bits != 8 && format.allocated_bits != 16 && format.allocated_bits != 32) {
    return {{fmt::format("stored with {} bits to a pixel", format.allocated_bits), kConvert}};
  }
  if (!top.items(kModalityTable).empty())
    return {{"calibrated by a modality look-up table", kConvert}};
  if (frames.empty()) return {{"multi-frame without a position for each frame", kConvert}};
  for (const Attributes& frame : frames) {
    if (!has_plane(frame)) {
      return {{"stripped of its position, orientation or pixel spacing",
               "Export the series anew, keeping these attributes when it is anonymised"}};
    }
    if (!has_possible_plane(frame)) {
      return {{"stored with an impossible orientation or pixel spacing", "Export the series anew"}};
    }
  }
  return std::nullopt;
}

double real_in(const Attributes& attributes, Tag tag, double absent) {
  const double value = attributes.binary<double>(tag).value_or(absent);
  return std::isfinite(value) ? value : absent;
}

void set_dimensions(const Attributes& attributes, const std::vector<Attributes>& dimensions,
                    Frame& frame) {
  const std::string_view values = attributes.bytes(kDimensionValues);
  for (std::size_t i = 0; i < std::min(dimensions.size(), values.size() / 4); ++i) {
    // The place in a stack, or the position itself.
    const Tag meant = std::rotl(dimensions[i].binary<Tag>(kDimensionPointer).value_or(0), 16);
    if (meant != 0x00209057 && meant != 0x00209113 && meant != kPosition)
      std::memcpy(&frame.dimensions.emplace_back(), &values[4 * i], 4);
  }
}

void set_diffusion(const Attributes& attributes, Frame& frame) {
  // The standard's direction; then the weighting and the direction of Siemens, GE and Philips.
  std::string all;
  for (const Tag tag : {0x00189089, 0x0019100C, 0x0019100E, 0x00431039, 0x001910BB, 0x001910BC,
                        0x001910BD, 0x20011003, 0x200510B0, 0x200510B1, 0x200510B2})
    all += attributes.bytes(tag);
  frame.diffusion = XXH3_64bits(all.data(), all.size());
  const std::string maker = lower_case(attributes.text(kManufacturer));
  if (maker.starts_with("siemens")) frame.weighting = attributes.number_or(0x0019100C, 0);
  if (maker.starts_with("ge"))
    frame.weighting = std::fmod(attributes.number_or(0x00431039, 0), 1e9);
  if (maker.starts_with("philips"))
    frame.weighting = attributes.binary<float>(0x20011003).value_or(0);
}

/// An attribute that has the sign of the pixels.
std::optional<double> stored_number(const Attributes& attributes, Tag tag,
                                    const PixelFormat& format) {
  if (format.has_sign) return attributes.binary<std::int16_t>(tag);
  return attributes.binary<std::uint16_t>(tag);
}

/// A PET slice without counts has the slope 0. The least one gives every pixel the intercept too.
double usable_slope(double slope) {
  return std::isnormal(slope) ? slope : std::numeric_limits<double>::min();
}

Mapping mapping_of(const Attributes& item, const PixelFormat& format) {
  constexpr double kAny = std::numeric_limits<std::uint32_t>::max();
  const std::vector<Attributes> units = item.items(kMappingUnits);
  Mapping mapping{
      units.empty() ? "" : printable(units.front().text(kCodeValue)),
      {stored_number(item, kFirstMapped, format).value_or(real_in(item, kFirstMappedReal, -kAny)),
       stored_number(item, kLastMapped, format).value_or(real_in(item, kLastMappedReal, kAny))},
      usable_slope(real_in(item, kMappingSlope, 1)),
      real_in(item, kMappingIntercept, 0),
      item.has(kMappingTable) && !item.has(kMappingSlope)};
  // Some writers give signed pixels an unsigned end, such as 65535.
  if (mapping.range[1] < mapping.range[0])
    mapping.range[1] = item.binary<std::uint16_t>(kLastMapped).value_or(0);
  return mapping;
}

/// A CT need name its unit only if that is not Hounsfield's (PS3.3 C.8.2.1).
Rescale rescale_of(const Attributes& attributes) {
  if (!attributes.has(kRescaleSlope) && !attributes.has(kRescaleIntercept)) return Rescale::absent;
  const std::string unit = attributes.text(kRescaleType);
  return unit == "HU" || (unit.empty() && attributes.text(kModality) == "CT") ? Rescale::hounsfield
                                                                              : Rescale::stated;
}

Meaning meaning_of(const Attributes& attributes, const PixelFormat& format) {
  Meaning meaning{integer_type(format.allocated_bits / 8, format.has_sign)};
  if (const auto slope = attributes.numbers(kRescaleSlope); !slope.empty())
    meaning.slope = usable_slope(slope[0]);
  if (const auto offset = attributes.numbers(kRescaleIntercept); !offset.empty()) {
    meaning.intercept = offset[0];
  }
  if (const auto first = stored_number(attributes, kPaddingValue, format)) {
    const double last = stored_number(attributes, kPaddingLimit, format).value_or(*first);
    meaning.padding = {std::min(*first, last), std::max(*first, last)};
  }
  return meaning;
}

Frame frame_of(const Attributes& attributes, const PixelFormat& format) {
  Frame frame;
  frame.position = position_of(attributes);
  frame.steps = steps_of(attributes);
  if (const double mm = attributes.number_or(kSliceThickness, 0); mm > 0) frame.thickness = mm;
  frame.meaning = meaning_of(attributes, format);
  frame.rescale = rescale_of(attributes);
  for (const Attributes& item : attributes.items(kValueMappings))
    frame.mappings.push_back(mapping_of(item, format));

  set_diffusion(attributes, frame);
  std::string kind = attributes.text(attributes.has(kFrameType) ? kFrameType : kImageType);
  if (attributes.has(kComplexComponent)) kind += "\\" + attributes.text(kComplexComponent);
  frame.contrast = {
      printable(kind),
      {attributes.number_or(kEchoNumber, 0),
       real_in(attributes, kEffectiveEchoTime, attributes.number_or(kEchoTime, 0)),
       real_in(attributes, kDiffusionWeighting, 0),
       real_in(attributes, kInversionTimes, attributes.number_or(kInversionTime, 0))}};
  frame.moment = {attributes.number_or(kTemporalPosition, 0) +
                      attributes.binary<std::uint32_t>(kTemporalPositionIndex).value_or(0),
                  attributes.number_or(kAcquisitionNumber, 0),
                  attributes.number_or(kTriggerTime, 0),
                  attributes.number_or(kFrameReferenceTime, 0),
                  1e6 * std::fmod(attributes.number_or(kAcquisitionDate, 0), 1e6) +
                      attributes.number_or(kAcquisitionTime, 0)};
  return frame;
}

bool is_segmentation(const std::string& storage_class) {
  return storage_class == kSegmentationClass || storage_class == kLabelMapClass;
}

std::uint64_t space_of(const Attributes& top) {
  constexpr std::size_t kLongestUid = 64;
  for (const Tag tag : {kSopClass, kSopInstance, kSeriesUid, kStudyUid, kFrameOfReference}) {
    const std::string uid = top.text(tag);
    if (uid.empty() || uid.size() > kLongestUid ||
        uid.find_first_not_of("0123456789.") != std::string::npos)
      return 0;
  }
  const std::string both = top.text(kStudyUid) + ' ' + top.text(kFrameOfReference);
  return XXH3_64bits(both.data(), both.size()) | 1;
}

}  // namespace

File describe(const Path& path) {
  File file;
  file.path = path;
  const std::string head = open_contents(path)->read_text(kMetaBytes);
  file.is_segmentation = is_segmentation(meta_uid(head, kMediaStorageClass));
  if (file.is_segmentation || is_never_an_image(meta_uid(head, kMediaStorageClass))) return file;

  const Document document(path, Document::Part::header);
  const Attributes top = document.attributes();
  const PixelFormat format(top);
  const std::string storage_class =
      top.has(kSopClass) ? top.text(kSopClass) : meta_uid(head, kMediaStorageClass);
  file.is_segmentation = is_segmentation(storage_class);
  if (file.is_segmentation) return file;
  if (document.rest().empty() && !top.has(kFloatPixels) && !top.has(kDoublePixels)) {
    // A file that ends between two attributes parses as well as a whole one.
    const bool is_image =
        storage_class.empty() ? has_signature(head) : is_always_an_image(storage_class);
    if (is_image && !top.has(kSpectroscopyData))
      throw damaged("it has no pixels: it is cut short, or was exported without them");
    return file;
  }
  file.series_uid = printable(top.text(kSeriesUid));
  file.series_number = printable(top.text(kSeriesNumber));
  file.modality = top.has(kModality) ? printable(top.text(kModality)) : "??";
  // Operators type anything into a description, and exports name files after the patient.
  const std::string description = top.text(kSeriesDescription);
  if (!may_name_patient(description, top)) file.description = printable(description);
  file.names_patient = may_name_patient(path.native(), top);
  file.instance_uid = top.text(kSopInstance);
  file.instance_number = top.number_or(kInstanceNumber, 0);
  file.syntax = meta_uid(head, kTransferSyntax);
  file.fingerprint = document.fingerprint();
  file.space = space_of(top);
  const std::string patient = top.text(kPatientId);
  file.patient = XXH3_64bits(patient.data(), patient.size());
  file.columns = format.columns;
  file.rows = format.rows;
  file.stated_slices = top.binary<std::uint16_t>(kNumberOfSlices).value_or(0);
  file.stated_images = static_cast<std::size_t>(std::clamp<double>(
      top.number_or(kImagesInAcquisition, 0), 0, std::numeric_limits<std::int32_t>::max()));
  file.stated_parts = top.binary<std::uint16_t>(kConcatenationParts).value_or(0);
  file.is_part = top.has(kConcatenation);

  const std::vector<Attributes> frames = frame_attributes(top, format.frames);
  file.refusal = find_refusal(document, format, frames);
  const std::string type = top.text(kImageType);
  const bool is_capture = storage_class.starts_with("1.2.840.10008.5.1.4.1.1.7") &&
                          !storage_class.starts_with("1.2.840.10008.5.1.4.1.1.77");
  static const std::regex scout("locali[sz]er|scout|surview|topogram|smartbrain");
  static const std::regex perhaps("survey|(^|[^a-z])loc($|[^a-z])");
  const std::string words = lower_case(description.substr(0, 64));
  file.may_be_scout = std::regex_search(words, perhaps);
  file.is_incidental = std::regex_search(words, scout) || contains(type, "LOCALIZER") ||
                       contains(type, "SCREEN SAVE") || (is_capture && file.refusal) ||
                       contains(" RTDOSE RTIMAGE SEG ", " " + file.modality + " ");
  if (file.refusal) {
    file.frames.resize(format.frames);
    return file;
  }
  check_claims(document, format);
  const std::vector<Attributes> dimensions = top.items(kDimensions);
  for (const Attributes& frame : frames)
    set_dimensions(frame, dimensions, file.frames.emplace_back(frame_of(frame, format)));
  return file;
}

}  // namespace voxseg::io::dicom
