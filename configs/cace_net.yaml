# CACE-Net as its paper trains it: 448 x 448, binary cross-entropy, SGD with the poly schedule, no augmentation.
# The paper gives no batch size, momentum or length of training; those here are ours.
config_file: ilm_bundle/configs/train.yaml
from_scratch: true
epochs: 100
batch_size: 8
learning_rate: 0.001
simulated_share: 0
imagenet: true  # downloads ResNet-34's weights, unless imagenet_weights names a safetensors file
imagenet_weights: null

network_def:
  _target_: ilm_bundle.networks.cace_net.CaceNet
  widths: [64, 128, 256, 512]
  attention: true
  size: 448
with_imagenet:
  _target_: ilm_bundle.networks.cace_net.load_imagenet_encoder
  _disabled_: $not (@imagenet and @from_scratch)
  network: "@network_def"
  weights: "@imagenet_weights"
network: "$folder.load_weights(@with_imagenet or @network_def, None if @from_scratch else @bundle_root).to(@device)"
loss:
  _target_: ilm_bundle.training.losses.TissueLoss
optimizer:
  _target_: torch.optim.SGD
  params: $@network.parameters()
  lr: "@learning_rate"
  momentum: 0.9
  weight_decay: 0.0001
lr_scheduler::lr_lambda: $schedules.poly(@epochs * @steps_per_epoch, 0.9)
train::preprocessing::transforms:
  - _target_: onh_core.training.bscan_transforms.RandBScand
  - _target_: onh_core.training.bscan_transforms.BScanToTensord
    surfaces: [ilm]
