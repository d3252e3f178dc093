import onh
from onh.cli import main
from onh.hosts.export import open_bundle


def test_upgrading_a_model_changes_none_of_the_settings_that_must_match(first_release):
    runs = {bundle.metadata["name"]: bundle for bundle in map(open_bundle, first_release.glob("runs/*"))}
    models = {"ilm_model": runs["ilm_bundle"].root, "pore_model": runs["lc_pore_bundle"].root}
    settings, config = onh.Analyzer(**models).settings, runs["ilm_bundle"].config("inference.json").read_bytes()
    assert main(["upgrade", *map(str, models.values())]) == 0
    assert runs["ilm_bundle"].config("inference.json").read_bytes() != config
    assert onh.Analyzer(**models).settings == settings
