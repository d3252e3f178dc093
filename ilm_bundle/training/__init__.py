"""The ILM bundle's losses and metrics."""
