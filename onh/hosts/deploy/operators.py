"""A source for OCT, whose multi-frame DICOM the SDK's operators cannot read, the bundles, and the results."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from monai.deploy.conditions import CountCondition
from monai.deploy.core import AppContext, ConditionType, Fragment, Image, IOType, Operator, OperatorSpec
from monai.deploy.operators.monai_bundle_inference_operator import IOMapping, MonaiBundleInferenceOperator

from onh.analysis import Analysis, Analyzer
from onh.cohort.jobs import Job
from onh.hosts.export import bare_network
from onh_core.errors import InputError
from onh_core.inference.adapters import plain, to_tensor
from onh_core.inference.devices import as_tensor, fused
from onh_core.inference.model_folder import BundleFolder
from onh_core.records.axial_length import corrected_for_axial_length

# Takes a scan's analysis, or the reason why there is none.
Publish = Callable[[Job, Analysis | str], None]


class ScanSourceOperator(Operator):
    """Emits each scan as the `image` that both bundles take, and as `scan` with its job."""

    def __init__(self, fragment: Fragment, jobs: Sequence[Job], publish: Publish) -> None:
        self.jobs, self.publish = iter(jobs), publish
        super().__init__(fragment, CountCondition(fragment, len(jobs)), name="source")

    def setup(self, spec: OperatorSpec) -> None:
        spec.output("image")
        spec.output("scan")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        job = next(self.jobs)
        try:
            scan = job.entry.read()
            if scan.en_face:
                raise InputError(f"{scan.path}: holds en-face images; expected B-scans. Use onh analyze for these.")
            image = to_tensor(corrected_for_axial_length(scan, job.entry.axial_length_mm))
        except InputError as error:
            return self.publish(job, str(error))
        op_output.emit(Image(plain(image).numpy()[0], dict(image.meta)), "image")
        op_output.emit((job, scan), "scan")


class BundleOperator(MonaiBundleInferenceOperator):
    """Also emits `results`, the bundle's record, since the measures need more than arrays.

    With `arrays=False` it emits nothing else. An output that nothing receives stays in memory, as large as the scan.
    """

    def __init__(self, fragment: Fragment, context: AppContext, bundle: BundleFolder, arrays: bool = True) -> None:
        bundle.check_is_current()
        _check_torchscript(bundle)
        self.emits_arrays = arrays
        self.declared = list(bundle.metadata["network_data_format"]["outputs"])
        super().__init__(
            fragment,
            name=bundle.metadata["name"],
            app_context=context,
            bundle_path=bundle.root,
            input_mapping=[IOMapping("image", Image, IOType.IN_MEMORY)],
            output_mapping=[IOMapping(name, Image, IOType.IN_MEMORY) for name in self.declared],
        )

    def setup(self, spec: OperatorSpec) -> None:
        spec.input("image")
        spec.output("results")
        for name in self.declared:
            # With the default condition, an output that nothing receives keeps the operator from ever running.
            spec.output(name).condition(ConditionType.NONE)

    def post_process(self, data: Any, *args: Any, **kwargs: Any) -> Any:
        results = super().post_process(data, *args, **kwargs)
        self.record = results["record"]
        return results

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        super().compute(op_input, op_output, context)
        op_output.emit(self.record, "results")

    def _convert_from_image(self, img: Image) -> tuple[Any, dict]:
        """As a tensor. MONAI would reorder an array in memory, only for the bundle to reorder it back."""
        array, metadata = super()._convert_from_image(img)
        return as_tensor(array), metadata

    def _send_output(self, *args: Any) -> None:
        if self.emits_arrays:
            super()._send_output(*args)


class ResultsOperator(Operator):
    """Measures what the bundles found, as `onh analyze` does."""

    def __init__(self, fragment: Fragment, analyzer: Analyzer, publish: Publish) -> None:
        self.analyzer, self.publish = analyzer, publish
        super().__init__(fragment, name="results")

    def setup(self, spec: OperatorSpec) -> None:
        for name in ("scan", "ilm", "pores"):
            spec.input(name)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        (job, scan), ilm, pores = map(op_input.receive, ("scan", "ilm", "pores"))
        try:
            analysis = self.analyzer.measured(scan, ilm, pores, job.entry.axial_length_mm)
        except InputError as error:
            return self.publish(job, str(error))
        self.publish(job, analysis)


def _check_torchscript(bundle: BundleFolder) -> None:
    """The operator prefers model.ts, while the results name the checksum of model.pt."""
    if not bundle.torchscript.exists():
        return
    network = bare_network(bundle)
    try:
        scripted = torch.jit.load(bundle.torchscript, map_location="cpu").state_dict()
    except (RuntimeError, ValueError):
        scripted = {}
    # `onh bundle` exports the fused network, and `ckpt_export` the plain one.
    if not any(
        all(key in scripted and torch.allclose(scripted[key], value, atol=1e-6) for key, value in weights.items())
        for weights in (fused(network, torch.float32).state_dict(), network.state_dict())
    ):
        raise InputError(f"{bundle.torchscript}: is damaged, or holds other weights than model.pt. Remove it.")
