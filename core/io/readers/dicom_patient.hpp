#pragma once

#include "core/io/readers/dicom_document.hpp"

namespace voxseg::io::dicom {

/// Whether a text may hold a part of the patient's name or ID: in other letters or another case,
/// cut short, or mistyped.
bool may_name_patient(std::string_view text, const Attributes& attributes);

}  // namespace voxseg::io::dicom
