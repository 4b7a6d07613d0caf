"""What the paper's engine does its own way, faults included. docs/rules.md lists the departures."""
