"""Print the table of benchmarks: every job, or those named."""

import argparse
import warnings
from importlib import import_module

from benchmarks.harness import HEADER

MODULES = ["fits", "files", "analysis", "monitoring", "views", "cluster", "gpu", "sweep"]

if __name__ == "__main__":
    jobs = {
        job.__name__: job for name in MODULES for job in import_module(f"benchmarks.{name}").JOBS
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(jobs))
    names = parser.parse_args().jobs or list(jobs)
    if unknown := set(names) - set(jobs):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    warnings.filterwarnings("ignore", module="prinax")
    print(HEADER)
    for name in names:
        for row in jobs[name]():
            print(row, flush=True)
