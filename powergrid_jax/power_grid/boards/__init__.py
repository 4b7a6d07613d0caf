"""The maps: reading and checking a board file, its regions and its cheapest routes."""
