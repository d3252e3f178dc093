# Given after a train.yaml and any recipe, this trains for a time in place of a number of epochs.
minutes: 10
train::trainer::max_epochs: 1000000
+train::handlers:
  - _target_: onh_core.training.budget.TimeBudget
    minutes: "@minutes"
    scheduler: "@lr_scheduler"
    steps: $@epochs * @steps_per_epoch
