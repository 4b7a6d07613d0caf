"""The study of Hornish and Yasin's paper."""
