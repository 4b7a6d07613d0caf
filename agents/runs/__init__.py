"""What a run needs around any algorithm: devices, the loop, its folder, evaluations and logs."""
