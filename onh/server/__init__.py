"""`onh review`: a cohort's pages, served on loopback, with edits that are saved and measured at once, and training."""
