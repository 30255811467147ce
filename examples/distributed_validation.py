"""Validation across processes. Run it with: torchrun --nproc-per-node 2 distributed_validation.py"""

import sys

import torch
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import toprank
from toprank.integrations.torch import all_reduce

torch.distributed.init_process_group("gloo")
rank, world_size = torch.distributed.get_rank(), torch.distributed.get_world_size()

torch.manual_seed(0)
n_samples = int(sys.argv[1]) if sys.argv[1:] else 101
model = torch.nn.Linear(8, 10)
dataset = TensorDataset(torch.randn(n_samples, 8), torch.randint(10, (n_samples,)))
loader = DataLoader(dataset, batch_size=16, sampler=DistributedSampler(dataset, shuffle=False))

evaluator, n_seen = toprank.Evaluator(), 0
with torch.no_grad():
    for x, y in loader:
        # The sampler deals the samples out in turn, and repeats some at the end to even out the ranks.
        dealt = rank + world_size * torch.arange(n_seen, n_seen + len(y))
        evaluator.update(model(x), y, where=dealt < len(dataset))
        n_seen += len(y)

report = all_reduce(evaluator).report()
if rank == 0:
    print(report)
torch.distributed.destroy_process_group()
