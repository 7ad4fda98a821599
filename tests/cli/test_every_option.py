"""Crosses every option with every recipe: it acts, is refused, or is named in a warning."""

import json
import re
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path

import jobs
import numpy as np
import pytest
from batches import OUT, batch, scan
from consistency import FILES, Outputs
from heads import ATLAS
from phantoms import folded_shells, mix, noise, put

OF_HEADS = "lesions 5tt"
ANATOMY = f"structures {OF_HEADS}"
FIELDS = "bias-out corrected"
MAPS = f"save-model posteriors fractions uncertainty {FIELDS}"

# The options that choose it, its scan, and the outputs that it refuses.
Recipe = namedtuple("Recipe", "words make lacks")
RECIPES = {
    "plain": Recipe("", jobs.shells, ANATOMY),
    "specimen": Recipe("--mask body", jobs.ball, ANATOMY),
    "thresholds": Recipe("--thresholds 95,145", jobs.shells, f"{ANATOMY} {MAPS}"),
    "ct": Recipe("--preset ct", jobs.trunk, f"{OF_HEADS} {FIELDS}"),
    "head": Recipe("--atlas hasty.atlas", jobs.head, "thickness"),
    "brain": Recipe("--preset brain --atlas none", jobs.stripped_head, f"{ANATOMY} thickness"),
    "organ": Recipe("--atlas hasty.atlas", jobs.organ, OF_HEADS),
}
ALL = " ".join(RECIPES)


@dataclass(frozen=True)
class Trial:
    """Options that are added to a recipe's own, to those `beside` and to all outputs that it has.

    They act under each recipe that is not named here. `met` are those that do as they say anyway.
    """

    words: str
    beside: str = ""
    inputs: str = "v.nii"
    without: str = ""
    refused: str = ""
    idle: str = ""
    met: str = ""

    def expected(self, recipe):
        verdicts = ("refused", "idle", "met")
        return next((each for each in verdicts if recipe in getattr(self, each).split()), "acts")


