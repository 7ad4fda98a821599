"""Series with mappings, dimensions, fragments, scouts, diffusion."""

import random
from pathlib import Path

import numpy as np
import pydicom
import pytest
from dicom_files import dataset, enhanced_of, slices_of, store, store_all
from pydicom.encaps import encapsulate, generate_pixel_data_frame
from scene import make_scene
from test_dicom_pixels import compress

ONE = Path("v.dcm")


@pytest.mark.parametrize("is_enhanced", [False, True])
def test_real_world_values_count_where_no_rescale_does(voxseg, scene, is_enhanced):
    factors = 2 + np.arange(12) % 3
    slices = slices_of(scene.but(values=(scene.values + 7) * factors))
    whole = enhanced_of(slices)
    for each, factor in zip(
        whole.PerFrameFunctionalGroupsSequence if is_enhanced else slices, factors, strict=True
    ):
        each.RealWorldValueMappingSequence = [
            dataset(RealWorldValueSlope=1 / factor, RealWorldValueIntercept=-7.0)
        ]
    voxseg.reads(store(whole, ONE) if is_enhanced else store_all(slices), scene)


def test_frames_go_to_volumes_by_their_dimension_indices(voxseg, scene):
    scenes = [scene, make_scene(2)]
    frames = [(z, t, each) for t in (0, 1) for z, each in enumerate(slices_of(scenes[t]))]
    random.Random(1).shuffle(frames)
    whole = enhanced_of([each for _, _, each in frames])
    whole.DimensionIndexSequence = [
        dataset(DimensionIndexPointer=tag) for tag in (0x00209057, 0x20051429)
    ]
    for group, (z, t, _) in zip(whole.PerFrameFunctionalGroupsSequence, frames, strict=True):
        group.FrameContentSequence[0].DimensionIndexValues = [z + 1, t + 1]
    for t in (0, 1):
        voxseg.reads(store(whole, ONE), scenes[t], "--volume", t)


@pytest.mark.parametrize("codec", ["--jpeg", "--jpegls", "--j2k"])
@pytest.mark.parametrize("has_table", [False, True])
def test_frames_in_fragments(voxseg, scene, codec, has_table):
    compress([store(enhanced_of(slices_of(scene)), ONE)], codec)
    whole = pydicom.dcmread(ONE)
    frames = list(generate_pixel_data_frame(whole.PixelData, 12))
    whole.PixelData = encapsulate(frames, 3, has_table)
    whole.save_as(ONE)
    voxseg.reads(ONE, scene)


PLANES = [[1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1], [1, 0, 0, 0, 0, -1]]


@pytest.mark.parametrize(
    ("planes", "each", "fields"),
    [
        (3, 1, {}),
        (3, 4, {}),
        (2, 3, {}),
        (1, 1, {}),
        (1, 5, {"SeriesDescription": "Sag LOC"}),
        (1, 12, {"SeriesDescription": "AAHead_Scout"}),
    ],
)
def test_a_scout_is_passed_over_unless_asked_for(voxseg, scene, planes, each, fields):
    scout = slices_of(scene, series=2, **fields)[: planes * each]
    for index, image in enumerate(scout):
        image.ImageOrientationPatient = PLANES[index // each]
    store_all(scout, pattern="scout{}.dcm")
    assert "passed over series 2" in voxseg.reads(store_all(slices_of(scene)), scene)["warnings"][0]
    assert voxseg.info("scan", "--series", "2:1" if planes > 1 else "2")["size"][2] == each


@pytest.mark.parametrize(
    ("maker", "tag", "kind", "weightings"),
    [
        ("SIEMENS", 0x0019100C, "IS", ["1000", "0", "500"]),
        ("GE MEDICAL SYSTEMS", 0x00431039, "IS", ["1000001000", "0", "500"]),
        ("Philips", 0x20011003, "FL", [1000, 0, 500]),
    ],
)
def test_a_diffusion_series_is_sorted_by_its_makers_attributes(
    voxseg, maker, tag, kind, weightings
):
    scenes = [make_scene(seed) for seed in (1, 2, 3)]
    slices = []
    for t, scene in enumerate(scenes):
        for z, each in enumerate(slices_of(scene, Manufacturer=maker)):
            each.InstanceNumber = 1 + 3 * z + (t + z) % 3
            each.add_new(tag & 0xFFFF0000 | 0x10, "LO", maker)
            each.add_new(tag, kind, weightings[t])
            slices.append(each)
    voxseg.refuses(store_all(slices), "3 volumes", "0: 12 slices, b 1000", "2: 12 slices, b 500")
    for t, scene in enumerate(scenes):
        voxseg.reads("scan", scene, "--volume", t)


def test_whole_files_are_not_called_cut_short(voxseg, scene):
    slices = slices_of(scene)
    whole = enhanced_of(slices)
    whole.PixelData = encapsulate([b"\0\0\1\xb3 a film"])
    whole["PixelData"].is_undefined_length = True
    assert "cut short" not in voxseg.refuses(
        store(whole, ONE, pydicom.uid.UID("1.2.840.10008.1.2.4.100")), "transfer syntax"
    )
    del slices[0].PixelData
    voxseg.refuses(store(slices[0], ONE), "exported without them")


@pytest.mark.parametrize("words", ["localized T1", "Skeletal Survey", "T2 tra loc. prostate"])
def test_a_description_with_a_like_word_makes_no_scout(voxseg, scene, words):
    store_all(slices_of(scene, series=2, SeriesDescription=words), pattern="b{}.dcm")
    voxseg.refuses(store_all(slices_of(scene)), "2 series")
