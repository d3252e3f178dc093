"""The MONAI Deploy application. `python -m onh.deploy` runs it."""
