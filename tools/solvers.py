#!/usr/bin/env python3
"""Runs MPI programs on one NVIDIA GPU, plain and under `weir run` in turn, and compares results, time and peak memory.

    tools/solvers.py --ompi5 /opt/openmpi --petsc /opt/petsc 'halo-ucx*' 'petsc-*'

Each program under `weir run` also runs with preload.wait=off.
It prints a Markdown table, and fails on a wrong result, a crash or a timeout. A case that lacks a program is SKIPPED.
PETSc, hypre and LAMMPS must be built for CUDA and for the Open MPI 5 that is given. Nothing else may use the GPU.
"""

import argparse
import contextlib
import ctypes
import fnmatch
import math
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLE_SECONDS = 0.004
NO_WAIT = "preload.wait=off"
# For a program whose plain runs differ from each other, as they do where a kernel adds with atomics.
TOLERANCE = 1e-6

# Where each installation is: its option, which is also a variable in capitals, its default and its meaning.
PLACES = {
    "weir": (ROOT / "bazel-bin/cli/weir", "the weir command"),
    "cuda_home": (Path("/usr/local/cuda"), "the CUDA toolkit"),
    "ompi5": (None, "the prefix of Open MPI 5, built with CUDA and UCX"),
    "ompi4": (None, "the prefix of Open MPI 4.1, built with CUDA"),
    "petsc": (None, "the prefix of PETSc"),
    "hypre": (None, "the prefix of hypre"),
    "lammps": (None, "the lmp command, built with Kokkos"),
}

# ---- What is run. A word may name a place, as in {petsc}. ----

UCX = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
SMCUDA = "--mca pml ob1 --mca btl self,smcuda"

CUDA = "-I{cuda_home}/include -L{cuda_home}/lib64 -L{cuda_home}/lib64/stubs"
WEIR = "-Iinclude {weir_lib}/libweir.so.0 -Wl,-rpath,{weir_lib}"
PETSC = CUDA + " -I{petsc}/include -L{petsc}/lib -Wl,-rpath,{petsc}/lib -lpetsc -lm"
HYPRE = CUDA + " -I{hypre}/include -L{hypre}/lib -Wl,-rpath,{hypre}/lib -lHYPRE"
HALO = f"test/mpi/halo.c {CUDA}"
BUILDS = {
    "halo": f"{HALO} -lcuda",
    "halo_static": f"{HALO} -DHALO_RUNTIME -lcudart_static -ldl -lrt -lpthread",
    "halo_weir": f"{HALO} -DHALO_WEIR {WEIR} -lcuda",
    "petsc": f"bench/solvers/petsc.c {PETSC}",
    "petsc_example": f"integrations/petsc/example.c -Iintegrations/petsc/include {WEIR} {PETSC}",
    "petsc_test": f"integrations/petsc/test.c -Iintegrations/petsc/include {WEIR} {PETSC}",
    "hypre": f"bench/solvers/hypre.c {HYPRE} -lcusparse -lcublas -lcurand -lcudart -lstdc++ -lm",
}


@dataclass(frozen=True)
class Case:
    name: str
    plain: str | None  # The program, which is a place or one of BUILDS, and its arguments.
    linked: str | None = None  # A program that links weir, to run in place of `weir run` of the plain one.
    ranks: int = 2
    mpi: str = "ompi5"
    transport: str = UCX
    conf: str | None = None
    seeds: int = 0  # If not 0, the program checks its own result, and each run gets a new seed as its last argument.
    timeout: float = 60


