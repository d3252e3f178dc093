# Given after ilm_bundle's train.yaml, this is the run that made the shipped weights. The model card has the command.
start_from: null  # the ilm_bundle folder of release 0.1.0, whose network has no RNFL
earlier_network:
  _target_: ilm_bundle.networks.small_net.SmallCaceNet
  widths: [32, 64, 64, 96]
network_with_rnfl:
  _target_: ilm_bundle.training.warm_start.add_rnfl
  network: "@network_def"
  earlier: "@earlier_network"
  folder: "@start_from"
network: $@network_with_rnfl.to(@device)
validation_fraction: 0
rnfl_label: 1
steps_per_epoch: 500
val_interval: 20
learning_rate: 0.005
simulated_eyes: 600
simulated_share: 0.36
