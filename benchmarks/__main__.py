"""Print the table of benchmarks: every job, or the groups and jobs named."""

import argparse
import warnings
from importlib import import_module

from threadpoolctl import threadpool_info

import prinax
from benchmarks.harness import HEADER

GROUPS = [
    "everyday",
    "fits",
    "interfaces",
    "files",
    "analysis",
    "monitoring",
    "views",
    "cluster",
    "gpu",
    "sweep",
]

if __name__ == "__main__":
    groups = {name: import_module(f"benchmarks.{name}").JOBS for name in GROUPS}
    known = groups | {job.__name__: [job] for jobs in groups.values() for job in jobs}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or GROUPS
    if unknown := set(names) - set(known):
        parser.error(f"no such group or job: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", prinax.Notice)
    kernels = {f"{each['internal_api']} {each.get('architecture')}" for each in threadpool_info()}
    print("BLAS:", ", ".join(sorted(name for name in kernels if "openmp" not in name)))
    print(HEADER)
    for job in (job for name in names for job in known[name]):
        for row in job():
            print(row, flush=True)
