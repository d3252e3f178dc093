# The pore paper's unsupervised baseline. Points only say which planes to learn from; the target is the lamina's mask.
config_file: [lc_pore_bundle/configs/train.yaml, configs/context_attention_unet.yaml]
network_def:
  _target_: lc_pore_bundle.baselines.w_net.WNet
  planes: 1
  widths: [64, 128, 256, 512, 1024]
  classes: 3
  view: {pixel_um: null, plane_um: null, size: 160, enhanced: true}
loss:
  _target_: lc_pore_bundle.baselines.w_net.WNetLoss
train::dataset::load::targets:
  _target_: lc_pore_bundle.baselines.lamina_mask.MaskTargets
  network: "@network"
