"""Model folders, devices, and the adapters for MONAI."""
