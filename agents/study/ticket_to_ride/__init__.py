"""The study of Yang et al. on Ticket to Ride: eight learners, six heuristics, a round robin."""
