# The context-aware attention U-Net as Ding et al. train it: three enhanced planes at 160 x 160, regions grown from
# the points with all else as background, generalised Dice, and Adam with their plateau rule.
# The paper gives no widths or strengths of augmentation; those here are ours.
# It trains on 13 of 17 subjects, whose share of its 2101 planes makes 50 steps an epoch.
config_file: lc_pore_bundle/configs/train.yaml
from_scratch: true
epochs: 500
steps_per_epoch: 50
batch_size: 32
learning_rate: 0.0003
simulated_share: 0
simulated_picture_sets: 0

network_def:
  _target_: lc_pore_bundle.networks.pore_net.PoreNetwork
  planes: 3
  widths: [64, 128, 256, 512, 1024]
  attention: true
  view: {pixel_um: null, plane_um: null, size: 160, enhanced: true}
  local_maxima: true
loss:
  _target_: GeneralizedDiceLoss
  to_onehot_y: true
  softmax: true
  w_type: simple
  batch: true
optimizer:
  _target_: torch.optim.Adam
  params: $@network.unet.parameters()
  lr: "@learning_rate"
  weight_decay: 0.00003
lr_scheduler:
  _target_: lc_pore_bundle.training.plateau.SmoothedPlateau
  optimizer: "@optimizer"
lr_handler::epoch_level: true
lr_handler::step_transform: "$lambda engine: engine.state.metrics['epoch_loss']"

train::dataset::load::targets: $targets.paper_targets
train::dataset::load::simulated_clicks: true
train::preprocessing::transforms:
  - {_target_: lc_pore_bundle.training.sampling.RandPlaned, planes: "@network_def::planes"}
  - {_target_: RandFlipd, keys: [image, label], prob: 0.5, spatial_axis: 0}
  - {_target_: RandFlipd, keys: [image, label], prob: 0.5, spatial_axis: 1}
  - {_target_: RandRotated, keys: [image, label], prob: 0.3, range_x: 3.14159, mode: [bilinear, nearest]}
  - _target_: Rand2DElasticd
    keys: [image, label]
    prob: 0.2
    spacing: [32, 32]
    magnitude_range: [1, 3]  # pixels
    mode: [bilinear, nearest]
  - {_target_: RandShiftIntensityd, keys: image, prob: 0.3, offsets: 0.05}
  - {_target_: RandScaleIntensityFixedMeand, keys: image, prob: 0.3, factors: 0.25}
  - {_target_: RandGaussianNoised, keys: image, prob: 0.2, std: 0.02}
  - {_target_: ToTensord, keys: [image, label], track_meta: false}
