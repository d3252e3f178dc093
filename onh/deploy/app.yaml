%YAML 1.2
---
# The manifest of a MONAI Application Package.
application:
  title: Optic nerve head in OCT (for research only)
  version: 0.3.0
  inputFormats: ["file"]
  outputFormats: ["file"]

resources:
  cpu: 2
  gpu: 0
  memory: 4Gi
