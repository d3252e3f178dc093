# For `onh experiment pores --changes`, with minutes of one CPU core for each model.
# Each setting starts at the middle of its list, and moves along it for as long as the validation score does not fall.
paper:
  batch_size: 4
  network_def::widths: [8, 16, 32]
search:
  chan_vese:
    network_def::length_weight: [0.5, 1, 2, 4, 8, 16, 32]
    network_def::view::enhanced: [true, false]
  w_net:
    learning_rate: [0.0003, 0.001, 0.003, 0.01, 0.03]
    network_def::classes: [2, 3, 4]
  context:
    # With the background class, marking nothing scores better than any answer with under a third of its pixels clicked.
    loss::include_background: [false, true]
    learning_rate: [0.0003, 0.001, 0.003, 0.01, 0.03]
    network_def::widths: [[4, 8, 16], [8, 16, 32], [16, 32, 64], [32, 64, 128, 256]]
  ours:
    learning_rate: [0.001, 0.003, 0.01, 0.03, 0.1]