def all_cases(seeds: int) -> list[Case]:
    halo = Case("halo-ucx", "halo 50", seeds=seeds, timeout=30)
    solvers = {
        "petsc": "petsc -mat_type aijcusparse -sides 64,96",
        "lammps": "{lammps} -k on g 1 -sf kk -pk kokkos gpu/aware on -log none -in bench/solvers/slab.lammps",
        "hypre": "hypre 96 128",
    }
    return [
        halo,
        replace(halo, name="halo-ucx-static", plain="halo_static 50"),
        replace(halo, name="halo-ucx-linked", linked="halo_weir 50"),
        replace(halo, name="halo-ucx-vmm", plain="halo 10", conf="device.growth=vmm", seeds=1, timeout=60),
        replace(halo, name="halo-smcuda", transport=SMCUDA),
        replace(halo, name="halo-smcuda-ompi4", transport=SMCUDA, mpi="ompi4"),
        *(Case(f"{name}-{ranks}", line, ranks=ranks) for name, line in solvers.items() for ranks in (1, 2)),
        *(
            Case(f"adapter-petsc-{name}-{ranks}", None, f"petsc_{name}", ranks)
            for name in ("example", "test")
            for ranks in (1, 2)
        ),
    ]


RESULT = re.compile(r"^(?:result: |\d+ wrong bytes).*", re.MULTILINE)
SECONDS = re.compile(r"(?:seconds \w+:|Loop time of) ([\d.e+-]+)")
POOLED = re.compile(r"^weir\b.*?\bpooled (\d+) of (\d+)", re.MULTILINE)
TIMES = re.compile(r"^weir\b.*?([\d.]+) ms in allocation calls, and ([\d.]+) ms waiting", re.MULTILINE)
REAL = re.compile(r"-?\d\.\d+e[+-]\d+")


class Missing(Exception):
    """Skips a case."""


class Failed(Exception):
    """Ends a case."""


# ---- Running ----


class Gpu:
    """A device as NVML sees it, from outside the programs."""

    def __init__(self, index: int) -> None:
        self._nvml = ctypes.CDLL("libnvidia-ml.so.1")
        self._device = ctypes.c_void_p()
        self._call("nvmlInit_v2")
        self._call("nvmlDeviceGetHandleByIndex_v2", index, ctypes.byref(self._device))
        self.name = self._text("nvmlDeviceGetName", self._device)
        self.uuid = self._text("nvmlDeviceGetUUID", self._device)
        self.driver = self._text("nvmlSystemGetDriverVersion")
        self._idle = self._used()

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._nvml, name)(*arguments):
            raise OSError(f"{name} gave {status}")

    def _text(self, name: str, *arguments: object) -> str:
        text = ctypes.create_string_buffer(96)
        self._call(name, *arguments, text, len(text))
        return text.value.decode()

    def _used(self) -> int:
        total_free_used = (ctypes.c_ulonglong * 3)()
        self._call("nvmlDeviceGetMemoryInfo", self._device, total_free_used)
        return int(total_free_used[2])

    def mib_in_use(self) -> float:
        return (self._used() - self._idle) / 2**20


@dataclass
class Run:
    log: Path
    fault: str | None
    timed_out: bool
    result: str
    seconds: float | None
    peak_mib: float
    pooled: int
    allocations: int
    call_ms: float
    wait_ms: float


def end_session(launcher: subprocess.Popen[bytes]) -> None:
    """Ranks have process groups of their own, and one that outlived its launcher would spoil the next run's figures."""
    launcher.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        launcher.wait(3)
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == launcher.pid:
                os.kill(pid, signal.SIGKILL)
    launcher.wait()


