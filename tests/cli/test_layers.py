"""What the layers may know, beyond the includes that CMake allows. See docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BRAIN_STRUCTURES = re.compile(
    r"cortex|cortical|ventric|thalam|hippocamp|amygdal|caudate|putamen|pallid|accumbens|cerebell|"
    r"striat|choroid|brain.?stem|(gr[ae]y|white).?matter|\bcsf\b|kCsf",
    re.IGNORECASE,
)
BACK_ENDS = re.compile(r"\b(cpu|cuda)::|\bon_[cg]pu\b|omp simd|immintrin")


def lines_with(pattern, *folders):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.[ch][pu]*")]
    assert len(paths) > 10
    return [
        f"{path.relative_to(ROOT)}: {line}"
        for path in paths
        for line in path.read_text(errors="replace").splitlines()
        if pattern.search(line)
    ]


def test_only_recipes_name_a_structure_of_the_brain():
    found = lines_with(BRAIN_STRUCTURES, "app", "core", "cuda", "tests")
    assert found
    assert [line for line in found if not line.startswith("core/recipes/")] == []


def test_no_driver_knows_a_back_end():
    drivers = ("model", "registration", "atlas", "measure", "recipes")
    assert lines_with(BACK_ENDS, *(f"core/{layer}" for layer in drivers)) == []
