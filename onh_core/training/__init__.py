"""Training parts that both bundles wire into MONAI's engines."""
