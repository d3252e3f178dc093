# For `onh experiment ilm --changes`: what the paper's methods need to learn in minutes on one CPU core.
paper:
  batch_size: 1
  learning_rate: 0.03
unet:
  network_def::widths: [8, 16, 32, 64, 128]
