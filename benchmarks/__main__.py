"""Runs the benchmarks one after another, each in a process of its own and with fresh seeds."""

import argparse
import subprocess
import sys
import time

from benchmarks.measure import DATA

# The options of each quick run, and of each full one.
RUNS = {
    "interfaces": (["--size small --size usual"], [""]),
    "probing": (["--runs 2"], ["", "--rows 197500 --runs 1"]),
    "scoring": (["--case 20k --case 1M --runs 3"], [""]),
    "metrics": (["--rows 100000 --runs 1"], [""]),
    "kaggle": (["--only house-prices --draws 1"], [""]),
    "own_parts": ([], [""]),
    "planning": (["--shape usual"], [""]),
    "serving": (["--submissions 10000"], [""]),
    "throughput": (["--part posts --database sqlite"], [""]),
    "faults": ([], [""]),
    "small_samples": (["--worlds 0"], [""]),
    "grants": ([], [""]),
    "events": (["--part pandas --events 760000"], ["", "--part features --events 76000000"]),
    "text": (["--part counting --part reuters --posts 14000"], [""]),
    "real_probing": (["--only computers --only ames --draws 1"], [""]),
    "automl": (["--only computers --only credit"], ["", "--run best"]),
    "finals": ([], [""]),
    "inference": ([], [""]),
    "forecasts": ([], [""]),
}
NEED_PUBLIC_DATA = {
    "kaggle",
    "own_parts",
    "grants",
    "text",
    "real_probing",
    "automl",
    "finals",
    "inference",
    "forecasts",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"By default all: {', '.join(RUNS)}.")
    parser.add_argument("--quick", action="store_true", help="Small and usual sizes only.")
    options = parser.parse_args()
    if unknown := set(options.names) - RUNS.keys():
        parser.error(f"there is no benchmark {unknown.pop()}")
    failed, started = [], time.perf_counter()
    for name in options.names or RUNS:
        quick, full = RUNS[name]
        for arguments in quick if options.quick else full:
            print(f"\n## {name} {arguments}\n", flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}", *arguments.split()]
            if name in NEED_PUBLIC_DATA and not DATA.exists():
                print(f"Skipped: it needs the public data in {DATA}")
            elif subprocess.run(command, check=False).returncode:
                failed.append(name)
    print(f"\nIt took {time.perf_counter() - started:.0f} s.")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
