"""The agents of Ticket to Ride: its kit, heuristics, scoring network and champions."""
