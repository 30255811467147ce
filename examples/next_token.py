"""A language model's next-token top-1 and top-5, straight from its tensors. Needs torch and transformers."""

import argparse
import timeit
from pathlib import Path
from pydoc_data.topics import topics

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import toprank

LENGTH = 256


def with_torch(logits: torch.Tensor, labels: torch.Tensor) -> dict[int, float]:
    hits = logits.topk(5).indices == labels[..., None]
    return {k: hits[..., :k].any(dim=-1).double().mean().item() for k in (1, 5)}


def with_toprank(logits: torch.Tensor, labels: torch.Tensor) -> dict[int, float]:
    return toprank.top_k_accuracy(logits, labels, k=(1, 5))


def compare(logits: torch.Tensor, labels: torch.Tensor) -> None:
    print(f"\n{logits.dtype}, shape {tuple(logits.shape)}")
    for name, evaluate in [("toprank", with_toprank), ("torch.topk", with_torch)]:
        seconds = min(timeit.repeat(lambda run=evaluate: run(logits, labels), number=1, repeat=5))
        accuracy = evaluate(logits, labels)
        print(f"  {name:<12}top-1 {accuracy[1]:.2%}   top-5 {accuracy[5]:.2%}   {seconds * 1e3:6.1f} ms")
    low, high = (toprank.top_k_accuracy(logits, labels, 1, ties=ties) for ties in ("pessimistic", "optimistic"))
    print(f"  the tie rule alone moves top-1 from {low:.2%} to {high:.2%}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", nargs="?", type=Path, help="a UTF-8 file; by default, a part of Python's own manual")
parser.add_argument("--model", default="distilbert/distilgpt2")
arguments = parser.parse_args()
text = arguments.text.read_text("utf-8") if arguments.text else " ".join(topics["compound"].split())

tokens = AutoTokenizer.from_pretrained(arguments.model)(text, return_tensors="pt", verbose=False).input_ids[0]
length = min(LENGTH, len(tokens))
tokens = tokens[: min(8, len(tokens) // length) * length].view(-1, length)
with torch.no_grad():
    logits = AutoModelForCausalLM.from_pretrained(arguments.model)(tokens).logits

for dtype in (torch.float32, torch.bfloat16):
    # Position t predicts token t + 1. The view is read in place.
    compare(logits.to(dtype)[:, :-1], tokens[:, 1:])
