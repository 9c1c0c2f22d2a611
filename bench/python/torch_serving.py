"""Serves requests from several threads and streams with PyTorch, to be recorded as a trace for the race.

Loaders prepare batches of random shape on streams of their own. Workers, each with its own stream too, run a
transformer on them and free them. Every tensor comes from cudaMallocAsync, so that `weir run` sees it with its stream:

    weir run --trace serving.weir -- python bench/python/torch_serving.py
    weir convert serving.weir -o bench/traces/harder/torch-serving.csv
"""

import argparse
import os
import random
from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from typing import Any

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync"

import torch

LOADERS, WORKERS = 2, 4
VOCABULARY, WIDTH, HEADS, LAYERS = 32000, 512, 8, 4
# A thread that fails must not leave the others waiting for good.
PATIENCE_SECONDS = 30


def load(embedding: Any, batches: Queue[Any], count: int, seed: int) -> None:
    shapes = random.Random(seed)
    stream = torch.cuda.Stream()
    with torch.inference_mode(), torch.cuda.stream(stream):
        for _ in range(count):
            tokens = torch.randint(VOCABULARY, (shapes.randint(1, 16), shapes.randint(16, 512)))
            batch = torch.nn.functional.layer_norm(embedding(tokens.cuda()), (WIDTH,))
            batches.put((batch, stream.record_event()), timeout=PATIENCE_SECONDS)


def work(model: Any, batches: Queue[Any], count: int) -> float:
    stream = torch.cuda.Stream()
    total = 0.0
    with torch.inference_mode(), torch.cuda.stream(stream):
        for _ in range(count):
            batch, ready = batches.get(timeout=PATIENCE_SECONDS)
            stream.wait_event(ready)
            batch.record_stream(stream)
            total += model(batch).square().mean().item()
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=20, help=f"each has {LOADERS * WORKERS} batches")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    torch.manual_seed(0)
    embedding = torch.nn.Embedding(VOCABULARY, WIDTH).cuda()
    layers = (torch.nn.TransformerEncoderLayer(WIDTH, HEADS, batch_first=True) for _ in range(LAYERS))
    model = torch.nn.Sequential(*layers).cuda().eval()
    torch.cuda.synchronize()

    batches: Queue[Any] = Queue(maxsize=2 * WORKERS)
    with ThreadPoolExecutor(LOADERS + WORKERS) as threads:
        loaders = [threads.submit(load, embedding, batches, rounds * WORKERS, seed) for seed in range(LOADERS)]
        workers = [threads.submit(work, model, batches, rounds * LOADERS) for _ in range(WORKERS)]
        for loader in loaders:
            loader.result()
        total = sum(worker.result() for worker in workers)
    count = rounds * LOADERS * WORKERS
    print(f"{count} batches with the {torch.cuda.get_allocator_backend()} allocator; mean square {total / count:.4f}")


if __name__ == "__main__":
    main()
