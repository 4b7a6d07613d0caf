"""The tournament of the World Boardgaming Championships (WBC)."""
