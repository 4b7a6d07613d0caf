"""The parts of the command line that are too long for a command's own file, or are shared."""
