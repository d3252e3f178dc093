# Scores this bundle's weights.
dataset_dir: null  # a folder of scans with surfaces; null scores simulated eyes that no training has seen
simulated_eyes: 8
rnfl_label: null  # the nerve fibre layer's value in layer masks, if they are to score it
device: "$torch.device('cuda' if torch.cuda.is_available() else 'cpu')"
bundle_root: "$runner.bundle_root()"

imports:
  - $import torch
  - $import onh_core.inference.model_folder as folder
  - $import onh_core.inference.runner as runner
  - $import onh_core.training.split as split

network_def:
  _target_: ilm_bundle.networks.ordered_net.OrderedCaceNet
  widths: [32, 64, 64, 96]
thresholds: {retina_share: 0.15, retina_confidence: 0.4, layer_confidence: 0.1}
network: $folder.load_weights(@network_def, @bundle_root).to(@device)

validate:
  preprocessing:
    _target_: onh_core.training.bscan_transforms.LoadLabelledScand
    surfaces: [ilm, rpe, bm, rnfl]
    rnfl_label: "@rnfl_label"
  dataset:
    _target_: Dataset
    data: $split.scoring_items('surfaces', @dataset_dir, @simulated_eyes)
    transform: "@validate::preprocessing"
  dataloader:
    _target_: DataLoader
    dataset: "@validate::dataset"
  inferer:
    _target_: ilm_bundle.adapters.SurfaceInferer
    architecture: "@network_def"
    thresholds: "@thresholds"
  key_metric:
    ilm_error_px:
      _target_: ilm_bundle.training.metrics.IlmError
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
