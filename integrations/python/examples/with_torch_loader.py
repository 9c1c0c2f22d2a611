"""A data loader whose workers make their batches on the GPU, and hand them over with no copy."""

import torch

import weir.torch

# Outside the guard below, so that each worker runs it too as it imports this file.
weir.torch.install()


class Batches(torch.utils.data.Dataset):
    def __len__(self):
        return 20

    def __getitem__(self, index):
        rows = 100 * (index + 1)
        return torch.full((rows, 256), index).cuda()


if __name__ == "__main__":
    # A forked worker cannot use CUDA. A worker must outlive its batches, so these persist.
    loader = torch.utils.data.DataLoader(
        Batches(), batch_size=None, num_workers=2, multiprocessing_context="spawn", persistent_workers=True
    )
    total = sum(batch[-1, -1].item() for batch in loader)
    print(f"total {total}, with {torch.cuda.max_memory_allocated()} bytes allocated here")