ATLASES = "head organ"
CORRECTING = f"brain {ATLASES}"
MMD = "--optimizer mmd"
SMOOTHING = "--neighbors 6 --beta 2 --sweeps 1"
ANNEALING = "--t0 0.5 --cooling 0.5 --alpha 0.5 --seed 5"
UNEVEN = "--allow-uneven-slices"
SPACING = "--spacing {spacing}"
TRIALS = [
    Trial(
        "--preset brain-t2",
        without=f"{ANATOMY} thickness",
        refused="thresholds ct",
        idle="organ",
        met="head",
    ),
    Trial("--atlas absent.atlas", refused=ALL),
    Trial("--parcel-atlas absent.atlas", refused=ALL),
    Trial("--series 1", refused=ALL),
    Trial("--volume 0", inputs="both.nii"),
    Trial(UNEVEN, SPACING, "slices", ANATOMY),
    Trial(SPACING, UNEVEN, "slices", ANATOMY),
    Trial("--channels", inputs="both.nii", refused="thresholds ct"),
    Trial("--align", "--no-align", "v.nii moved.nii", refused="thresholds ct"),
    Trial("--channels --resample --align", idle=ALL),
    Trial("--mask mask.nii"),
    Trial("--mask-label 1", "--mask mask.nii"),
    Trial("--resample", "--mask coarse.nii"),
    Trial("--classes 4", without=ANATOMY, refused=f"thresholds {ATLASES}"),
    Trial("--stop-after em", idle="thresholds"),
    Trial("--stop-after kmeans", idle="thresholds"),
    Trial("--covariance tied", idle=f"thresholds {ATLASES}", met="brain"),
    Trial("--covariance full", "--no-partial-volume", idle="thresholds head"),
    Trial("--init init.nii", without=ANATOMY, refused=f"thresholds {ATLASES}"),
    Trial("--model model.json", without=ANATOMY, refused=f"thresholds {ATLASES}"),
    Trial("--keep-model", "--model model.json", without=ANATOMY, refused=f"thresholds {ATLASES}"),
    Trial("--priors priors.nii", without=ANATOMY, refused=f"thresholds {ATLASES}"),
    Trial("--prior-weight 0.8", idle="plain specimen thresholds ct brain"),
    Trial(
        "--prior-weight 0.8",
        "--priors priors.nii",
        without=ANATOMY,
        refused=f"thresholds {ATLASES}",
    ),
    Trial("--ignore patch.nii", idle="thresholds ct"),
    Trial("--thresholds 60,110", without=f"{ANATOMY} {MAPS}", refused=CORRECTING),
    Trial("--keep-outliers", inputs="extreme.nii", idle="thresholds ct head"),
    Trial("--bias", refused="thresholds ct", met=CORRECTING),
    Trial("--no-bias", without=FIELDS, met="plain specimen thresholds ct"),
    Trial("--denoise", "--no-denoise"),
    Trial("--partial-volume", "--no-partial-volume", refused="thresholds", idle="ct"),
    Trial("--rims 2", "--rims 0", refused="thresholds"),
    Trial("--min-component 8"),
    Trial("--connectivity 26"),
    Trial("--connectivity 26", without="components component-table", idle=ALL),
    Trial(MMD, idle="thresholds"),
    *(Trial(words, idle="thresholds") for words in re.split(" (?=--)", SMOOTHING)),
    *(Trial(words, MMD, idle="thresholds") for words in re.split(" (?=--)", ANNEALING)),
    Trial(ANNEALING, "--optimizer icm", idle=ALL),
    Trial(f"{MMD} {SMOOTHING} {ANNEALING}", "--stop-after em", idle=ALL),
    Trial("--config options.toml"),
    Trial("--device cuda:999", refused=ALL),
    # The labels do not depend on these, and a limit for a GPU is harmless on the CPU.
    Trial("--device cpu --threads 2 --max-launch-ms 1 --max-device-memory 1M", met=ALL),
]
# These do the same under any recipe, and have tests of their own.
GENERAL = {"help", "version", "quiet", "verbose", "overwrite"}
# These need the fine registration, which takes too long for each trial. See test_head_files.py.
REGISTERING = {"parcels", "to-mni", "from-mni", "modulated"}
OF_BATCH = {"list", "contrasts", "longitudinal", "shard", "force", "merge", "max-memory"}
# It has a file for each class, and test_meshes.py tries it under each recipe.
NUMBERED = {"mesh"}


def names_in(words):
    return set(re.findall(r"--(?:no-)?([a-z][\w-]*)", words))


def options_of(voxseg, command):
    text = voxseg.run(command, "--help").stdout
    return set(re.findall(r"^  (?:-\w,)?--([\w-]+)", text, re.MULTILINE))


def test_every_option_has_a_trial(voxseg):
    tried = GENERAL.union(
        FILES, REGISTERING, NUMBERED, *(names_in(trial.words) for trial in TRIALS)
    )
    assert options_of(voxseg, "segment") == tried
    assert options_of(voxseg, "classify") <= tried
    assert options_of(voxseg, "batch") - OF_BATCH <= tried


Run = namedtuple("Run", "code log outputs results")


