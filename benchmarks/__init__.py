"""Measurements of speed and memory. docs/performance.md gives their method."""

from powergrid_jax._xla.gpu import share_the_gpu

share_the_gpu()  # every module here is a command, or serves one
