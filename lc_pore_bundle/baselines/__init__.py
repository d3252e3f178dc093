"""The pore paper's unsupervised baselines."""
