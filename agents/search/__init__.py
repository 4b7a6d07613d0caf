"""The opponents of the paper, which look ahead by playing moves."""
