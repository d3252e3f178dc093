# Our recipe for the small shipped model. docs/training.md explains each setting.
dataset_dir: null  # a folder of labelled scans, or a list of folders; null trains on simulated eyes alone
validation_dir: null  # null holds out validation_fraction of the subjects
validation_fraction: 0.2
unlabelled_dir: null  # scans with no labels, which the network labels for itself as it learns
unlabelled_share: 0.17  # of the samples
rnfl_label: null  # the nerve fibre layer's value in layer masks, if they are to teach it
output_dir: runs
from_scratch: false  # false starts from this bundle's weights
resume: false
epochs: 20
val_interval: 1  # epochs
steps_per_epoch: 100
batch_size: 6
learning_rate: "$0.015 if @from_scratch else 0.0005"
simulated_eyes: 40
simulated_share: 0.3  # of the samples, when there is a dataset_dir
seed: 0
workers: "$8 if torch.cuda.is_available() else 0"
device: "$torch.device('cuda' if torch.cuda.is_available() else 'cpu')"
bundle_root: "$runner.bundle_root()"

imports:
  - $import torch
  - $import onh_core.inference.devices as devices
  - $import onh_core.inference.model_folder as folder
  - $import onh_core.inference.runner as runner
  - $import onh_core.training.hosted as hosted
  - $import onh_core.training.progress as progress
  - $import onh_core.training.schedules as schedules

network_def:
  _target_: ilm_bundle.networks.ordered_net.OrderedCaceNet
  widths: [32, 64, 64, 96]
thresholds: {retina_share: 0.15, retina_confidence: 0.4, layer_confidence: 0.1}
network: "$folder.load_weights(@network_def, None if @from_scratch else @bundle_root).to(@device)"
loss:
  _target_: onh_core.nn.columns.ColumnLoss
  weights: [1.0, 0.4, 0.1, 0.9]
  presence_weights: [0.5, 4.0, 2.0, 0.5]
optimizer:
  _target_: onh_core.training.optimizer.MuonAdamW
  params: $@network.parameters()
  lr: "@learning_rate"
  weight_decay: 0.05
lr_scheduler:
  _target_: torch.optim.lr_scheduler.LambdaLR
  optimizer: "@optimizer"
  lr_lambda: $schedules.warm_cosine(@epochs * @steps_per_epoch)
lr_handler:
  _target_: LrScheduleHandler
  lr_scheduler: "@lr_scheduler"
  epoch_level: false
  print_lr: false

scans:
  _target_: onh_core.training.split.split_dataset
  labels: surfaces
  dataset_dir: "@dataset_dir"
  validation_dir: "@validation_dir"
  validation_fraction: "@validation_fraction"
  simulated_eyes: "$@simulated_eyes if @simulated_share or not @dataset_dir else 0"
  seed: "@seed"
self_training:
  _target_: ilm_bundle.training.self_training.SelfTraining
  dataset: "@train::dataset"
  network: "@network"
  interval: 8  # epochs
run_folder:
  _target_: onh_core.training.run_folder.RunFolder
  bundle_root: "@bundle_root"
  output_dir: "@output_dir"
  resume: "@resume"
  state: {model: "@network", optimizer: "@optimizer", lr_scheduler: "@lr_scheduler"}
  trained_on: $@scans.description
  from_scratch: "@from_scratch"

train:
  preprocessing:
    _target_: Compose
    transforms:
      - _target_: onh_core.training.bscan_transforms.RandBScand
      - _target_: onh_core.training.bscan_transforms.RandWarpd
        shape: [288, 352]
        depth_zoom: 1.8
        width_zoom: 2.0
        tilt: 0.16
        waves: 0.2
      - _target_: onh_core.training.bscan_transforms.RandArtefactsd
        non_retina: 0.05
        chances:
          fibre_layer: 0.3
          vessels: 0.2
          oedema: 0.07
          gross_oedema: 0.06
          exudates: 0.08
          schisis: 0.14
          membrane: 0.08
          vitreous_face: 0.14
          hyaloid: 0.2
          floaters: 0.12
          fading: 0.1
          fold: 0.08
          shadows: 0.1
          blur: 0.08
          speckle: 0.18
          single_frame: 0.13
          tone: 0.6
          wedges: 0.17
          marks: 0.12
          jpeg: 0.06
      - _target_: onh_core.training.bscan_transforms.BScanToTensord
        surfaces: [ilm, bm, rpe, rnfl]
  dataset:
    _target_: onh_core.training.dataset.SampleDataset
    data: $@scans.train
    simulated: $@scans.simulated
    simulated_share: "@simulated_share"
    unlabelled: "$@scans.without_held_out(runner.inference_items(@unlabelled_dir)) if @unlabelled_dir else []"
    unlabelled_share: "@unlabelled_share"
    load:
      _target_: onh_core.training.bscan_transforms.LoadBScansd
      working_shape: $@network_def.working_shape
      rnfl_label: "@rnfl_label"
      varied: true
    transform: "@train::preprocessing"
    length: $@steps_per_epoch * @batch_size
  dataloader:
    _target_: onh_core.training.loader.PrefetchLoader
    dataset: "@train::dataset"
    batch_size: "@batch_size"
    num_workers: "@workers"
    persistent_workers: $@workers > 0
    pin_memory: $torch.device(@device).type == 'cuda'
  inferer:
    _target_: onh_core.inference.devices.MixedPrecisionInferer
  handlers:
    - _target_: onh_core.training.progress.ProgressHandler
    - _target_: onh_core.inference.runner.Handlers
      handlers: ["@train::dataset", "@self_training", "@lr_handler", "@run_folder"]
    - _target_: ValidationHandler
      validator: "@validate::evaluator"
      interval: "@val_interval"
      exec_at_start: $not @from_scratch
    - _target_: onh_core.training.verdict.VerdictHandler
      validator: "@validate::evaluator"
    - _target_: TensorBoardStatsHandler
      log_dir: $@run_folder.log_dir
      tag_name: train_loss
      iteration_log: 20  # reading a step's loss waits for the GPU
      output_transform: $progress.loss_of
  trainer:
    _target_: SupervisedTrainer
    device: "@device"
    max_epochs: "@epochs"
    train_data_loader: "@train::dataloader"
    network: "@network"
    optimizer: "@optimizer"
    loss_function: "@loss"
    inferer: "@train::inferer"
    train_handlers: "@train::handlers"
    amp: $devices.needs_scaler(@device)
    non_blocking: true
    decollate: false

validate:
  preprocessing:
    _target_: onh_core.training.bscan_transforms.LoadLabelledScand
    surfaces: [ilm, rpe, bm, rnfl]
    rnfl_label: "@rnfl_label"
  dataset:
    _target_: CacheDataset
    data: $@scans.validation
    transform: "@validate::preprocessing"
    copy_cache: false
    progress: false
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
    - _target_: TensorBoardStatsHandler
      log_dir: $@run_folder.log_dir
      iteration_log: false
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
  - $hosted.start(@seed)
run:
  - $@train::trainer.run()
training: "@run"
