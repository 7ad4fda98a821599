"""Several values in each voxel: where they come from, and the fits."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scene import SHAPE, blobs, channels_of, nifti_of, save
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

V = Path("v.nii")
MODEL = Path("model.json")
COVARIANCES = ["full", "diagonal", "tied"]


def save_each(scene):
    channels = enumerate(np.moveaxis(scene.values, -1, 0))
    return [save(scene.but(values=values), f"c{i}.nii") for i, values in channels]


def test_every_way_to_give_them(voxseg, scene):
    three = channels_of(scene, 3)
    first, *others = save_each(three)
    assert voxseg.reads(first, three, *others)["channels"] == 3
    voxseg.reads(save(three, V), three, "--channels")
    voxseg.reads(save(three.but(values=three.values[:, :, :, None]), V), three)
    for names in ["RGB", "RGBA"]:
        pixels = np.zeros(SHAPE, [(name, "u1") for name in names])
        for i, name in enumerate("RGB"):
            pixels[name] = three.values[..., i]
        voxseg.reads(save(three.but(values=pixels), V), three)


def test_inputs_of_other_types_and_axis_orders(voxseg, scene):
    pair = channels_of(scene, 2)
    first, second = save_each(pair)
    turned = nifti_of(pair.but(values=pair.values[..., 1]), "f8")
    turned.as_reoriented([[2, -1], [0, 1], [1, -1]]).to_filename(second)
    voxseg.reads(first, pair, second)


def test_input_that_lies_elsewhere(voxseg, scene):
    moved = scene.affine @ nib.affines.from_matvec(np.eye(3), [0, 2, 0])
    other = save(scene.but(affine=moved), "other.nii")
    voxseg.refuses(save(scene, V), other, "image: 24x20x12", "input 2: 24x20x12", words=[other])


def test_up_to_64(voxseg, scene):
    most = channels_of(scene, 64)
    voxseg.reads(save(most, V), most, "--channels")
    voxseg.refuses(save(channels_of(scene, 65), V), "65", "64", words=["--channels"])


def test_no_data_in_one_channel_and_zero_in_all(voxseg, scene):
    values = channels_of(scene, 2).values.astype("f4")
    values[:2, :, :, 1] = np.nan
    values[:, :3] = 0
    holed = scene.but(values=values).without(np.isnan(values).any(-1) | (values == 0).all(-1))
    voxseg.reads(save(holed, V), holed, "--channels", "--mask", "nonzero")


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_constant_and_duplicated_channels(voxseg, scene, covariance):
    values = np.stack([scene.values, np.full(SHAPE, 7), scene.values, -3 * scene.values], -1)
    odd = scene.but(values=values.astype("f4"))
    voxseg.reads(save(odd, V), odd, "--channels", "--covariance", covariance)


@pytest.mark.parametrize("last", ["kmeans", "em"])
def test_scales_do_not_matter(voxseg, last):
    scene = blobs(5, 4, 1.5)
    words = ["--channels", "-k", 5, "--stop-after", last]
    voxseg.segment(save(scene, V), *words)
    plain = voxseg.labels()
    voxseg.segment(save(scene.but(values=scene.values * [2**-20, 1, 8, 2**30]), V), *words)
    assert np.array_equal(voxseg.labels(), plain)
    scaled = scene.values * [1e-7, 3.3, -1e9, 17] + [0, 1e6, 0, -500]
    voxseg.segment(save(scene.but(values=scaled), V), *words)
    assert np.mean(voxseg.labels() == plain) > 0.999


def test_feature_vectors_in_many_clusters(voxseg):
    scene = blobs(32, 16, 4, (40, 30, 20))
    voxseg.segment(save(scene, V), "--channels", "-k", 32, "--stop-after", "kmeans")
    pairs = np.unique([voxseg.labels().ravel(), scene.labels.ravel()], axis=1)
    assert pairs.shape == (2, 32)


def start_for(scene, full):
    """A poor model, written to MODEL. Gives the samples, its means and its one covariance."""
    samples = scene.values.reshape(-1, scene.values.shape[-1])
    means = np.array([scene.values[scene.labels == k][:3].mean(0) for k in range(1, 5)])
    variance = samples.var(0)
    shape = {"covariance": np.diag(variance).tolist()} if full else {"variance": variance.tolist()}
    classes = [{"label": k + 1, "mean": list(mean)} | shape for k, mean in enumerate(means)]
    MODEL.write_text(json.dumps({"classes": classes}))
    return samples, means, variance


def fit(voxseg, scene, *words):
    """The iterations of the last fit, and a function that gives a field of every class."""
    words = ["--channels", "--model", MODEL, "--save-model", "fit.json", "--keep-outliers", *words]
    stage = voxseg.segment(save(scene, V), *words)["stages"][-2]
    assert stage["stopped"] == "converged"
    classes = json.loads(Path("fit.json").read_text())["classes"]
    return stage["iterations"], lambda field: np.array([each[field] for each in classes])


@pytest.mark.parametrize("channels", [1, 3, 16])
def test_kmeans_agrees_with_scikit_learn(voxseg, channels):
    scene = blobs(4, channels, 3 / np.sqrt(channels))
    samples, means, variance = start_for(scene, full=False)
    iterations, fitted = fit(voxseg, scene, "--stop-after", "kmeans")
    sd = np.sqrt(variance)
    theirs = KMeans(4, init=means / sd, n_init=1, max_iter=iterations, tol=0).fit(samples / sd)
    assert np.abs(fitted("mean") / sd - theirs.cluster_centers_).max() < 1e-3
    assert np.mean(voxseg.labels().ravel() == theirs.labels_ + 1) >= 0.999


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("channels", [1, 3, 16])
def test_em_agrees_with_scikit_learn(voxseg, channels, covariance):
    scene = blobs(4, channels, 3 / np.sqrt(channels))
    samples, means, variance = start_for(scene, full=covariance != "diagonal")
    iterations, fitted = fit(voxseg, scene, "--stop-after", "em", "--covariance", covariance)
    precisions = {
        "full": [np.diag(1 / variance)] * 4,
        "diagonal": [1 / variance] * 4,
        "tied": np.diag(1 / variance),
    }
    # Our last iteration only finds that the likelihood has settled.
    theirs = GaussianMixture(
        4,
        covariance_type=covariance[:4],
        weights_init=[0.25] * 4,
        means_init=means,
        precisions_init=precisions[covariance],
        max_iter=iterations - 1,
        tol=0,
        reg_covar=0,
    ).fit(samples)
    is_full = covariance == "full" or (covariance == "tied" and channels > 1)
    shapes = fitted("covariance" if is_full else "variance")
    assert np.abs(fitted("weight") - theirs.weights_).max() < 1e-3
    assert np.abs((fitted("mean") - theirs.means_) / np.sqrt(variance)).max() < 1e-3
    assert np.abs(shapes - theirs.covariances_).max() < 1e-3 * variance.mean()
    assert np.mean(voxseg.labels().ravel() == theirs.predict(samples) + 1) >= 0.999


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_a_repeated_channel_does_not_make_the_noise_look_less(voxseg, scene, dtype):
    noise = np.random.default_rng(1).normal(0, 10, scene.values.shape)
    path = save(scene.but(values=scene.values + noise), "v.nii", dtype=dtype)
    beta = voxseg.segment(path)["options"]["beta"]
    alone = voxseg.labels()
    assert voxseg.segment(path, path, path)["options"]["beta"] == beta
    assert (voxseg.labels() == alone).mean() > 0.995
