"""Checked input, and files."""
