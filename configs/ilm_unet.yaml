# The ILM paper's first baseline: a U-Net from random weights, trained as CACE-Net is.
config_file: [ilm_bundle/configs/train.yaml, configs/cace_net.yaml]
imagenet: false
network_def:
  _target_: ilm_bundle.networks.unet.UNetTracer
  widths: [64, 128, 256, 512, 1024]
  size: 448
