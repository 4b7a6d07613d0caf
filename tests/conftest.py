import os

import jax

# The tests compile some hundred programs and run each briefly, so they trade speed of the code
# for speed of compiling. Commands that the tests start run with the usual compiler.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=1"
if jax.__version_info__ < (0, 11):
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
jax.config.update("jax_num_cpu_devices", 2)
