"""The networks that trace surfaces."""
