"""Trains a transformer on batches of varying length, under PyTorch's allocator and under weir.

The model has the shape of GPT-2 small, and trains with AdamW in bfloat16 autocast. Deterministic kernels make the
losses comparable bit for bit. PyTorch's expandable segments run too, for reference.
"""

import argparse
import os
import random
import sys
import time

import turns

LAYERS, WIDTH, HEADS, VOCABULARY = 12, 768, 12, 32000
BATCH, SHORTEST, LONGEST = 16, 64, 1024
STEPS_PER_TURN = 10
MIB = 1 << 20


def work(allocator: str, seed: int) -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = f"expandable_segments:{allocator == 'expandable'}"
    import torch
    from torch import nn

    if allocator == "weir":
        import weir.torch

        weir.torch.install()

    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.set_default_device("cuda")
    torch.manual_seed(seed)
    lengths = random.Random(seed)
    words, places, head = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(LONGEST, WIDTH), nn.Linear(WIDTH, VOCABULARY)
    layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, activation="gelu", batch_first=True, norm_first=True)
    body = nn.TransformerEncoder(layer, LAYERS, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
    optimizer = torch.optim.AdamW(nn.ModuleList([words, places, body, head]).parameters(), lr=3e-4)
    torch.set_default_device(None)

    def step(length: int) -> torch.Tensor:
        # Each row counts upwards, so there is something to learn.
        positions = torch.arange(length + 1, device="cuda")
        tokens = (torch.randint(VOCABULARY, (BATCH, 1), device="cuda") + positions) % VOCABULARY
        mask = nn.Transformer.generate_square_subsequent_mask(length, device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            logits = head(body(words(tokens[:, :-1]) + places(positions[:-1]), mask, is_causal=True))
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    def train() -> turns.Report:
        start = time.perf_counter()
        losses = [step(lengths.randint(SHORTEST, LONGEST)).item() for _ in range(STEPS_PER_TURN)]
        seconds = time.perf_counter() - start
        return {
            "seconds": seconds,
            "losses": losses,
            "held": weir.stats().peak_held_bytes if allocator == "weir" else torch.cuda.max_memory_reserved(),
            "live": torch.cuda.memory_stats()["requested_bytes.all.peak"],
        }

    # One short step loads the libraries. The pool's growth is part of what is timed.
    step(SHORTEST).item()
    turns.serve(train)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    arguments = turns.parse_arguments(parser, 9, f"of {STEPS_PER_TURN} steps each")
    if arguments.worker:
        return work(arguments.worker, arguments.seed)

    worker = [sys.executable, __file__, "--seed", str(arguments.seed), "--worker"]
    reports = turns.take_turns({mode: [*worker, mode] for mode in ("default", "expandable", "weir")}, arguments.rounds)

    losses = {mode: [loss for report in each for loss in report["losses"]] for mode, each in reports.items()}
    time_ratio = {mode: turns.time_ratio(each, reports["default"]) for mode, each in reports.items()}
    held_ratio = {mode: each[-1]["held"] / reports["default"][-1]["held"] for mode, each in reports.items()}
    print(
        f"{'allocator':10} {'total s':>8} {'time':>6} {'live MiB':>9} {'held MiB':>9} {'held':>6}  first and last loss"
    )
    for mode, each in reports.items():
        print(
            f"{mode:10} {sum(report['seconds'] for report in each):8.3f} {time_ratio[mode]:6.3f} "
            f"{each[-1]['live'] / MIB:9.0f} {each[-1]['held'] / MIB:9.0f} {held_ratio[mode]:6.3f}  "
            f"{losses[mode][0]:.7f} {losses[mode][-1]:.7f}"
        )
    turns.judge(
        {
            "every step has the same loss": losses["weir"] == losses["default"],
            "weir is no slower, allowing 1% for noise": time_ratio["weir"] <= 1.01,
            "weir holds at least 20% less memory": held_ratio["weir"] <= 0.8,
        }
    )


if __name__ == "__main__":
    main()
