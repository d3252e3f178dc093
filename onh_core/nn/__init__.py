"""Network parts that both bundles use."""
