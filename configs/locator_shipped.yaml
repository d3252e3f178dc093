# Given after lc_pore_bundle's train.yaml and train_locator.yaml, this trains the shipped locator from random weights.
# `make pore-weights` runs it on the result of pore_shipped.yaml.
from_scratch: true
validation_fraction: 0
simulated_eyes: 400
simulated_share: 0.88
epochs: 4
steps_per_epoch: 1000
batch_size: 8
learning_rate: 0.008
# The benchmarks score the result, so nothing is validated.
val_interval: 1000000
validate::dataset: {_target_: Dataset, data: []}
