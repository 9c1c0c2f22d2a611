"""Times 1,000 steps of conjugate gradients on a 700 x 700 Poisson problem in CuPy, under each allocator."""

import argparse
import math
import statistics
import sys
import time

import turns

SIDE = 700
STEPS = 1000


def work(allocator: str) -> None:
    import cupy
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse import linalg

    if allocator == "none":
        cupy.cuda.set_allocator(None)
    elif allocator == "weir":
        import weir.cupy

        weir.cupy.install()

    line = sparse.diags(cupy.array([[-1.0], [2.0], [-1.0]]), [-1, 0, 1], shape=(SIDE, SIDE))
    identity = sparse.identity(SIDE)
    matrix = sparse.kron(line, identity, "csr") + sparse.kron(identity, line, "csr")
    right = cupy.ones(SIDE * SIDE)

    def solve(steps: int = STEPS) -> turns.Report:
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        solution, taken = linalg.cg(matrix, right, rtol=0, maxiter=steps)
        cupy.cuda.Device().synchronize()
        seconds = time.perf_counter() - start
        assert taken == steps
        residual = cupy.linalg.norm(right - matrix @ solution) / cupy.linalg.norm(right)
        return {"seconds": seconds, "residual": float(residual)}

    solve(10)
    turns.serve(solve)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", metavar="PATH", help="the weir command; adds the two modes under `weir run`")
    arguments = turns.parse_arguments(parser, 13, "of one solve each")
    if arguments.worker:
        return work(arguments.worker)

    worker = [sys.executable, __file__, "--worker"]
    commands = {"CuPy's pool": [*worker, "cupy"], "raw": [*worker, "none"], "adapter": [*worker, "weir"]}
    if arguments.weir:
        commands["weir run"] = [arguments.weir, "run", "--", *worker, "none"]
        commands["weir run, no wait"] = [arguments.weir, "run", "--conf", "preload.wait=off", "--", *worker, "none"]
    reports = turns.take_turns(commands, arguments.rounds, slow="raw")

    over_pool = {mode: turns.time_ratio(each, reports["CuPy's pool"]) for mode, each in reports.items()}
    speed_up = {mode: turns.time_ratio(reports["raw"], each) for mode, each in reports.items()}
    print(f"{'mode':18} {'median s':>9} {'least s':>8} {'/ pool':>7} {'raw /':>6}  residual")
    for mode, each in reports.items():
        times = [report["seconds"] for report in each]
        print(
            f"{mode:18} {statistics.median(times):9.4f} {min(times):8.4f} {over_pool[mode]:7.3f} "
            f"{speed_up[mode]:6.2f}  {each[-1]['residual']:.12e}"
        )

    residuals = [report["residual"] for each in reports.values() for report in each]
    targets = {
        "every solve has the same residual": all(math.isclose(each, residuals[0], rel_tol=1e-6) for each in residuals),
        "the adapter is within 5% of CuPy's pool": over_pool["adapter"] <= 1.05,
    }
    if arguments.weir:
        targets["weir run is at least 3 times faster than raw"] = speed_up["weir run"] >= 3
        targets["with no wait it is within 10% of CuPy's pool"] = over_pool["weir run, no wait"] <= 1.1
    turns.judge(targets)


if __name__ == "__main__":
    main()
