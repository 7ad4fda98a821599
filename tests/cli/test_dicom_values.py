"""Rescale slopes, real-world value mappings, stated counts, and what planning exports add."""

from pathlib import Path

import numpy as np
import pytest
from batches import batch
from dicom_files import dataset, enhanced_of, mapping, slices_of, store, store_all

FACTORS = 1 + np.arange(12) % 3


def mapped(scene, items, **fields):
    return store_all(slices_of(scene, RealWorldValueMappingSequence=items, **fields))


def test_a_slice_with_a_slope_of_one_is_in_the_unit_of_the_others(voxseg, scene):
    slices = slices_of(scene.but(values=scene.values * FACTORS), RescaleIntercept=0)
    for each, factor in zip(slices, FACTORS, strict=True):
        each.RescaleSlope = f"{1 / factor:.8f}"
        each.RealWorldValueMappingSequence = [mapping(0.001 / factor)]
    voxseg.reads(store_all(slices), scene)
    del slices[1].RescaleSlope, slices[1].RescaleIntercept
    voxseg.reads(store_all(slices), scene.scaled(0.001, 0))


@pytest.mark.parametrize(
    ("fields", "slope"),
    [
        ({"RescaleType": "HU"}, 1),
        ({"Modality": "CT"}, 1),
        ({"Modality": "CT", "RescaleType": "US"}, 3),
        ({}, 3),
    ],
)
def test_no_mapping_counts_over_hounsfield_units(voxseg, scene, fields, slope):
    folder = mapped(scene, [mapping(3)], RescaleSlope=1, RescaleIntercept=0, **fields)
    voxseg.reads(folder, scene.scaled(slope, 0))


def test_each_item_maps_its_own_range(voxseg, scene):
    folder = mapped(scene, [mapping(2, 5, (80, 4095)), mapping(1, -9, (0, 79))])
    values = np.where(scene.values < 80, scene.values - 9, 2 * scene.values + 5)
    voxseg.reads(folder, scene.but(values=values))


def test_a_number_that_nothing_maps_is_no_data(voxseg, scene):
    unmapped = scene.values > 102
    report = voxseg.reads(
        mapped(scene, [mapping(2, 0, (0, 102))]), scene.scaled(2, 0).without(unmapped)
    )
    assert report["no_data_voxels"] == unmapped.sum()
    (warning,) = report["warnings"]
    assert "outside the ranges" in warning


def test_a_range_has_the_sign_of_the_pixels_unless_that_reverses_it(voxseg, scene):
    voxseg.reads(mapped(scene, [mapping(2, 0, (0, 65535))]), scene.scaled(2, 0))
    scene = scene.scaled(1, -50)
    voxseg.reads(mapped(scene, [mapping(2, 0, (-100, 4095))]), scene.scaled(2, 0))


def test_all_slices_take_the_unit_that_maps_the_most(voxseg, scene):
    items = [mapping(7, 0, (0, 50), "%"), mapping(2), mapping(0.002, unit="s")]
    slices = slices_of(scene)
    for z, each in enumerate(slices):
        each.RealWorldValueMappingSequence = items[z % 3 :] + items[: z % 3]
    voxseg.reads(store_all(slices), scene.scaled(2, 0))
    slices[5].RealWorldValueMappingSequence = [mapping(1, unit="Hz")]
    voxseg.refuses(store_all(slices), "no unit in common")


def test_a_look_up_table_is_refused_only_where_it_is_needed(voxseg, scene):
    table = mapping([1.0] * 200, stored=(0, 199))
    voxseg.reads(mapped(scene, [table, mapping(2)]), scene.scaled(2, 0))
    voxseg.reads(mapped(scene, [table], RescaleSlope=3), scene.scaled(3, 0))
    voxseg.refuses(mapped(scene, [table, mapping(2, 0, (0, 50))]), "look-up table")
    voxseg.refuses(mapped(scene, [table]), "look-up table")


@pytest.mark.parametrize("keyword", ["NumberOfSlices", "ImagesInAcquisition"])
def test_a_stated_number_shows_that_an_end_is_missing(voxseg, scene, keyword):
    folder = store_all(slices_of(scene, **{keyword: 12}))
    assert not voxseg.reads(folder, scene)["warnings"]
    (folder / "011.dcm").unlink()
    (warning,) = voxseg.reads(folder, scene.cropped(np.s_[..., :11]))["warnings"]
    assert "states 12" in warning
    assert "has 11" in warning


def test_a_concatenation_states_its_parts(voxseg, scene):
    slices = slices_of(scene, ConcatenationUID="2.25.7", InConcatenationTotalNumber=3)
    parts = [enhanced_of(slices[z : z + 4]) for z in (0, 4, 8)]
    assert "states 3 files" in voxseg.segment(store_all(parts[:2]))["warnings"][0]
    assert not voxseg.reads(store_all(parts), scene)["warnings"]


@pytest.mark.parametrize("is_one_file", [True, False])
def test_a_planning_export_has_one_scan(voxseg, scene, is_one_file):
    dose = slices_of(scene, 9, Modality="RTDOSE", SOPClassUID="1.2.840.10008.5.1.4.1.1.481.2")
    if is_one_file:
        dose[0].PixelData, dose[0].NumberOfFrames = b"".join(each.PixelData for each in dose), 12
        del dose[1:]
    folder = store_all(dose, pattern="dose{}.dcm")
    voxseg.refuses(folder, "radiotherapy dose")
    contours = dataset(
        SOPClassUID="1.2.840.10008.5.1.4.1.1.481.3", SOPInstanceUID="2.25.8", Modality="RTSTRUCT"
    )
    store(contours, folder / "contours.dcm")
    store(contours, folder / "bare.dcm", signature=False)
    store_all(slices_of(scene))
    assert "passed over series 9" in voxseg.reads(folder, scene)["warnings"][0]
    assert batch(voxseg, *sorted(Path(folder).iterdir())) == (1, 0, 0)
