# For `onh experiment pores --changes` on a few en-face pictures, which a network soon knows by heart.
# Each setting starts at the middle of its list, and moves along it for as long as the validation score does not fall.
paper:
  batch_size: 4
search:
  chan_vese:
    network_def::view::enhanced: [true, false]
    network_def::length_weight: [0.25, 0.5, 1, 2, 4, 8, 16]
    network_def::view::size: [112, 160, 224]
  context:
    loss::include_background: [false, true]
    network_def::view::enhanced: [true, false]
    learning_rate: [0.00003, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03]
    network_def::widths: [[4, 8, 16], [8, 16, 32], [16, 32, 64], [32, 64, 128, 256]]
  ours:
    learning_rate: [0.0003, 0.001, 0.003, 0.01, 0.03]
    loss::unlabelled_weight: [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0]
