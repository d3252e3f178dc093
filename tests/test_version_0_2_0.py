"""Everything that version 0.2.0 stored still opens. A failure here needs a migration, not a new archive."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from monai import bundle

import onh
from lc_pore_bundle.postprocessing.findings import postprocess
from lc_pore_bundle.predict import find_evidence
from onh.cli import main
from onh.hosts.export import BUNDLES, bare_network, open_bundle
from onh.server.app import create_app
from onh.server.cohort import Cohort
from onh.server.guard import Guard
from onh.server.models import Models
from onh.server.trainer import train
from onh.server.training import Training
from onh_core.errors import input_error_in
from onh_core.study.results import Store

RESULTS = ("results/p1_od_baseline", "results/p1_od_followup", "served/a_od", "served/b_od")


def read_json(path):
    return json.loads(path.read_bytes())


def read_rows(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_command(*arguments):
    assert main([*map(str, arguments)]) == 0


def test_results_load_with_their_stored_values_and_are_not_modified(second_release):
    original_files = read_files(second_release)
    for directory in (second_release / name for name in RESULTS):
        analysis, record = onh.load(directory), read_json(directory / "measures.json")
        expected = {key: value for key, value in record.items() if key in analysis.measures.values}
        assert len(expected) > 120
        assert {key: analysis.measures.values[key] for key in expected} == pytest.approx(expected, abs=1e-4)
        assert (analysis.review is not None) == record["reviewed"]
        with np.load(directory / "surfaces.npz") as surfaces:
            np.testing.assert_allclose(analysis.surfaces.ilm, surfaces["ilm"], atol=1e-3)
        assert len(analysis.findings.pores.pathway) == len(read_rows(directory / "pores.csv"))
    assert read_files(second_release) == original_files


def test_a_stored_review_applies_to_stored_results(second_release):
    directory, study = second_release / "results/p1_od_followup", second_release / "study"
    analysis = onh.load(directory, study / "p1_od_followup.review.json", study / "p1_od_followup.nii.gz")
    record = read_json(directory / "measures.json")
    for key in ("bmo_area_mm2", "bmo_mrw_um", "lamina_depth_um", "pathway_count", "pore_area_median_um2"):
        assert analysis.measures.values[key] == pytest.approx(record[key], rel=0.01)
        assert analysis.automatic.measures.values[key] == pytest.approx(record[f"automatic_{key}"], rel=0.01)
    with np.load(directory / "surfaces.npz") as surfaces:
        np.testing.assert_allclose(analysis.surfaces.ilm, surfaces["ilm"], atol=1e-3)


def test_stored_results_are_compared_again_into_the_stored_comparison(second_release):
    changes = second_release / "changes"
    expected = read_json(changes / "p1_od_followup_change/change.json")
    (changes / "p1_od_followup_change/change.html").unlink()
    run_command("compare", second_release / "results", "--out", changes)
    (record,) = map(read_json, changes.glob("*/change.json"))
    assert record["second_scan"]["reviewed"]
    for key in ("bmo_mrw_um", "lamina_depth_um", "pore_area_median_um2"):
        assert record[key]["change"] == pytest.approx(expected[key]["change"], abs=expected[key]["limit"])
    assert {row["second_scan"] for row in read_rows(changes / "change.csv")} == {"p1_od_followup"}
    assert not list(changes.rglob("edited_*"))


def test_a_rerun_recognises_the_stored_scans_and_applies_the_review(second_release):
    results = second_release / "results"
    run_command("analyze", second_release / "study", "--out", results, "--device", "cpu")
    rows = read_rows(results / "cohort.csv")
    assert [(row["scan"], row["subject"], row["iop_mmhg"]) for row in rows] == [
        ("p1_od_baseline", "p1", "28"),
        ("p1_od_followup", "p1", "14"),
    ]
    assert [read_json(results / row["scan"] / "measures.json")["reviewed"] for row in rows] == [False, True]
    assert not list(results.rglob("edited_*"))


def test_a_served_cohort_keeps_its_reviews_its_queue_and_its_adopted_models(second_release, tmp_path):
    results = second_release / "served"
    cohort = Cohort(results)
    app = create_app(cohort, Training(results))
    token, client = Guard(app).token, app.test_client()
    client.get(f"/?token={token}")
    try:
        assert client.get("/next").location == "/b_od/report.html"
        assert client.get("/b_od/next").location == "/index.html"
        assert client.get("/a_od/report.html").status_code == 200
        assert client.get("/a_od/review").json["review"] == read_json(second_release / "served_study/a_od.review.json")
        assert "Adopted" in client.get("/training").text
    finally:
        cohort.close()
    # Fine-tuning starts from the models that the results name, which only `adopted_models` holds.
    trained = train(Store(results), Models(results, ()), tmp_path / "runs", 2, lambda *_: None)
    histories = [open_bundle(root).metadata["trained_on"] for root in trained["models"].values()]
    assert [history.count("; then ") for history in histories] == [2, 2]


def test_every_stored_network_gives_the_stored_logits(second_release):
    pixels = torch.from_numpy(onh.read(second_release / "labelled/a_od.nii.gz").pixels / np.float32(255))
    bscan, planes = pixels[7:8, None, 20:52, :32], pixels[:, 60:80, 48:80].swapaxes(0, 1)[None]
    with np.load(second_release / "expected.npz") as expected, torch.no_grad():
        keys = [key for key in expected if ":" in key]
        assert len(keys) == 6
        for key in keys:
            directory, output = key.split(":")
            for copy in {directory, directory.replace("runs", "exported")}:
                network = bare_network(open_bundle(second_release / copy)).eval()
                network = network.locator if output == "locator_logits" else network
                logits = network(planes if output == "logits" and "pore" in directory else bscan)
                np.testing.assert_allclose(logits, expected[key], atol=1e-3)


def test_stored_runs_find_the_stored_surfaces_and_are_not_modified(second_release):
    runs, scan = second_release / "runs", onh.read(second_release / "labelled/a_od.nii.gz")
    original_files = read_files(runs)
    analyzer = onh.Analyzer(ilm_model=runs / "ilm_bundle", pore_model=runs / "lc_pore_bundle", precision="float32")
    findings = analyzer.pores(scan)
    with np.load(second_release / "expected.npz") as expected:
        assert np.nanmedian(np.abs(analyzer.ilm(scan).ilm - expected["ilm"])) < 0.1
        assert np.nanmedian(np.abs(findings.lamina.anterior - expected["lamina"])) < 0.5
        # Version 0.2.0 added this offset to the logits. With it, the stored pores come out again.
        offset = np.interp(findings.outlined_share, (0.3, 0.55, 0.82, 1), (-1.2, 0.54, 0.54, 0))
        evidence = find_evidence(scan, analyzer.pores.network)
        evidence = replace(evidence, logits=evidence.logits + np.float32(offset))
        pores = postprocess(evidence, scan, analyzer.pores.thresholds).volume(scan.pixels.shape) > 0
        assert 2 * (pores & expected["pores"]).sum() > 0.98 * (pores.sum() + expected["pores"].sum())
    assert read_files(runs) == original_files


@pytest.mark.parametrize("name", BUNDLES)
def test_an_upgraded_export_runs_in_the_bundle_runner(second_release, name, tmp_path):
    exported = open_bundle(second_release / "exported" / name)
    checksum = exported.checksum
    run_command("upgrade", exported.root)
    assert (exported.outdated_configs(), exported.checksum) == ([], checksum)
    directories = {"dataset_dir": str(second_release / "labelled"), "output_dir": str(tmp_path / "masks")}
    bundle.run("inference", config_file=str(exported.config("inference.json")), **directories)
    assert len(list(tmp_path.glob("masks/*_od/*.nii.gz"))) == 2


@pytest.mark.parametrize("name", BUNDLES)
def test_an_upgraded_run_resumes_from_its_checkpoint(second_release, name, capsys):
    run = open_bundle(second_release / "runs" / name)
    checksum = run.checksum
    run_command("upgrade", run.root)
    bundle.run("training", config_file=str(run.config("train.yaml")), resume=True, epochs=3)
    printed = capsys.readouterr().out
    assert "Epoch 3/3" in printed and "Epoch 2/3" not in printed
    assert run.checksum != checksum


def get_error_message(function, *arguments, **options):
    with pytest.raises(Exception, check=input_error_in) as caught:
        function(*arguments, **options)
    return str(input_error_in(caught.value))


@pytest.mark.parametrize(
    ("action", "config"), [("training", "train.yaml"), ("evaluating", "evaluate.yaml"), ("inference", "inference.json")]
)
def test_the_runner_asks_for_an_upgrade_of_an_outdated_run(second_release, action, config):
    run = open_bundle(second_release / "runs/lc_pore_bundle")
    assert f"Run: onh upgrade {run.root}" in get_error_message(bundle.run, action, config_file=str(run.config(config)))


def test_a_hosts_inferer_asks_for_an_upgrade_of_an_outdated_export(second_release):
    config = read_json(second_release / "exported/lc_pore_bundle/configs/inference.json")
    assert "onh upgrade" in get_error_message(bundle.ConfigParser(config).get_parsed_content, "inferer")


def test_the_runner_names_an_outdated_override(second_release):
    thresholds = read_json(second_release / "runs/lc_pore_bundle/configs/inference.json")["thresholds"]
    config_file = str(open_bundle("lc_pore_bundle").config("inference.json"))
    message = get_error_message(bundle.run, "inference", config_file=config_file, thresholds=thresholds)
    assert "gives thresholds a setting of an earlier version" in message
