"""Kernel throughput as a fraction of the core's measured peak, from the compiled benchmarks."""

from common import run_compiled_benchmarks

KERNELS = {
    "kernel_transform": "Transform, {} columns to {}",
    "kernel_nearest": "Nearest centre, {} columns, k = {}",
    "kernel_rbf": "RBF values, {} columns, {} landmarks",
}


def measure_rows(options):
    if options.compiled:
        for result in run_compiled_benchmarks(options.compiled, "^kernel_"):
            name, *sizes = result["name"].split("/")
            yield {
                "Kernel": KERNELS[name].format(*sizes),
                "GFLOP/s": f"{result['flops'] / 1e9:.0f}",
                "Share of peak": f"{result['share_of_peak']:.0%}",
            }
