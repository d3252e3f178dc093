"""Our MONAI Label app. `onh label` starts it."""
