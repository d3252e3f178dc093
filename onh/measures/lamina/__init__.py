"""Measures of the lamina cribrosa and its pores."""
