"""What each network of a model has learned from, as `networks` in its metadata records it."""

from dataclasses import asdict, dataclass
from typing import Any

from onh_core.inference.model_folder import BundleFolder

# The name of the network in a model that has only one.
ONLY_NETWORK = "network"


@dataclass(frozen=True)
class TrainingData:
    """The data of one training run.

    Attributes:
        real_scans: those in which what the network looks for is marked.
        real_negatives: real scans that only showed it where that is not, such as a macula for the lamina's locator.
        real_unlabelled: real scans that the model labelled for itself.
        simulated_scans: from the simulator, whether during the run or through `onh simulate`.
    """

    real_scans: int = 0
    real_negatives: int = 0
    real_unlabelled: int = 0
    simulated_scans: int = 0


History = dict[str, list[TrainingData]]


def read_history(bundle: BundleFolder) -> History:
    """Each network's runs, oldest first."""
    metadata = bundle.metadata
    if "networks" in metadata:
        return {name: [TrainingData(**run) for run in runs] for name, runs in metadata["networks"].items()}
    # Version 0.1.0 listed the scans of the whole model. They are put down to the network that its last run trained.
    runs = [TrainingData(real_scans=len(metadata.get("training_scans", ())))]
    if metadata["name"] != "lc_pore_bundle":
        return {ONLY_NETWORK: runs}
    config = bundle.read("train.yaml") if bundle.config("train.yaml").is_file() else {}
    trained = "locator" if config.get("scans", {}).get("labels") == "surfaces" else "unet"
    return {name: runs if name == trained else [] for name in ("locator", "unet")}


def as_metadata(history: History) -> dict[str, Any]:
    return {"networks": {name: [asdict(run) for run in runs] for name, runs in history.items()}}


def simulated_only(history: History) -> list[str]:
    """The networks that have never been shown a real example of what they look for."""
    return [name for name, runs in history.items() if not any(run.real_scans for run in runs)]
