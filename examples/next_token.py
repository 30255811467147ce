"""A language model's next token from its hidden states and its head, with no logits. Needs torch and transformers."""

import argparse
import timeit
from pathlib import Path
from pydoc_data.topics import topics

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import toprank

N_SEQUENCES, LENGTH, K = 8, 256, 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", nargs="?", type=Path, help="a UTF-8 file; by default, a part of Python's own manual")
parser.add_argument("--model", default="distilbert/distilgpt2", help="one whose logits are its head's plain output")
arguments = parser.parse_args()
text = arguments.text.read_text("utf-8") if arguments.text else " ".join(topics["compound"].split())

tokens = AutoTokenizer.from_pretrained(arguments.model)(text, return_tensors="pt", verbose=False).input_ids[0]
length = min(LENGTH, len(tokens))
tokens = tokens[: min(N_SEQUENCES, len(tokens) // length) * length].view(-1, length)
model = AutoModelForCausalLM.from_pretrained(arguments.model).float().requires_grad_(False)
head = model.get_output_embeddings()
# Position t predicts token t + 1.
hidden = model.base_model(tokens).last_hidden_state[:, :-1].contiguous()
next_tokens = tokens[:, 1:]
logits = toprank.Product(hidden, head.weight, head.bias)


def with_toprank() -> torch.Tensor:
    return toprank.top_k(logits, K).indices


def with_torch() -> torch.Tensor:
    return head(hidden).topk(K).indices


print(f"The best {K} of {head.out_features:,} tokens, at {next_tokens.numel():,} positions:")
for name, select in [("toprank.Product", with_toprank), ("head, then torch.topk", with_torch)]:
    print(f"  {name:<24}{min(timeit.repeat(select, number=1, repeat=3)):.3f} s")

# Where the two differ, the product in float64 says which is right.
ours = with_toprank()
differs = (ours != with_torch()).any(dim=-1)
exact = (hidden[differs].double() @ head.weight.double().T + (0 if head.bias is None else head.bias)).float()
assert torch.equal(exact.gather(-1, ours[differs]), exact.topk(K).values)
print(f"The answers agree, but for {differs.sum()} rows that PyTorch's float32 sums round or tie into another order.\n")

print(toprank.evaluate(logits, next_tokens, k=(1, K), score_type="logits", confusion=False))
