"""Compiles a function for an H100 on any machine, and counts what one call would start there.

It needs JAX's CUDA plugin, but no GPU and no CUDA library. A count is not a speed.
"""

import collections
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
from jax.experimental import topologies

# From NVIDIA's figures for the H100 SXM with 80 GB.
_CARD = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "registers_per_block_limit": 2**16,
    "registers_per_core_limit": 2**16,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 227 << 10,
    "shared_memory_per_core": 228 << 10,
    "l2_cache_size": 50 << 20,
    "device_memory_size": 85_000_000_000,
    "memory_bandwidth": 3_352_320_000_000,
    "cuda_compute_capability": "{ major: 9 }",
}
_TARGET = """gpu_device_info {{ {card} }} platform_name: "CUDA" runtime_version {{ major: 13 }}
dnn_version_info {{ major: 9 minor: 22 }} device_description_str: "NVIDIA H100 80GB HBM3" """
# Tuning would need the card. The kernels are never run, so their code need not be optimised.
_OPTIONS = {
    "xla_gpu_autotune_level": 0,
    "xla_backend_optimization_level": 0,
    "xla_gpu_disable_gpuasm_optimizations": True,
}
_OPERATION = re.compile(r" (fusion|custom-call|sort|copy|while|conditional|call)\(")


class Starts(NamedTuple):
    kernels: float
    copies: float
    host_waits: float  # tests of a loop or a branch that the host reads; the body counts once

    @property
    def total(self) -> float:
        return self.kernels + self.copies

    def per(self, units: float) -> "Starts":
        return Starts(*(count / units for count in self))


@functools.cache
def device() -> jax.Device:
    card = " ".join(f"{name}: {value}" for name, value in _CARD.items())
    try:
        found = topologies.get_topology_desc(
            "h100", "cuda", target_config=_TARGET.format(card=card), topology="1x1x1"
        )
    except (RuntimeError, NotImplementedError) as error:
        raise ValueError("counting needs JAX's CUDA plugin, which `make starts` brings") from error
    return found.devices[0]


def compiled_text(function: Callable[..., Any], *arguments: Any) -> str:
    """Of `arguments`, only the shapes count."""
    there = jax.sharding.SingleDeviceSharding(device())

    def placed(leaf: Any) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=there)

    shapes = jax.tree.map(placed, arguments)
    jitted = function if hasattr(function, "lower") else jax.jit(function)
    return str(jitted.lower(*shapes).compile(_OPTIONS).as_text())


def count(function: Callable[..., Any], *arguments: Any) -> Starts:
    return _count([compiled_text(function, *arguments)])


def count_traced(programs: Iterable[jax.stages.Traced]) -> Starts:
    """Of programs that were traced for `device()`, together."""
    return _count(str(program.lower().compile(_OPTIONS).as_text()) for program in programs)


def _count(texts: Iterable[str]) -> Starts:
    counts = collections.Counter[str]()
    for text in texts:
        for kind, times, _ in started(text):
            counts[kind] += times
    return Starts(*(counts[kind] for kind in Starts._fields))


def started(program: str) -> Iterator[tuple[str, int, str]]:
    """For each line that starts something: a field of `Starts`, how often it runs, and the line."""
    computations: dict[str, list[str]] = {}
    for line in program.splitlines():
        if heading := re.match(r"(ENTRY )?%?([\w.-]+) \(.*\{$", line):
            lines = computations["ENTRY" if heading[1] else heading[2]] = []
        elif computations:
            lines.append(line)

    def walk(name: str, times: int) -> Iterator[tuple[str, int, str]]:
        for line in computations[name]:
            operation = found[1] if (found := _OPERATION.search(line)) else None
            if operation in ("while", "conditional", "call"):
                passes = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
                if operation != "call" and not passes:
                    yield "host_waits", times, line
                inner = re.search(r"(?:body|to_apply|branch_computations)=(\{.*?\}|\S+)", line)
                assert inner, line
                for body in re.findall(r"[\w.-]+", inner[1]):
                    yield from walk(body, times * (int(passes[1]) if passes else 1))
            elif operation:
                yield "copies" if operation == "copy" else "kernels", times, line

    return walk("ENTRY", 1)
