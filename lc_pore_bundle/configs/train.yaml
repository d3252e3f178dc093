# Our recipe for the small shipped model. docs/training.md explains each setting.
dataset_dir: null  # a folder of scans with point files, or a list of folders; null trains on simulated eyes alone
validation_dir: null  # null holds out validation_fraction of the subjects
validation_fraction: 0.2
output_dir: runs
from_scratch: false  # false starts from this bundle's weights; true keeps only its lamina locator
resume: false
epochs: 20
val_interval: 1  # epochs
steps_per_epoch: 100
batch_size: 16
learning_rate: "$0.01 if @from_scratch else 0.0007"
simulated_eyes: 24
simulated_picture_sets: "$@simulated_eyes * 4 // 5"  # of 32 en-face pictures; a set is drawn as often as an eye
simulated_share: 0.25  # of the samples, when there is a dataset_dir
seed: 0
workers: "$8 if torch.cuda.is_available() else 0"
device: "$torch.device('cuda' if torch.cuda.is_available() else 'cpu')"
bundle_root: "$runner.bundle_root()"

imports:
  - $import torch
  - $import lc_pore_bundle.training.loading as loading
  - $import lc_pore_bundle.training.targets as targets
  - $import onh_core.inference.devices as devices
  - $import onh_core.inference.model_folder as folder
  - $import onh_core.inference.runner as runner
  - $import onh_core.training.hosted as hosted
  - $import onh_core.training.progress as progress
  - $import onh_core.training.schedules as schedules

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
network: "$folder.load_weights(@network_def, @bundle_root, 'locator' if @from_scratch else '').to(@device)"
loss:
  _target_: lc_pore_bundle.training.losses.PartialLoss
  # A new network must be held back, or its guesses spread over shadows and other dark tissue.
  unlabelled_weight: "$4.0 if @from_scratch else 2.0"
  sure: "$0.62 if @from_scratch else 0.5"
optimizer:
  _target_: onh_core.training.optimizer.MuonAdamW
  params: $@network.unet.parameters()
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
  labels: points
  dataset_dir: "@dataset_dir"
  validation_dir: "@validation_dir"
  validation_fraction: "@validation_fraction"
  simulated_eyes: "$@simulated_eyes if @simulated_share or not @dataset_dir else 0"
  seed: "@seed"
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
      - _target_: lc_pore_bundle.training.sampling.RandPatchd
        planes: "@network_def::planes"
        outputs: $@network_def.channels[1] // 2
        size: 64
        zoom: 1.6
        shrink_clicked: 1.7
        turn: true  # false for optics that light one side, such as a split detector
      - _target_: lc_pore_bundle.training.appearance.RandAppearanced
        grain: 0.43
  dataset:
    _target_: onh_core.training.dataset.SampleDataset
    data: $@scans.train
    simulated: $loading.picture_items(@simulated_picture_sets) + @scans.simulated
    simulated_share: "@simulated_share"
    load:
      _target_: lc_pore_bundle.training.loading.LoadPlanesd
      network: "@network"
      targets: $targets.partial_targets
      spare_found: $not @from_scratch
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
      handlers: ["@train::dataset", "@lr_handler", "@run_folder"]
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
    _target_: lc_pore_bundle.training.loading.LoadScoredScand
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
    _target_: lc_pore_bundle.adapters.PoreInferer
    architecture: "@network_def"
    thresholds: "@thresholds"
  key_metric:
    recall:
      _target_: lc_pore_bundle.training.metrics.PoreScores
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
