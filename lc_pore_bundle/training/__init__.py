"""The pore bundle's samples, targets, losses and metrics."""
