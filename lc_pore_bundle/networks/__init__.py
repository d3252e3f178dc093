"""The networks that find the lamina and its pores."""
