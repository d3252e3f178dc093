"""The MONAI bundle that finds the lamina cribrosa and its pores."""
