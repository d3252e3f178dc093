"""The measures of the disc, the nerve fibre layer, the lamina and a scan's quality, and their change."""
