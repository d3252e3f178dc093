"""Running the bundles in MONAI Label and MONAI Deploy."""