class Bench:
    """Runs one recipe's trials, and each command only once."""

    def __init__(self, voxseg, recipe):
        self.voxseg, self.recipe, self.command, self.runs = voxseg, recipe, "segment", {}
        values, affine = recipe.make(voxseg)
        self.spacing = "x".join(map(str, np.diag(affine)[:3]))
        jobs.write_scans(values, affine)
        found = voxseg.segment("v.nii", *recipe.words.split())
        jobs.write_overlays(voxseg.labels(), found["classes"], affine)
        Path("options.toml").write_text("min_component = 8")
        self.outputs = FILES.keys() - recipe.lacks.split()
        # They imply --bias, which would change the recipe.
        if not found["options"]["bias"]:
            self.outputs -= set(FIELDS.split())

    def run(self, inputs, outputs, *layers):
        """An option of a later layer replaces that of an earlier one."""
        text = " ".join(["--threads 1", self.recipe.words, *layers]).format(spacing=self.spacing)
        options = {names_in(each).pop(): each.strip() for each in re.split(" (?=--)", text)}
        key = (inputs, frozenset(outputs), frozenset(options.values()))
        if key not in self.runs:
            self.runs[key] = self.run_anew(inputs, outputs, " ".join(options.values()))
        return self.runs[key]

    def run_anew(self, inputs, outputs, options):
        folder = Path(str(len(self.runs)))
        folder.mkdir()
        files = [f"--{option}={folder / FILES[option]}" for option in outputs]
        done = self.voxseg.run(self.command, *inputs.split(), *options.split(), *files, code=None)
        assert done.returncode in (0, 2, 3, 5), done.stderr
        if done.returncode != 0:
            return Run(done.returncode, done.stderr, None, None)
        found = Outputs(folder)
        assert {option for option in FILES if found.has(option)} == set(outputs)
        try:
            found.check()
        except AssertionError as error:
            raise AssertionError(f"outputs disagree under {inputs} {options}") from error
        results = [(folder / FILES[each]).read_bytes() for each in sorted(outputs - {"report"})]
        return Run(0, done.stderr, found, results)

    def verdict(self, trial):
        outputs = self.outputs.difference(trial.without.split())
        tried = self.run(trial.inputs, outputs, trial.beside, trial.words)
        if tried.code != 0:
            return "refused"
        usual = self.run(trial.inputs, outputs, trial.beside)
        warnings = [text for text in tried.outputs.report["warnings"] if "no effect" in text]
        warned = names_in(" ".join(text.partition(" no effect")[0] for text in warnings))
        if not warned & names_in(trial.words):
            return "acts" if tried.results != usual.results else "met"
        assert names_in(trial.words) <= warned
        # A warning must be true too.
        if not any(re.search("no effect (but|on the classes)", text) for text in warnings):
            assert np.array_equal(tried.outputs.labels, usual.outputs.labels), trial
        return "idle"


@pytest.mark.parametrize("name", RECIPES)
def test_no_option_is_idle_in_silence_and_the_outputs_agree(voxseg, name):
    if voxseg.is_sanitized and name in ATLASES.split():
        pytest.skip("it takes too long under the sanitizers")
    bench = Bench(voxseg, RECIPES[name])
    verdicts = {trial: bench.verdict(trial) for trial in TRIALS}
    assert verdicts == {trial: trial.expected(name) for trial in TRIALS}

    lacking = RECIPES[name].lacks.split()
    for option in lacking:
        assert bench.run("v.nii", bench.outputs | {option}).code in (2, 3), option
    for option in REGISTERING if name != "head" else ():
        words = [*RECIPES[name].words.split(), f"--{option}", "x.nii"]
        voxseg.refuses("v.nii", f"--{option}" * (name != "thresholds"), words=words, code=2)
    rest = FILES.keys() - lacking
    assert bench.run("v.nii", rest).code == 0
    assert not bench.run("v.nii", bench.outputs).outputs.report["warnings"]


def test_no_option_of_classify_is_idle_in_silence(voxseg):
    bench = Bench(voxseg, RECIPES["plain"])
    bench.command, bench.recipe = "classify", Recipe("--model model.json", None, "")
    known = options_of(voxseg, "classify")
    bench.outputs &= known
    trials = [
        Trial("--channels --resample", idle=ALL),
        Trial("--channels", inputs="both.nii", refused=ALL),
        Trial("--model absent.json", refused=ALL),
        Trial("--config options.toml", refused=ALL),
    ]
    rest = known - names_in("--model --channels --config")
    trials += [trial for trial in TRIALS if names_in(trial.words) <= rest]
    assert [bench.verdict(trial) for trial in trials] == [
        trial.expected("plain") for trial in trials
    ]


