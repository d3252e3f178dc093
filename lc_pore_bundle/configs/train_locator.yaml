# Given after train.yaml, this trains the lamina locator instead of the pore U-Net. A dataset_dir needs surfaces:
# a lamina column is learned from, and wherever Bruch's membrane is traced there is no lamina.
batch_size: 8
simulated_eyes: 40
simulated_share: 0.85
simulated_picture_sets: 0
network: "$folder.load_weights(@network_def, @bundle_root, 'unet' if @from_scratch else '').to(@device)"
loss:
  _target_: onh_core.nn.columns.ColumnLoss
  weights: [1.0, 0.5]
  presence_weights: [3.0, 0.0]
optimizer::params: $@network.locator.parameters()
scans::labels: surfaces
+imports:
  - $import lc_pore_bundle.training.locator as locator

train::preprocessing::transforms:
  - _target_: onh_core.training.bscan_transforms.RandBScand
  - _target_: onh_core.training.bscan_transforms.RandWarpd
    shape: [384, 352]
    depth_zoom: 1.35
    width_zoom: 1.6
    tilt: 0.12
  - _target_: onh_core.training.bscan_transforms.RandArtefactsd
    non_retina: 0.03
    chances:
      vitreous_face: 0.1
      floaters: 0.1
      blur: 0.1
      speckle: 0.3
      single_frame: 0.2
      tone: 0.6
      grain: 0.2
      band: 0.1
      wedges: 0.12
      marks: 0.1
  - _target_: lc_pore_bundle.training.locator.MaskFaintLaminad
  - _target_: onh_core.training.bscan_transforms.BScanToTensord
    surfaces: [lamina, lamina_floor]
    shrink: 2
train::dataset::load:
  _target_: lc_pore_bundle.training.locator.LoadDiscBScansd
train::dataset::is_negative: $locator.has_no_lamina
train::trainer::network: $@network.locator

validate::preprocessing:
  _target_: onh_core.training.bscan_transforms.LoadLabelledScand
  surfaces: [lamina]
validate::key_metric:
  lamina_dice:
    _target_: lc_pore_bundle.training.metrics.LaminaScores
