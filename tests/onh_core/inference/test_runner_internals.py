"""The two places that lean on MONAI's insides. Run these before raising the bound on its version."""

import json

from monai.bundle import ConfigParser, ConfigWorkflow


def test_a_config_learns_its_own_folder_and_overrides(tmp_path):
    (tmp_path / "configs").mkdir()
    config = {"imports": ["$import onh_core.inference.runner as runner"], "size": 1}
    config["run"] = ["$(runner.bundle_root(), runner.running_config()['size'])"]
    (tmp_path / "configs/own.json").write_text(json.dumps(config))
    workflow = ConfigWorkflow(str(tmp_path / "configs/own.json"), size=2)
    workflow.initialize()
    assert workflow.run() == [(str(tmp_path.resolve()), 2)]


def test_a_resolved_item_stands_in_for_its_config_and_stays_out_of_it():
    parser = ConfigParser({"scans": "$1 / 0", "count": "$len(@scans)"})
    parser.parse()
    parser.ref_resolver.resolved_content["scans"] = ["a", "b"]
    assert (parser.get_parsed_content("count"), parser["scans"]) == (2, "$1 / 0")
