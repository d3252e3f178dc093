"""The experiments of the two papers, on any dataset, with our recipes beside theirs."""
