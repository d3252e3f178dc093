"""From a scan to enhanced en-face planes of its lamina."""
