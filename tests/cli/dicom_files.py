"""DICOM files of a scene, written with pydicom."""

from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from scene import LPS

PATIENT_NAME = "Phantom^Quality"
PATIENT_ID = "QA73519"


def dataset(**attributes):
    made = Dataset()
    for name, value in attributes.items():
        setattr(made, name, value)
    return made


def mapping(slope, intercept=0, stored=(0, 4095), unit="ms"):
    """An item of a real-world value mapping. A list in place of the slope is a look-up table."""
    item = dataset(MeasurementUnitsCodeSequence=[dataset(CodeValue=unit)])
    for tag, number in zip((0x00409216, 0x00409211), stored, strict=True):
        item.add_new(tag, "SS" if number < 2**15 else "US", number)
    if isinstance(slope, list):
        item.RealWorldValueLUTData = slope
    else:
        item.RealWorldValueSlope, item.RealWorldValueIntercept = float(slope), float(intercept)
    return item


def decimals(numbers, digits=6):
    return [f"{number:.{digits}f}" for number in np.ravel(numbers)]


def slices_of(scene, series=1, dtype="<i2", digits=6, **changes):
    affine = (LPS @ scene.affine)[:3]
    spacing = np.linalg.norm(affine[:, :3], axis=0)
    dtype = np.dtype(dtype)
    slices = []
    for z in range(scene.values.shape[2]):
        attributes = {
            "SOPClassUID": "1.2.840.10008.5.1.4.1.1.4",
            "SOPInstanceUID": uid.generate_uid(),
            "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
            "Modality": "MR",
            "PatientName": PATIENT_NAME,
            "PatientID": PATIENT_ID,
            "SeriesInstanceUID": f"2.25.{series}",
            "SeriesNumber": series,
            "InstanceNumber": z + 1,
            "ImagePositionPatient": decimals(affine @ [0, 0, z, 1], digits),
            "ImageOrientationPatient": decimals((affine[:, :2] / spacing[:2]).T, max(digits, 3)),
            "PixelSpacing": decimals(spacing[1::-1]),
            "SliceThickness": "2.5",
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "Columns": scene.values.shape[0],
            "Rows": scene.values.shape[1],
            "BitsAllocated": 8 * dtype.itemsize,
            "BitsStored": 8 * dtype.itemsize,
            "HighBit": 8 * dtype.itemsize - 1,
            "PixelRepresentation": int(dtype.kind == "i"),
            "PixelData": scene.values[:, :, z].astype(dtype).tobytes(order="F"),
        }
        slices.append(dataset(**attributes | changes))
    return slices


def enhanced_of(slices):
    """One multi-frame file, with a frame for each slice in turn."""
    first = slices[0]
    made = Dataset({element.tag: element for element in first})
    made.SharedFunctionalGroupsSequence = [
        dataset(
            PixelMeasuresSequence=[dataset(PixelSpacing=first.PixelSpacing)],
            PlaneOrientationSequence=[
                dataset(ImageOrientationPatient=first.ImageOrientationPatient)
            ],
        )
    ]
    made.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=each.ImagePositionPatient)],
            FrameContentSequence=[dataset(TemporalPositionIndex=each.get("AcquisitionNumber", 1))],
            PixelValueTransformationSequence=[
                dataset(
                    RescaleSlope=each.get("RescaleSlope", 1),
                    RescaleIntercept=each.get("RescaleIntercept", 0),
                )
            ],
        )
        for each in slices
    ]
    pixels = b"".join(each.PixelData for each in slices)
    for name in ["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "PixelData"]:
        delattr(made, name)
    made.PixelData = pixels
    made.NumberOfFrames = len(slices)
    made.SOPClassUID = "1.2.840.10008.5.1.4.1.1.4.1"
    return made


def store(data, path, syntax=uid.ExplicitVRLittleEndian, signature=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    data.is_little_endian = syntax != uid.ExplicitVRBigEndian
    data.is_implicit_VR = syntax == uid.ImplicitVRLittleEndian
    if signature:
        data.file_meta = FileMetaDataset()
        data.file_meta.TransferSyntaxUID = syntax
    data.save_as(path, write_like_original=not signature)
    return path


def store_all(slices, folder=Path("scan"), pattern="{:03}.dcm", **options):
    for index, data in enumerate(slices):
        store(data, folder / pattern.format(index), **options)
    return folder
