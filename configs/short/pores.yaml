# For `onh experiment pores --changes`: what the paper's methods need to learn in seconds on one CPU core.
paper:
  batch_size: 4
  learning_rate: 0.003
  network_def::widths: [8, 16, 32]
# With the background class, marking nothing scores better than any answer with under a third of its pixels clicked.
unet: &pores_only
  loss::include_background: false
attention: *pores_only
context: *pores_only
