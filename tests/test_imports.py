"""Imports point one way: between the packages, and between the folders of each."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part may import those before it. Parts that are joined by | do not import each other.
PACKAGES = "onh_core ilm_bundle|lc_pore_bundle onh"
PARTS = {
    "onh_core": "__init__ errors|kernels output|tables records motion formats labels study simulator nn inference "
    "training",
    "ilm_bundle": "__init__ networks brightness bands views postprocessing predict adapters training",
    "lc_pore_bundle": "__init__ preprocessing networks postprocessing predict adapters baselines training",
    "onh": "reading measures review analysis report results cohort comparison|hosts|experiments|server "
    "deploy|cli __init__|__main__",
}
# Outside training, only these may import from it.
TRAINERS = ("onh.experiments", "onh.hosts.label.training", "onh.server.trainer")


def is_before(first, second, order):
    ranks = {name: rank for rank, names in enumerate(order.split()) for name in names.split("|")}
    return first == second or ranks[first] < ranks[second]


def is_allowed(importer, imported):
    (package, part, *_), (other_package, other_part, *_) = importer.split("."), imported.split(".")
    if other_part == "training" and part != "training" and not importer.startswith(TRAINERS):
        return False
    if package != other_package:
        return is_before(other_package, package, PACKAGES)
    return is_before(other_part, part, PARTS[package])


def imports_of(path):
    """Also those inside functions."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, part, *_ in (f"{prefix}{alias.name}.".split(".") for alias in node.names):
                if package in PARTS:
                    is_part = part and any((ROOT / package / name).exists() for name in (part, f"{part}.py"))
                    yield f"{package}.{part if is_part else '__init__'}"


@pytest.mark.parametrize("package", PARTS)
def test_no_import_runs_against_the_direction(package):
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / package).rglob("*.py")}
    wrong = [
        (name, other) for name, path in modules.items() for other in imports_of(path) if not is_allowed(name, other)
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("importer", "imported"),
    [
        ("onh_core.nn.blocks", "onh.analysis"),
        ("ilm_bundle.predict", "lc_pore_bundle.predict"),
        ("onh_core.inference.runner", "onh_core.training"),
        ("onh.review.pores", "lc_pore_bundle.training"),
        ("onh.measures.disc.rim", "onh.report"),
    ],
)
def test_the_rule_refuses(importer, imported):
    assert not is_allowed(importer, imported)
