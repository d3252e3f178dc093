# The pore paper's active-contour baseline. It learns nothing, so this file is for `run inference`.
config_file: lc_pore_bundle/configs/inference.json
network_def:
  _target_: lc_pore_bundle.baselines.chan_vese.ChanVese
  length_weight: 4
  view: {pixel_um: null, plane_um: null, size: 160, enhanced: true}
trained_network: "$folder.load_weights(@network_def, @bundle_root, 'locator').to(@device)"
