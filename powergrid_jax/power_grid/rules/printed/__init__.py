"""What the printed rules do their own way. `classic` and `recharged` differ in figures only."""
