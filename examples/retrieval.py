"""Finds each docstring's nearest neighbours in Python's standard library. Needs torch and transformers."""

import argparse
import ast
import sysconfig
import timeit
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

import toprank

K, BATCH_SIZE = 10, 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("question", nargs="?", default="How do I delete a folder and everything in it?")
parser.add_argument("--modules", default="*.py", help="a pattern for the library's files to read")
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
arguments = parser.parse_args()
tokenizer = AutoTokenizer.from_pretrained(arguments.model)
model = AutoModel.from_pretrained(arguments.model).float().requires_grad_(False)


def read_summaries(pattern: str) -> dict[str, str]:
    """The distinct first paragraphs of the docstrings, each with the name of what it describes."""
    found = {}
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob(pattern)):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and (docstring := ast.get_docstring(node)):
                found[" ".join(docstring.split("\n\n")[0].split())] = f"{path.stem}.{node.name}"
    return found


def embed(texts: list[str]) -> torch.Tensor:
    """The mean over each text's tokens, scaled to length 1, so that a dot product is a cosine."""
    batch = tokenizer(texts, padding=True, truncation=True, max_length=64, return_tensors="pt")
    states = model(**batch).last_hidden_state * batch.attention_mask[..., None]
    return torch.nn.functional.normalize(states.sum(dim=1))


names = read_summaries(arguments.modules)
summaries = sorted(names, key=len)  # so that a batch needs little padding
documents = torch.cat([embed(summaries[start : start + BATCH_SIZE]) for start in range(0, len(summaries), BATCH_SIZE)])
itself = torch.arange(len(documents))

print(arguments.question)
best = toprank.top_k(toprank.Product(embed([arguments.question]), documents), 3)
for cosine, index in zip(best.values[0], best.indices[0], strict=True):
    print(f"  {cosine:.2f}  {names[summaries[index]]}: {summaries[index][:80]}")


def with_toprank() -> torch.Tensor:
    return toprank.top_k(toprank.Product(documents, documents), K, exclude=itself).indices


def with_torch() -> torch.Tensor:
    return (documents @ documents.T).fill_diagonal_(-torch.inf).topk(K).indices


print(f"\nThe {K} nearest others, for each of {len(documents):,} docstrings:")
for name, select in [("toprank.Product", with_toprank), ("matmul, then torch.topk", with_torch)]:
    print(f"  {name:<26}{min(timeit.repeat(select, number=1, repeat=3)):.3f} s")

# Where the two differ, the product in float64 says which is right.
ours = with_toprank()
differs = (ours != with_torch()).any(dim=-1)
exact = (documents[differs].double() @ documents.double().T).float().scatter(-1, itself[differs, None], -torch.inf)
assert torch.equal(exact.gather(-1, ours[differs]), exact.topk(K).values)
print(f"The answers agree, but for {differs.sum()} rows that PyTorch's float32 sums round or tie into another order.")