class Runner:
    def __init__(self, options: argparse.Namespace, gpu: Gpu) -> None:
        self.gpu = gpu
        self.folder: Path = options.output.resolve()
        self.prebuilt: Path | None = options.prebuilt
        self.built: set[Path] = set()
        self.places: dict[str, Path] = {name: path.absolute() for name in PLACES if (path := getattr(options, name))}
        home = self.places["weir"].resolve().parent
        folders = (home.parent / "lib", home.parent, home)
        self.places["weir_lib"] = next((each for each in folders if (each / "libweir.so.0").exists()), home)

        libraries = [os.environ.get("LD_LIBRARY_PATH"), f"{self.places['cuda_home']}/lib64"]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")} | {
            "CUDA_VISIBLE_DEVICES": gpu.uuid,
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
            "OMP_NUM_THREADS": "1",
            "OMPI_MCA_opal_cuda_support": "true",
        }
        self.folder.mkdir(parents=True, exist_ok=True)

    def words(self, line: str) -> list[str]:
        for name in re.findall(r"\{(\w+)\}", line):
            if name not in self.places:
                raise Missing(f"no --{name}")
            if not self.places[name].exists():
                raise Missing(f"no {self.places[name]}")
        return [word.format_map(self.places) for word in line.split()]

    def program(self, name: str, mpi: str) -> str:
        if name not in BUILDS:
            return self.words(name)[0]
        path = self.folder / f"{name}.{mpi}"
        if self.prebuilt and (self.prebuilt / path.name).exists():
            return str(self.prebuilt.resolve() / path.name)
        if path not in self.built:
            command = [*self.words(f"{{{mpi}}}/bin/mpicc -O2 -D_GNU_SOURCE -I. {BUILDS[name]}"), "-o", str(path)]
            log = self.folder / f"{path.name}.build.log"
            if self.execute(command, log, 300, {}).fault:
                raise Failed(f"cannot build: {log.name}")
            self.built.add(path)
        return str(path)

    def command(self, case: Case, line: str, prefix: str = "") -> list[str]:
        name, *arguments = line.split()
        launch = f"{{{case.mpi}}}/bin/mpirun -n {case.ranks} --oversubscribe --bind-to none {case.transport} {prefix}"
        return [*self.words(launch), self.program(name, case.mpi), *arguments]

    def execute(self, command: Sequence[str], log: Path, timeout: float, variables: Mapping[str, str]) -> Run:
        peak, deadline = 0.0, time.monotonic() + timeout
        with log.open("w") as output:
            print("$", *map("=".join, variables.items()), shlex.join(command), file=output, flush=True)
            try:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=ROOT,
                    env={**self.environment, **variables},
                    start_new_session=True,
                )
            except FileNotFoundError:
                raise Missing(f"no {command[0]}") from None
        try:
            while (status := process.poll()) is None and time.monotonic() < deadline:
                peak = max(peak, self.gpu.mib_in_use())
                time.sleep(SAMPLE_SECONDS)
        finally:
            end_session(process)

        text = log.read_text(errors="replace")
        seconds, counts, times = SECONDS.search(text), POOLED.findall(text), TIMES.findall(text)
        return Run(
            log=log,
            fault=f"no end in {timeout:g} s" if status is None else f"status {status}" if status else None,
            timed_out=status is None,
            result="\n".join(RESULT.findall(text)),
            seconds=float(seconds[1]) if seconds else None,
            peak_mib=peak,
            pooled=sum(int(pooled) for pooled, _ in counts),
            allocations=sum(int(allocations) for _, allocations in counts),
            call_ms=sum(float(calls) for calls, _ in times),
            wait_ms=sum(float(waits) for _, waits in times),
        )

    def run(self, case: Case, command: Sequence[str], label: str, *, conf: str | None, patience: float = 1) -> Run:
        """`conf` is None for a plain run."""
        weir = conf is not None
        variables = {"WEIR_CONF": conf} if conf else {}
        run = self.execute(command, self.folder / f"{case.name}.{label}.log", patience * case.timeout, variables)
        if not run.fault and case.plain and (not run.result or run.seconds is None):
            run.fault = "no result"
        # A program that escaped the preload would pass every comparison.
        if not run.fault and weir and not case.linked and not run.pooled:
            run.fault = "nothing pooled"
        return run


@dataclass
class Runs:
    """The runs of a case. Those at one index had the same input, and ran one after the other."""

    plain: list[Run] = field(default_factory=list)
    weir: list[Run] = field(default_factory=list)
    no_wait: list[Run] = field(default_factory=list)


