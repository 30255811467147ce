import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / name), run_name="__main__"), capsys.readouterr().out

    return run


def test_demo(run):
    names, _ = run("demo.py")
    assert names["with_toprank"]() == names["with_numpy"]()


def test_next_token(run, tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(vocab_size=384, n_embd=8, n_layer=1, n_head=1, bos_token_id=1, eos_token_id=1)
    transformers.set_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    transformers.ByT5Tokenizer().save_pretrained(tmp_path)
    names, printed = run("next_token.py", "--model", tmp_path)
    is_hit = names["model"](names["tokens"]).logits[:, :-1].argmax(-1) == names["next_tokens"]
    assert (names["ours"][..., 0] == names["next_tokens"]).sum() == is_hit.sum()
    assert names["differs"].sum() < 20
    assert "The answers agree" in printed


def test_retrieval(run, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.set_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=384, **sizes)).save_pretrained(tmp_path)
    transformers.ByT5Tokenizer().save_pretrained(tmp_path)
    names, printed = run("retrieval.py", "--model", tmp_path, "--modules", "shutil.py")
    assert names["ours"].shape == (len(names["summaries"]), 10)
    assert (names["ours"] != names["itself"][:, None]).all()
    assert printed.count("  shutil.") == 3
    assert "The answers agree" in printed


def test_recommender(run):
    pytest.importorskip("implicit")
    with pytest.importorskip("threadpoolctl").threadpool_limits(None):  # undoes the example's limit afterwards
        names, printed = run("recommender.py", "--users", 500, "--items", 2000)
    assert names["ours"] == pytest.approx(names["theirs"], abs=1e-4)
    assert names["ours"]["nDCG"] > 0.1
    assert "The figures agree" in printed


def test_training_loop(run):
    _, printed = run("training_loop.py")
    top_1 = [float(share) for share in re.findall(r"top-1 ([\d.]+)%, top-5", printed)]
    assert len(top_1) == 5
    assert top_1[-1] > top_1[0]


def test_near_misses(run):
    names, printed = run("near_misses.py")
    assert {miss.label for miss in names["report"].near_misses(4)} == {"husky", "malamute", "tabby", "tiger cat"}
    assert printed.count("was beaten by") == 5


def test_imbalanced_binary(run):
    names, printed = run("imbalanced_binary.py")
    assert "majority baseline" in printed
    assert names["report"].per_class.specificity[1] < 0.1 < 0.5 < names["wary"].per_class.specificity[1]
