# The ILM paper's second baseline: CACE-Net without channel attention.
config_file: [ilm_bundle/configs/train.yaml, configs/cace_net.yaml]
network_def::attention: false
