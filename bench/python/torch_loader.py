"""Times a data loader whose workers hand over batches on the GPU, under PyTorch's allocator and under weir.

Batches vary in length. The main process maps each, reads its ends and drops it, so the time is that of sharing.
"""

import argparse
import functools
import random
import sys
import time
from typing import Any

import torch

import turns

WORKERS, WIDTH, SHORTEST, LONGEST = 2, 1024, 64, 4096
BATCHES_PER_TURN = 100
MIB = 1 << 20


def choose(allocator: str, _worker: int = 0) -> None:
    if allocator == "weir":
        import weir.torch

        weir.torch.install()


def load(index: int) -> tuple[Any, int, int]:
    """Also says which worker made the batch, and the most that it has held."""
    batch = torch.empty(random.Random(index).randint(SHORTEST, LONGEST), WIDTH, dtype=torch.int32, device="cuda")
    for row in (0, -1):
        batch[row].copy_(torch.full((WIDTH,), index, dtype=torch.int32))
    return batch, torch.utils.data.get_worker_info().id, torch.cuda.max_memory_reserved()


def work(allocator: str) -> None:
    choose(allocator)
    loader = torch.utils.data.DataLoader(
        range(BATCHES_PER_TURN),
        batch_size=None,
        collate_fn=load,
        num_workers=WORKERS,
        multiprocessing_context="spawn",
        persistent_workers=True,
        worker_init_fn=functools.partial(choose, allocator),
    )

    def epoch() -> turns.Report:
        start, ends, held = time.perf_counter(), [], {}
        for batch, worker, reserved in loader:
            ends.append((batch[0, 0].item(), batch[-1, -1].item()))
            held[worker] = reserved
        right = ends == [(index, index) for index in range(BATCHES_PER_TURN)]
        return {"seconds": time.perf_counter() - start, "held": sum(held.values()), "right": right}

    epoch()  # This starts the workers.
    turns.serve(epoch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    arguments = turns.parse_arguments(parser, 9, f"of {BATCHES_PER_TURN} batches each")
    if arguments.worker:
        return work(arguments.worker)

    worker = [sys.executable, __file__, "--worker"]
    reports = turns.take_turns({mode: [*worker, mode] for mode in ("default", "weir")}, arguments.rounds)
    print(f"{'allocator':10} {'ms a batch':>10} {'time':>6} {'held MiB':>9}")
    for mode, each in reports.items():
        milliseconds = 1000 * sum(report["seconds"] for report in each) / (len(each) * BATCHES_PER_TURN)
        ratio = turns.time_ratio(each, reports["default"])
        print(f"{mode:10} {milliseconds:10.3f} {ratio:6.3f} {each[-1]['held'] / MIB:9.0f}")
    turns.judge({"every batch arrives intact": all(report["right"] for each in reports.values() for report in each)})


if __name__ == "__main__":
    main()
