"""convert.py SCAN OUTPUT: the scan from 0 up, in the format of the output's ending.

The output's stem is "volume"; "packed", which is compressed; "mosaic", a picture of all the slices;
or "series", a folder of them, with any compressor's name after a hyphen.
"""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk


def describe_for_dicom(picture, image, z):
    tags = {
        "0008|0016": "1.2.840.10008.5.1.4.1.1.2",
        "0008|0018": f"2.25.{z + 4}",
        "0008|0060": "CT",
        "0020|000d": "2.25.1",
        "0020|000e": "2.25.2",
        "0020|0052": "2.25.3",
        "0020|0032": f"0\\0\\{z * image.GetSpacing()[2]:.6f}",
        "0020|0037": "1\\0\\0\\0\\1\\0",
    }
    for tag, value in tags.items():
        picture.SetMetaData(tag, value)


def write_series(image, folder):
    folder.mkdir()
    compressor = folder.stem.partition("-")[2]
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    writer.SetUseCompression(bool(compressor))
    writer.SetCompressor(compressor)
    for z in range(image.GetDepth()):
        picture = image[:, :, z]
        if folder.suffix == ".dcm":
            describe_for_dicom(picture, image, z)
        writer.SetFileName(str(folder / f"{z:04}{folder.suffix}"))
        writer.Execute(picture)


def main(source, output):
    scan = nib.load(source)
    values = np.asarray(scan.dataobj)
    values = values - values.min()
    if output.suffix in (".mgh", ".mgz"):
        return nib.save(nib.MGHImage(values, scan.affine), output)
    values = values.T.astype(np.uint16 if output.suffix == ".png" else np.int16)
    if output.stem == "mosaic":
        return sitk.WriteImage(sitk.GetImageFromArray(np.vstack(values)), output)
    image = sitk.GetImageFromArray(values)
    image.SetSpacing([float(side) for side in scan.header.get_zooms()])
    if output.stem.startswith("series"):
        return write_series(image, output)
    return sitk.WriteImage(image, output, output.stem == "packed")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
