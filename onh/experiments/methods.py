"""A row of a study's tables, and the file in `configs/` behind it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from onh_core.errors import InputError
from onh_core.inference.model_folder import BundleFolder

# A wheel carries the checkout's `configs` folder inside this package.
_PACKAGED = Path(__file__).parent / "configs"
CONFIGS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "configs"

SHIPPED = "shipped"
_PAPER, _SEARCH = "paper", "search"


@dataclass(frozen=True)
class Method:
    """`recipe` names a file in `configs/`; without one it is the bundle's own, from scratch.

    A method that differs from another only in what is being tested takes the settings chosen for that one, `tuned_as`.
    """

    name: str
    title: str
    recipe: str | None = None
    pathway_share: float = 1.0
    trains: bool = True
    tuned_as: "Method | None" = None

    def arguments(self, bundle: str) -> dict[str, Any]:
        """What the runner gets from `--args_file`, with paths that hold from any working directory."""
        own = BundleFolder.open(bundle)
        if self.recipe is None:
            # Further simulated eyes would be data that the other methods lack.
            return {"config_file": [str(own.config("train.yaml"))], "from_scratch": True, "simulated_share": 0}
        arguments = yaml.safe_load((CONFIGS / f"{self.recipe}.yaml").read_bytes())
        files = arguments["config_file"]
        first, *overlays = (Path(file).name for file in ([files] if isinstance(files, str) else files))
        return arguments | {"config_file": [str(own.config(first)), *(str(CONFIGS / name) for name in overlays)]}


def named_methods(methods: Sequence[Method], names: Sequence[str] | None) -> list[Method]:
    _refuse_unknown("--methods", names or (), [method.name for method in methods])
    return [method for method in methods if not names or method.name in names]


class Changes(NamedTuple):
    """By method and setting: the value that it takes, and the values to choose among."""

    fixed: dict[str, dict[str, Any]]
    search: dict[str, dict[str, list[Any]]]


def read_changes(path: Path | None, methods: Sequence[Method]) -> Changes:
    """A method's overrides are those under `paper` if it trains a paper's recipe, its recipe's, then its own."""
    try:
        changes = _with_numbers(yaml.safe_load(path.read_bytes())) if path else {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: cannot be read as YAML ({error}). Check --changes.") from error
    if not isinstance(changes, dict) or not all(isinstance(section, dict) for section in changes.values()):
        raise InputError(f"{path}: expected methods' names, each with settings under it, as in configs/short/.")
    _refuse_unknown(str(path), list(changes), [_PAPER, _SEARCH, *(method.name for method in methods)])
    search, searchable = changes.get(_SEARCH, {}), [m.name for m in methods if not m.tuned_as and m.name != SHIPPED]
    for name, choices in search.items():
        has_lists = isinstance(choices, dict) and all(isinstance(one, list) and one for one in choices.values())
        if name not in searchable or not has_lists:
            raise InputError(
                f"{path}: cannot search {name}; expected one of {', '.join(searchable)}, with a list of values for "
                "each setting, as in configs/search/."
            )
    full = {method.recipe: method.name for method in methods if method.trains and method.pathway_share == 1}
    fixed = {
        method.name: changes.get(_PAPER if method.recipe and method.trains else None, {})
        | changes.get(full.get(method.recipe), {})
        | changes.get(method.name, {})
        for method in methods
    }
    return Changes(fixed, search)


def _with_numbers(value: Any) -> Any:
    """YAML takes a learning rate such as 1e-3 for text, and so any number in quotes."""
    if isinstance(value, dict):
        return {key: _with_numbers(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_with_numbers(one) for one in value]
    is_number = isinstance(value, str) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?", value)
    return (int(value) if value.lstrip("-").isdigit() else float(value)) if is_number else value


def _refuse_unknown(source: str, names: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [str(name) for name in names if name not in known]:
        raise InputError(f"{source}: no method is called {', '.join(unknown)}; expected some of {', '.join(known)}.")