def measure(runner: Runner, case: Case, repeats: int, quick: bool) -> Runs:
    plain = runner.command(case, case.plain) if case.plain else None
    weir = runner.command(case, case.linked or case.plain or "", "" if case.linked else "{weir} run --")
    runs, conf = Runs(), case.conf or ""
    if not plain:
        runs.weir.append(runner.run(case, weir, "weir", conf=conf))
        return runs
    # The first run reads the libraries from disk, and may have the driver compile every kernel.
    if not case.seeds and (first := runner.run(case, plain, "warm-up", conf=None, patience=5)).fault:
        raise Failed(f"{first.fault}: {first.log.name}")
    for turn in range(1, (case.seeds or repeats) + 1):
        seed = [str(turn)] if case.seeds else []
        sides = [("plain", plain, None, runs.plain), ("weir", weir, conf, runs.weir)]
        if quick and turn > repeats:
            del sides[0]
        elif not case.linked and not any(run.timed_out for run in runs.no_wait):
            sides.append(("no-wait", weir, f"{conf},{NO_WAIT}".lstrip(","), runs.no_wait))
        # Each side takes each place in turn.
        first_side = (turn - 1) % len(sides)
        for side, command, options, done in sides[first_side:] + sides[:first_side]:
            done.append(runner.run(case, [*command, *seed], f"{side}.{turn}", conf=options))
            if done[-1].timed_out and done is not runs.no_wait:
                return runs
    return runs


# ---- Judging ----


def close(result: str, reference: str) -> bool:
    """Counts of iterations and hashes change with the rounding, so this reads only the real numbers."""
    ours, theirs = ([float(number) for number in REAL.findall(text)] for text in (result, reference))
    return len(ours) == len(theirs) > 0 and all(
        math.isclose(one, other, rel_tol=TOLERANCE) for one, other in zip(ours, theirs, strict=True)
    )


def judge(case: Case, runs: Runs) -> str:
    """Says how the results agree, or raises Failed. A program may rely on the wait, so runs without it fail no case."""
    verdict = compare(case, runs)
    try:
        if runs.no_wait:
            compare(case, Runs(runs.plain, runs.no_wait))
    except Failed as failure:
        return f"{verdict}; **not with {NO_WAIT}**: {failure}"
    return verdict


def compare(case: Case, runs: Runs) -> str:
    every = [*runs.plain, *runs.weir]
    if faults := [run for run in every if run.fault]:
        raise Failed(f"{len(faults)} of {len(every)} runs; {faults[0].fault}: {faults[0].log.name}")
    if not runs.plain:
        return "Passes"
    if case.seeds:
        verdict = f"{len(runs.weir)} of {case.seeds} seeds right"
        wrong = [ours for theirs, ours in zip(runs.plain, runs.weir, strict=False) if ours.result != theirs.result]
    elif len({run.result for run in runs.plain}) == 1:
        verdict = "Same to the bit"
        wrong = [run for run in runs.weir if run.result != runs.plain[0].result]
    else:
        verdict = f"Same within {TOLERANCE:g}; plain does not repeat to the bit"
        wrong = [run for run in every if not close(run.result, runs.plain[0].result)]
    if wrong:
        raise Failed(f"another result: {wrong[0].log.name}")
    return verdict


