"""resample.py SCAN OUTPUT VOXELS: the same view in about so many voxels, each of a nearest value,
so that the noise stays."""

import sys

import nibabel as nib
import numpy as np

scan = nib.load(sys.argv[1])
factor = (int(sys.argv[3]) / np.prod(scan.shape)) ** (1 / 3)
shape = np.rint(factor * np.array(scan.shape)).astype(int)
steps = scan.shape / shape
picks = [
    ((np.arange(size) + 0.5) * step).astype(int) for size, step in zip(shape, steps, strict=True)
]
values = np.asarray(scan.dataobj)[np.ix_(*picks)].astype(np.int16)
nib.save(nib.Nifti1Image(values, scan.affine @ np.diag([*steps, 1])), sys.argv[2])
