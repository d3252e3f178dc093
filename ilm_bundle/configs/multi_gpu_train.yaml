# Given last, under torchrun, this trains on every rank at once. batch_size counts for each rank.
device: $ranks.own_device()

+imports:
  - $import onh_core.training.ranks as ranks
initialize:
  - $ranks.join(@device)
  - $hosted.start(@seed)
run:
  - $ranks.in_parallel(@train::trainer).run()
finalize:
  - $ranks.leave()
