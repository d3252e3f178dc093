# A baseline of the pore paper: its network, seeing one plane only, and with no attention gates.
config_file: [lc_pore_bundle/configs/train.yaml, configs/context_attention_unet.yaml]
network_def::planes: 1
network_def::attention: false
