"""k-means and a Gaussian mixture with scikit-learn's defaults. It has no random field.

sklearn_peer.py IMAGE LABELS [MASK]
"""

import sys

import nibabel
import numpy as np
from sklearn.mixture import GaussianMixture

source, target, *mask = sys.argv[1:]
image = nibabel.load(source)
values = image.get_fdata(dtype=np.float32)
inside = np.asarray(nibabel.load(mask[0]).dataobj) != 0 if mask else np.ones(values.shape, bool)
labels = np.zeros(values.shape, np.uint8)
labels[inside] = GaussianMixture(3, random_state=0).fit_predict(values[inside][:, None]) + 1
nibabel.save(nibabel.Nifti1Image(labels, image.affine), target)
