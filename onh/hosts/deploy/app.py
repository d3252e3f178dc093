"""The application: a folder of scans through both bundles to a DICOM SEG, the measures and the report."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from monai.deploy.core import AppContext, Application

from onh.analysis import Analyzer
from onh.cohort import analyze_cohort
from onh.cohort.jobs import Job
from onh.cohort.run import publish
from onh.hosts.deploy.operators import BundleOperator, ResultsOperator, ScanSourceOperator
from onh.hosts.export import BUNDLES
from onh_core.errors import InputError
from onh_core.study import read_study
from onh_core.study.naming import say_notes
from onh_core.study.results import Store


class OnhApplication(Application):
    def __init__(self, context: AppContext, jobs: Sequence[Job], store: Store, analyzer: Analyzer) -> None:
        super().__init__()
        self.context, self.jobs, self.store, self.analyzer = context, jobs, store, analyzer

    def compose(self) -> None:
        to_store = partial(publish, self.store)
        source = ScanSourceOperator(self, self.jobs, to_store)
        results = ResultsOperator(self, self.analyzer, to_store)
        self.add_flow(source, results, {("scan", "scan")})
        for port, model in (("ilm", self.analyzer.ilm), ("pores", self.analyzer.pores)):
            assert model is not None
            operator = BundleOperator(self, self.context, model.bundle, arrays=False)
            self.add_flow(source, operator, {("image", "image")})
            self.add_flow(operator, results, {("results", port)})


def main(argv: Sequence[str]) -> int:
    """The SDK reads --input, --output and --model, or else a package's environment variables."""
    context = Application.init_app_context(list(argv))
    # The SDK takes a folder of bundles for one model, which it then cannot run. Each operator is given its own.
    context.models = None

    def work(jobs: Sequence[Job], store: Store, analyzer: Analyzer, *_: object) -> None:
        if jobs:
            OnhApplication(context, jobs, store, analyzer).run()

    try:
        study = read_study(context.input_path)
        say_notes(study.path, study.remarks)
        ilm_model, pore_model = folders = [Path(context.model_path) / name for name in BUNDLES]
        if missing := [folder.name for folder in folders if not folder.is_dir()]:
            raise InputError(f"{context.model_path}: lacks {' and '.join(missing)}. `onh bundle` writes them.")
        analyzer = Analyzer(ilm_model=ilm_model, pore_model=pore_model)
        return int(analyze_cohort(study.entries, Path(context.output_path), analyzer, seg=True, work=work) > 0)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
