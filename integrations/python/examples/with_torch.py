"""PyTorch on weir, with each batch copied on a stream of its own."""

import torch

import weir.torch

weir.torch.install()

model = torch.nn.Linear(256, 1, device="cuda")
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
copying = torch.cuda.Stream()
for rows in range(100, 2000, 100):
    with torch.cuda.stream(copying):
        batch = torch.randn(rows, 256, pin_memory=True).to("cuda", non_blocking=True)
    torch.cuda.current_stream().wait_stream(copying)
    batch.record_stream(torch.cuda.current_stream())
    loss = model(batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"loss {loss.item():.4f}, with {torch.cuda.max_memory_reserved()} bytes held at most")
