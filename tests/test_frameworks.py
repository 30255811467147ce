"""PyTorch's process groups, scikit-learn's model selection and Hugging Face's Trainer."""

import os
import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest

import toprank
from test_examples import EXAMPLES


def on_two_ranks(*arguments):
    """What each of two gloo processes prints."""
    pytest.importorskip("torch")
    with socket.create_server(("127.0.0.1", 0)) as server:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1]), "WORLD_SIZE": "2"}
    environments = (os.environ | group | {"RANK": rank, "GLOO_SOCKET_IFNAME": "lo"} for rank in "01")
    ranks = [
        subprocess.Popen([sys.executable, *arguments], env=env, stdout=subprocess.PIPE, text=True)
        for env in environments
    ]
    try:
        printed = [rank.communicate(timeout=180)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    return printed


def test_all_reduce_twice_with_a_rank_that_has_no_data():
    script = """if True:
        import torch, toprank
        from toprank.integrations.torch import all_reduce
        torch.distributed.init_process_group("gloo")
        evaluator = toprank.Evaluator()
        if torch.distributed.get_rank() == 1:
            evaluator.update(torch.eye(4), torch.tensor([0, 1, 2, 0]))
        print([(report.n_samples, report.accuracy) for report in (all_reduce(evaluator).report() for _ in range(2))])
        torch.distributed.destroy_process_group()
    """
    assert [printed.splitlines()[-1] for printed in on_two_ranks("-c", script)] == ["[(4, 0.75), (4, 0.75)]"] * 2


def test_the_recipe_drops_the_samplers_padding():
    assert "101 samples, 10 classes (1 ignored)" in on_two_ranks(str(EXAMPLES / "distributed_validation.py"))[0]


def test_all_reduce_outside_a_group_copies():
    evaluator = toprank.Evaluator()
    evaluator.update([[1, 2]], [1])
    pytest.importorskip("toprank.integrations.torch").all_reduce(evaluator).reset()
    assert evaluator.report().n_samples == 1


@pytest.fixture
def flowers():
    features, columns = pytest.importorskip("sklearn.datasets").load_iris(return_X_y=True)
    return features[:, :2], np.array(["setosa", "versicolor", "virginica"])[columns]


def test_the_scorer_in_cross_validation(flowers):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, cross_validate
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline

    from toprank.integrations.sklearn import top_k_scorer

    scoring = {"ours": pickle.loads(pickle.dumps(top_k_scorer(1))), "theirs": "accuracy", "two": top_k_scorer(2)}
    for model in (LogisticRegression(), make_pipeline(GaussianNB())):
        for rows in (slice(None), slice(50, None)):  # three classes, and two
            found = cross_validate(model, flowers[0][rows], flowers[1][rows], scoring=scoring, error_score="raise")
            assert found["test_ours"] == pytest.approx(found["test_theirs"])
            assert found["test_two"].min() > 0.95
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 1]}, scoring=scoring, refit="ours").fit(*flowers)
    assert search.cv_results_["mean_test_ours"] == pytest.approx(search.cv_results_["mean_test_theirs"])
    with pytest.raises(ValueError, match="at least 1"):
        top_k_scorer(0)


def test_a_fold_that_lacks_a_class(flowers):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    from toprank.integrations.sklearn import top_k_scorer

    rows = np.arange(150)
    folds = [(rows[:100], rows[75:]), (rows[:100], rows[100:]), (rows, rows[:50])]
    assert cross_val_score(LogisticRegression(), *flowers, cv=folds, scoring=top_k_scorer(5)) == pytest.approx(
        [1 / 3, 0, 1]
    )


def test_columns_of_pairs_are_not_taken_for_classes(flowers):
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    from toprank.integrations.sklearn import top_k_scorer

    by_pair = SVC(decision_function_shape="ovo").fit(*flowers)
    search = make_pipeline(GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]})).fit(*flowers)
    for model in (by_pair, FrozenEstimator(by_pair), search):
        with pytest.raises(TypeError, match="'ovr'"):
            top_k_scorer(1)(model, *flowers)


def test_the_scorer_ignores_weighs_and_refuses(flowers):
    import sklearn
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import accuracy_score, make_scorer
    from sklearn.model_selection import GridSearchCV

    from toprank.integrations.sklearn import top_k_scorer

    (features, labels), model = flowers, LogisticRegression().fit(*flowers)
    padded = np.where(np.arange(150) % 2, labels, "?")
    assert top_k_scorer(1, ignore_index="?")(model, features, padded) == model.score(features[1::2], labels[1::2])
    with pytest.raises(ValueError, match="not a label like"):
        top_k_scorer(1)(model, features, np.zeros(150, int))
    for routed in (False, True):
        with sklearn.config_context(enable_metadata_routing=routed):
            scoring = {"ours": top_k_scorer(1), "theirs": make_scorer(accuracy_score)}
            if routed:
                scoring = {name: scorer.set_score_request(sample_weight=True) for name, scorer in scoring.items()}
                model.set_fit_request(sample_weight=True)
            search = GridSearchCV(model, {"C": [1]}, scoring=scoring, refit=False, error_score="raise")
            results = search.fit(*flowers, sample_weight=np.where(labels == "virginica", 5.0, 1)).cv_results_
        assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])


@pytest.mark.parametrize("in_batches", [True, False])
@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_a_real_trainer_evaluates_twice(tmp_path, in_batches):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    pytest.importorskip("accelerate")
    from toprank.integrations.transformers import TrainerMetrics

    transformers.set_seed(0)
    config = transformers.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    model, tokens = transformers.GPT2LMHeadModel(config).eval(), torch.randint(20, (11, 9))
    labels = torch.where(torch.rand(tokens.shape) < 0.2, -100, tokens)
    metrics = TrainerMetrics(shift_labels=True, score_type="logits")
    arguments = transformers.TrainingArguments(
        tmp_path, per_device_eval_batch_size=4, batch_eval_metrics=in_batches, use_cpu=True, report_to=[]
    )
    trainer = transformers.Trainer(model, arguments, compute_metrics=metrics)
    for rows in (slice(None), slice(3, 9)):
        found = trainer.evaluate(
            [{"input_ids": x, "labels": y} for x, y in zip(tokens[rows], labels[rows], strict=True)]
        )
        output = model(tokens[rows], labels=labels[rows])
        expected = toprank.top_k_accuracy(output.logits[:, :-1], labels[rows, 1:], 5, ignore_index=-100)
        assert found["eval_top_5_accuracy"] == pytest.approx(expected)
        assert found["eval_log_loss"] == pytest.approx(output.loss.item(), rel=1e-5)
        assert metrics.report.n_samples == (labels[rows, 1:] != -100).sum()
