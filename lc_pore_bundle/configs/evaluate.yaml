# Scores this bundle's weights.
dataset_dir: null  # a folder of scans with points; null scores simulated eyes that no training has seen
simulated_eyes: 8
device: "$torch.device('cuda' if torch.cuda.is_available() else 'cpu')"
bundle_root: "$runner.bundle_root()"

imports:
  - $import torch
  - $import onh_core.inference.model_folder as folder
  - $import onh_core.inference.runner as runner
  - $import onh_core.training.split as split

network_def:
  _target_: lc_pore_bundle.networks.pore_net.PoreNetwork
  planes: 20
  outputs: 4
  widths: [48, 64, 96]
  halved: true
  threshold: 0.35
  view: {picture_um: 5, picture_scales: [1, 1.2, 1.45]}
thresholds:
  margin: 0.07
  support_um: 8
  picture_margin: 0.05
  saddle: 0.25
  contrast_to_noise: 1.75
  outlined_share: 0.9
  min_visible_mm3: 0.018
network: $folder.load_weights(@network_def, @bundle_root).to(@device)

validate:
  preprocessing:
    _target_: lc_pore_bundle.training.loading.LoadScoredScand
  dataset:
    _target_: Dataset
    data: $split.scoring_items('points', @dataset_dir, @simulated_eyes)
    transform: "@validate::preprocessing"
  dataloader:
    _target_: DataLoader
    dataset: "@validate::dataset"
  inferer:
    _target_: lc_pore_bundle.adapters.PoreInferer
    architecture: "@network_def"
    thresholds: "@thresholds"
  key_metric:
    recall:
      _target_: lc_pore_bundle.training.metrics.PoreScores
  handlers:
    - _target_: onh_core.training.progress.ScoresHandler
  evaluator:
    _target_: SupervisedEvaluator
    device: "@device"
    val_data_loader: "@validate::dataloader"
    prepare_batch: $runner.left_on_cpu
    network: "@network"
    inferer: "@validate::inferer"
    key_val_metric: "@validate::key_metric"
    val_handlers: "@validate::handlers"

initialize:
  - $runner.start()
run:
  - $@validate::evaluator.run()
evaluating: "@run"
