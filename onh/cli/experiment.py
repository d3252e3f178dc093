"""Run a paper's experiments on a dataset, with our recipe beside its methods."""

import argparse
from pathlib import Path

from onh.cli.arguments import between


def add_arguments(parser: argparse.ArgumentParser) -> None:
    papers = parser.add_subparsers(dest="paper", required=True, metavar="PAPER")
    pores = papers.add_parser("pores", help="Tables I to IV of the pore paper", allow_abbrev=False)
    add = pores.add_argument
    add("dataset", nargs="?", type=Path, metavar="DATASET", help="scans with points (default: 17 simulated subjects)")
    add("--test-folds", type=between(int, 1, 1000), default=4, metavar="N", help="default: 4")
    add("--test-subjects", type=between(int, 1, 1000), metavar="N", help="in each test fold (default: 2 in 17)")
    models = "to train for each test fold, of which the best two are averaged (default: 4)"
    add("--models", type=between(int, 1, 1000), default=4, metavar="N", help=models)
    add("--outlines", type=Path, metavar="DIR", help="for en-face pictures: label images of all their pores")
    ilm = papers.add_parser("ilm", help="Table 1 of the ILM paper", allow_abbrev=False)
    ilm.add_argument("dataset", type=Path, metavar="DATASET", help="scans with surfaces")
    test = "scans to test on; repeat it for further sets (default: half of the subjects)"
    ilm.add_argument("--test", type=Path, action="append", default=[], metavar="DIR", help=test)
    for add in (pores.add_argument, ilm.add_argument):
        add("--out", required=True, type=Path, metavar="DIR", help="a new folder, or a study's to carry on in")
        budget = "each model's training time (default: each recipe's whole schedule)"
        add("--minutes", type=between(float, 0.0001, 100_000), metavar="N", help=budget)
        trial = "the same for each trial of a search (default: an eighth of --minutes)"
        add("--trial-minutes", type=between(float, 0.0001, 100_000), metavar="N", help=trial)
        add("--changes", type=Path, metavar="FILE", help="settings to change or to search, as in configs/search/")
        add("--methods", nargs="+", metavar="NAME", help="run only these; the tables keep all that have finished")
        add("--seed", type=between(int, 0, 2**31), default=0, metavar="N", help="default: 0")
        add("--device", choices=("cpu", "cuda"), help="default: cuda where there is one")


def run(arguments: argparse.Namespace) -> None:
    from onh.experiments import ilm_study, pore_study
    from onh.experiments.experiment import SIMULATED_FOLDER, Experiment
    from onh.experiments.methods import named_methods, read_changes
    from onh.experiments.simulated_subjects import write_subjects

    paper = ilm_study if arguments.paper == "ilm" else pore_study
    methods = named_methods(paper.METHODS, arguments.methods)
    (changes, search), minutes = read_changes(arguments.changes, paper.METHODS), arguments.minutes
    trial_minutes = arguments.trial_minutes or (minutes and minutes / 8)
    study = Experiment(
        paper.BUNDLE, arguments.out, changes, minutes, arguments.seed, arguments.device, search, trial_minutes
    )
    if paper is ilm_study:
        page = ilm_study.run_ilm_study(study, methods, arguments.dataset, arguments.test)
    else:
        dataset = arguments.dataset or write_subjects(study.out / SIMULATED_FOLDER)
        folds = (arguments.test_folds, arguments.test_subjects, arguments.models)
        page = pore_study.run_pore_study(study, methods, dataset, *folds, arguments.outlines)
    print(f"{page.read_text('utf-8')}\nThe tables and the picture are in {study.out}")
