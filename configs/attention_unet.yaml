# A baseline of the pore paper: its network, seeing one plane only.
config_file: [lc_pore_bundle/configs/train.yaml, configs/context_attention_unet.yaml]
network_def::planes: 1
