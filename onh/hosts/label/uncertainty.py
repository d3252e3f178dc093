"""Active learning: the next scan to label is the one that the model is least sure of."""

import logging
from typing import Any

from monailabel.interfaces.tasks.scoring import ScoringMethod
from monailabel.interfaces.tasks.strategy import Strategy

from onh.hosts.label.datastore import StudyStore
from onh.hosts.label.model import Model
from onh_core.errors import InputError

_LOG = logging.getLogger(__name__)


class Uncertainty(ScoringMethod):
    """Scores every unlabelled scan, in the background."""

    def __init__(self, model: Model) -> None:
        super().__init__(f"1 minus the model's mean confidence in the {model.segment} that it finds")
        self.model = model

    def __call__(self, request: dict[str, Any], datastore: StudyStore) -> dict[str, float]:
        return self.scores(datastore)

    def scores(self, store: StudyStore, most_new: int | None = None) -> dict[str, float]:
        """Under the present weights, of the scans that lack this model's label and could have one."""
        store.refresh()
        key, version = f"{self.model.segment}_uncertainty", self.model.version
        unlabelled = [name for name in store.entries if not store.find_training_label(name, self.model.segment)]
        known = {name: store.get_image_info(name).get(key, {}) for name in unlabelled}
        stale = [name for name in unlabelled if known[name].get("weights") != version]
        # Scans that were never scored come first, and then those that were scored longest ago.
        for name in sorted(stale, key=lambda name: known[name].get("weights", 0))[:most_new]:
            known[name] = {"weights": version, "value": self._score(store, name)}
            store.update_image_info(name, {key: known[name]})
        return {
            name: own["value"]
            for name, own in known.items()
            if own.get("weights") == version and own["value"] is not None
        }

    def _score(self, store: StudyStore, name: str) -> float | None:
        try:
            return self.model(store.scan(name)).uncertainty
        except InputError as error:
            _LOG.warning("Not offered: %s", error)
            return None


class LeastCertain(Strategy):
    """Each request scores a few more scans, since a client waits for it."""

    def __init__(self, uncertainty: Uncertainty) -> None:
        super().__init__(f"The scan in whose {uncertainty.model.segment} the model is least sure")
        self.uncertainty = uncertainty

    def info(self) -> dict[str, Any]:
        return super().info() | {"config": {"scans_to_score": 5}}

    def __call__(self, request: dict[str, Any], datastore: StudyStore) -> dict[str, Any] | None:
        count = int(request.get("scans_to_score", self.info()["config"]["scans_to_score"]))
        scores = self.uncertainty.scores(datastore, count) or self.uncertainty.scores(datastore)

        def order(name: str) -> tuple[int, float]:
            """A scan that was offered and passed over waits until the others have had their turn."""
            offered = datastore.get_image_info(name).get("strategy", {}).get(request["strategy"], {})
            return offered.get("ts", 0), -scores[name]

        name = min(scores, key=order, default=None)
        return None if name is None else {"id": name, "uncertainty": scores[name]}
