# Given after lc_pore_bundle's train.yaml, this trains the shipped U-Net: the first stage of `make pore-weights`.
from_scratch: true
network: $@network_def.to(@device)
simulated_eyes: 250
epochs: 14
steps_per_epoch: 800
learning_rate: 0.005
# The benchmarks score the result, so nothing is validated.
val_interval: 1000000
validate::dataset: {_target_: Dataset, data: []}
