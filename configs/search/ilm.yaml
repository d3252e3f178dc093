# For `onh experiment ilm --changes`, with minutes of one CPU core for each model.
# Each setting starts at the middle of its list, and moves along it for as long as the validation error does not rise.
paper:
  batch_size: 1
search:
  unet:
    learning_rate: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
    network_def::widths: [[8, 16, 32, 64, 128], [16, 32, 64, 128, 256]]
    network_def::size: [448, 320]
  cace_net:
    learning_rate: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
    batch_size: [1, 2]
    network_def::size: [448, 320]
  ours:
    learning_rate: [0.002, 0.005, 0.015, 0.04, 0.1]
