"""Playing agents against each other, and the statistics of the results."""