def spread(values: Sequence[float], form: str) -> str:
    low, middle, high = (format(pick(values), form) for pick in (min, statistics.median, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def good_pairs(plain: Sequence[Run], weir: Sequence[Run]) -> list[tuple[Run, Run]]:
    """Only pairs in which both runs ended well count, so that each side has had the same inputs."""
    return [pair for pair in zip(plain, weir, strict=False) if not any(run.fault for run in pair)]


def ratio(pairs: Sequence[tuple[Run, Run]]) -> str:
    ratios = [ours.seconds / theirs.seconds for theirs, ours in pairs if ours.seconds and theirs.seconds]
    return spread(ratios, ".2f") if ratios else ""


def figures(runs: Runs) -> list[str]:
    pairs = good_pairs(runs.plain, runs.weir)
    if not pairs:
        return []
    sides = list(zip(*pairs, strict=True))
    no_wait = good_pairs(runs.plain, runs.no_wait)
    counted = pairs[0][1]
    summary = [
        f"{counted.pooled:,} of {counted.allocations:,}",
        f"{statistics.median(run.call_ms for run in sides[1]):,.1f}",
        f"{statistics.median(run.wait_ms for run in sides[1]):,.1f}",
    ]
    return [
        str(len(pairs)),
        *(spread([run.seconds for run in side], ".3f") for side in sides),
        ratio(pairs),
        ratio(no_wait),
        *(f"{max(run.peak_mib for run in side):,.0f}" for side in sides),
        f"{max(run.peak_mib for _, run in no_wait):,.0f}" if no_wait else "",
        *(summary if counted.allocations else []),
    ]


HEADINGS = (
    "Case|Result|Pairs|Seconds, plain|Seconds, weir|Ratio|Ratio, no wait|Peak MiB, plain|Peak MiB, weir|"
    "Peak MiB, no wait|Pooled|ms in calls|ms waiting"
)
LEGEND = f"""\
Seconds are the program's own, for its exchanges, its set-up and solves, or its time steps: the median, and the range.
The ratio is weir's time over the plain time in each pair of runs. The peak is the whole device's, with its contexts.
"No wait" is with {NO_WAIT}. The milliseconds are the median of the summaries with the wait, for all ranks."""


def print_row(cells: Sequence[str]) -> None:
    print("|", " | ".join([*cells, *[""] * (HEADINGS.count("|") + 1 - len(cells))]), "|", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names = [case.name for case in all_cases(1)]
    parser.add_argument("cases", nargs="*", default=["*"], help=f"names or shell patterns, of: {', '.join(names)}")
    for name, (default, meaning) in PLACES.items():
        parser.add_argument(
            "--" + name.replace("_", "-"),
            type=Path,
            default=os.environ.get(name.upper()) or default,
            metavar="PATH",
            help=f"{meaning} (default: ${name.upper()}{f', or {default}' if default else ''})",
        )
    parser.add_argument("--gpu", type=int, default=0, help="the device, as nvidia-smi numbers it (default: 0)")
    parser.add_argument("--repeats", type=int, default=3, help="pairs of runs of each solver (default: 3)")
    parser.add_argument("--seeds", type=int, default=12, help="seeds of each halo exchange (default: 12)")
    parser.add_argument("--quick", action="store_true", help="run only as many seeds plain as there are repeats")
    parser.add_argument("--output", type=Path, default=ROOT / "build/solvers", help="the folder for logs and programs")
    parser.add_argument("--prebuilt", type=Path, help="an earlier output folder, whose programs are not built again")
    options = parser.parse_args()
    if options.repeats < 2 or options.seeds < 1:
        parser.error("it takes a seed, and two repeats to tell whether a program repeats to the bit")
    if not options.weir.is_file():
        parser.error(f"there is no {options.weir}; run `bazel build //cli:weir //:libweir.so`, or give --weir")
    for pattern in options.cases:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no case matches {pattern}; they are {', '.join(names)}")
    return options


def main() -> int:
    options = parse_options()
    # The launcher has its own session, so only unwinding ends it.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        gpu = Gpu(options.gpu)
    except OSError as error:
        sys.exit(f"cannot find NVIDIA GPU {options.gpu}: {error}")
    runner = Runner(options, gpu)
    print(f"{gpu.name}, driver {gpu.driver}.\n{LEGEND}\n")
    print_row(HEADINGS.split("|"))
    print("|---|---|" + "--:|" * (HEADINGS.count("|") - 1))
    failed = False
    for case in all_cases(options.seeds):
        if not any(fnmatch.fnmatch(case.name, pattern) for pattern in options.cases):
            continue
        runs = Runs()
        try:
            runs = measure(runner, case, options.repeats, options.quick)
            verdict = judge(case, runs)
        except Missing as missing:
            verdict = f"SKIPPED: {missing}"
        except Failed as failure:
            verdict, failed = f"**FAILED**: {failure}", True
        print_row([f"`{case.name}`", verdict, *figures(runs)])
    print(f"The logs are in {runner.folder}.", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