@pytest.mark.parametrize(
    ("words", "beside", "cause"),
    [
        ("--alpha 0.5", "", "without --optimizer mmd"),
        ("--cooling 0.5 --alpha 0.5", "--optimizer mmd --t0 0", "--t0 is 0"),
        ("--cooling 0.5", "--sweeps 1", "one sweep"),
        ("--neighbors 6", "--beta 0", "--beta is 0"),
        ("--seed 5", "--optimizer mean-field", "at random"),
        ("--seed 5", "--optimizer mmd --classes 2", "at random"),
        ("--seed 5", "--optimizer gibbs --t0 0", "at random"),
        ("--rims 2", "--classes 2", "third class"),
        ("--covariance tied", "--stop-after kmeans", "only the means"),
        ("--prior-weight 0.9", "--priors priors.nii --stop-after kmeans", "no priors"),
        ("--priors priors.nii", "--init init.nii --stop-after kmeans", "there is another"),
        ("--ignore patch.nii", "--model model.json --keep-model", "fixed"),
        ("--partial-volume", "--model model.json --keep-model --rims 0", "fixed"),
    ],
)
def test_an_option_that_another_leaves_idle_gets_a_warning(voxseg, words, beside, cause):
    bench = Bench(voxseg, RECIPES["plain"])
    assert bench.verdict(Trial(words, beside)) == "idle"
    assert cause in bench.run("v.nii", bench.outputs, beside, words).log


def test_a_presets_rims_are_idle_beside_thresholds_only_if_the_user_gives_them(voxseg):
    jobs.save("v.nii", *jobs.trunk(voxseg))
    words = ["v.nii", "--preset", "ct", "--thresholds=-190,-29"]
    assert not voxseg.segment(*words)["warnings"]
    assert not voxseg.segment(*words, "--rims", 0, "--no-bias", "--no-align")["warnings"]
    assert "--rims has no effect" in voxseg.segment(*words, "--rims", 2)["warnings"][0]


def test_the_scan_can_leave_an_option_idle(voxseg):
    # The steps have the proportions of a brain's tissues, which the preset starts from.
    steps = put("v.nii", np.array([1, 2, 2, 3, 3, 3, 2, 2, 1])[np.indices((36, 12, 12))[0] // 4])
    words = ["--preset", "brain", "--denoise", "--prior-weight", 0.8]
    no_head, no_noise, no_atlas = voxseg.segment(steps, *words)["warnings"]
    assert "no human head" in no_head
    assert no_noise.startswith("--denoise has no effect")
    assert no_atlas.startswith("--prior-weight has no effect")


def test_a_flair_has_no_rims_dissolved_unless_it_is_asked_for(voxseg):
    jobs.write_hasty_atlas(ATLAS, "hasty.atlas")
    source = jobs.HEAD.but(contrast="FLAIR").save("v.nii")
    for words, rims in (([], 0), (["--rims", 0], 0), (["--rims", 2], 2)):
        report = voxseg.segment(source, "--atlas", "hasty.atlas", *words)
        assert report["options"]["rims"] == rims
        assert any(stage["name"] == "rims" for stage in report["stages"]) == (rims > 0)


def test_fractions_that_disagree_with_the_labels_get_a_warning(voxseg):
    fractions = mix(folded_shells, jobs.SHAPE, 3)
    two_tissues = put("v.nii", fractions @ (50, 150, 50) + noise(jobs.SHAPE, 3))
    assert not voxseg.segment(two_tissues, "-k", 2, "--fractions", "f.nii")["warnings"]
    report = voxseg.segment(two_tissues, "-k", 3, "--fractions", "f.nii")
    assert "the fractions disagree with the labels" in report["warnings"][0]


def test_option_files_and_batches_get_the_warnings(voxseg):
    Path("options.toml").write_text("alpha = 0.5\nalign = false\nkeep_outliers = false")
    expected = ["--alpha has no effect without --optimizer mmd"]
    assert voxseg.segment(scan("v.nii"), "--config", "options.toml")["warnings"] == expected
    batch(voxseg, "v.nii", "--config", "options.toml")
    assert json.loads((OUT / "v_dseg.json").read_text())["warnings"] == expected


def test_quiet_is_idle_beside_verbose(voxseg):
    assert "--quiet has no effect" in voxseg.run("devices", "--quiet", "--verbose").stderr
