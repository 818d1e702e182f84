"""Times models under torch.compile with Kerna and with Inductor, and checks both against eager mode.

    tools/bench/models.py [MODEL ...]

Each first call is in a new process with empty caches. Later calls take turns in one process.
"""

import argparse
import functools
import importlib
import os
import tempfile
import time
from typing import Any

from measure import cpu_name, format_seconds, in_new_process, print_heading, print_row, seconds_per_call

BACKENDS = ("kerna", "inductor")
MODELS = ("minilm", "distilgpt2", "resnet18", "transformer_step", "dlrm_step", "tiny")
TOLERANCE = 1e-4  # of a tensor's largest value


def load(name: str) -> tuple[Any, Any, dict[str, Any]]:
    torch = importlib.import_module("torch")
    torch.manual_seed(0)
    return torch, *getattr(importlib.import_module("torch_models"), name)()


def time_first_call(name: str, backend: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        # Inductor keeps its precompiled headers in the temporary folder, wherever its cache is.
        tempfile.tempdir = os.environ["TMPDIR"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder
        torch, model, cases = load(name)
        case = next(iter(cases.values()))
        case(model)
        start = time.perf_counter()
        case(torch.compile(model, backend=backend))
        return time.perf_counter() - start


def time_later_calls(name: str, rounds: int, is_dynamic: bool) -> dict[str, dict[str, float]]:
    torch, model, cases = load(name)
    times: dict[str, dict[str, float]] = {}
    ways = {"eager": model} | {b: torch.compile(model, backend=b, dynamic=is_dynamic) for b in BACKENDS}
    for label, case in cases.items():
        expected = [x.clone() for x in case(model)]
        for way in ways.values():
            for got, wanted in zip(case(way), expected, strict=True):
                torch.testing.assert_close(got, wanted, rtol=0, atol=TOLERANCE * wanted.abs().max().item())
        turns = [
            {k: seconds_per_call(functools.partial(case, way), 0.5) for k, way in ways.items()}
            for _ in range(rounds)
        ]
        times[label] = {k: min(turn[k] for turn in turns) for k in ways}
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"{', '.join(MODELS)}; default: all")
    parser.add_argument("--rounds", type=int, default=3, help="turns, of which the best counts; default: 3")
    parser.add_argument("--dynamic", action="store_true", help="compile once for all sizes")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"there is no model called {min(unknown)}")
    names = arguments.models or MODELS

    print(cpu_name(), end="\n\n")
    print_heading(["first call", "Kerna", "Inductor", "ratio"])
    for name in names:
        kerna, inductor = (in_new_process(time_first_call, name, backend) for backend in BACKENDS)
        print_row([name, format_seconds(kerna), format_seconds(inductor), f"{inductor / kerna:.1f}x"])
    print()
    print_heading(["later calls", "size", "Kerna", "Inductor", "eager", "over Inductor"])
    for name in names:
        for label, times in in_new_process(
            time_later_calls, name, arguments.rounds, arguments.dynamic
        ).items():
            figures = (format_seconds(times[way]) for way in (*BACKENDS, "eager"))
            print_row([name, label, *figures, f"{times['inductor'] / times['kerna']:.2f}x"])


if __name__ == "__main__":
    main()
