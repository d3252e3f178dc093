"""From pore probabilities to pores and pathways."""
