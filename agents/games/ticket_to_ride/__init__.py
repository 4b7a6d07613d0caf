"""The agents of Ticket to Ride: its GameSpec, heuristics, scoring network and champions."""
