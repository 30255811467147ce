"""PyTorch's process groups, scikit-learn's model selection and Hugging Face's Trainer."""

import doctest
import importlib
import os
import pickle
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import toprank
from test_examples import EXAMPLES
from toprank.integrations.transformers import TrainerMetrics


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


def test_the_scorer_stops_boosting_early(flowers):
    from sklearn.ensemble import HistGradientBoostingClassifier

    from toprank.integrations.sklearn import top_k_scorer

    def fitted(scoring, rows):
        model = HistGradientBoostingClassifier(scoring=scoring, early_stopping=True, max_iter=4, random_state=0)
        return model.set_params(validation_fraction=0.4).fit(flowers[0][rows], flowers[1][rows])

    def top_2(model, features, labels):
        best = np.argsort(-model.decision_function(features), kind="stable")[:, :2]
        return (model.classes_[best] == labels[:, None]).any(axis=1).mean()

    for k, theirs, rows in ((2, top_2, slice(None)), (1, "accuracy", slice(None)), (1, "accuracy", slice(50, None))):
        assert fitted(top_k_scorer(k), rows).validation_score_ == pytest.approx(fitted(theirs, rows).validation_score_)


def test_a_request_for_weights_needs_routing():
    scorer = pytest.importorskip("toprank.integrations.sklearn").top_k_scorer(2)
    with pytest.raises(RuntimeError, match="enable_metadata_routing=True"):
        scorer.set_score_request(sample_weight=True)


def test_a_wrapper_that_scores_each_class_may_hold_an_svc_of_pairs(flowers):
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    from toprank.integrations.sklearn import top_k_scorer

    for wrapper in (OneVsRestClassifier, OneVsOneClassifier, AdaBoostClassifier):
        model = make_pipeline(wrapper(SVC(C=100, decision_function_shape="ovo"))).fit(*flowers)
        assert top_k_scorer(1)(model, flowers[0], flowers[1].tolist()) == pytest.approx(model.score(*flowers))


def trainer_of(folder, metrics, *, in_batches=True, generates=False, **options):
    """A Trainer whose model hands back its input as logits, after an auxiliary loss."""
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    pytest.importorskip("accelerate")

    class Echo(torch.nn.Linear):
        def forward(self, scores, labels):
            if scores.isnan().any():
                raise KeyboardInterrupt
            return {"loss": torch.tensor(1.0), "aux_loss": torch.tensor(0.5), "logits": scores}

    arguments = transformers.Seq2SeqTrainingArguments(
        folder,
        per_device_eval_batch_size=4,
        batch_eval_metrics=in_batches,
        predict_with_generate=generates,
        dataloader_pin_memory=False,
        use_cpu=True,
        report_to=[],
    )
    return transformers.Trainer(Echo(1, 1), arguments, compute_metrics=metrics, **options)


def dataset_of(scores, labels):
    return [{"scores": row, "labels": label} for row, label in zip(scores, labels, strict=True)]


@pytest.mark.parametrize("in_batches", [True, False])
def test_the_trainer_finds_the_logits_and_forgets_a_broken_evaluation(rng, tmp_path, in_batches):
    scores, labels = rng.random((13, 3)), rng.integers(0, 3, 13)
    metrics = TrainerMetrics()
    broken = dataset_of([*scores, np.full(3, np.nan)], [*labels, 0])
    with pytest.raises(KeyboardInterrupt):
        trainer_of(tmp_path, metrics).evaluate(broken)
    found = trainer_of(tmp_path, metrics, in_batches=in_batches).evaluate(dataset_of(scores[:9], labels[:9]))
    assert metrics.report.n_samples == 9
    assert found["eval_top_1_accuracy"] == pytest.approx((scores.argmax(1) == labels)[:9].mean())


def test_losses_that_could_be_binary_scores_are_refused():
    outputs = SimpleNamespace(predictions=(np.array([0.1, 0.2]), np.eye(2)), label_ids=np.array([0, 1]))
    with pytest.raises(ValueError, match="preprocess_logits_for_metrics"):
        TrainerMetrics()(outputs)


@pytest.mark.parametrize(("width", "depth"), [(2, 1), (6, 1), (6, 3)])
@pytest.mark.parametrize("rows", [(13,), (13, 4)])
@pytest.mark.parametrize(("in_batches", "is_told"), [(True, True), (True, False), (False, False)])
def test_the_trainers_integers_are_predictions(rng, tmp_path, width, depth, rows, in_batches, is_told):
    scores, labels = rng.random((*rows, width)), rng.integers(0, width, rows)
    labels.flat[5] = -100
    shift = len(rows) == 2
    metrics = TrainerMetrics(depth, shift_labels=shift, n_classes=width if is_told else None)
    trainer = trainer_of(
        tmp_path,
        metrics,
        in_batches=in_batches,
        preprocess_logits_for_metrics=lambda outputs, _: outputs[1].topk(depth).indices.squeeze(-1),
    )
    found = trainer.evaluate(dataset_of(scores, labels))
    scores, labels = (scores[:, :-1], labels[:, 1:]) if shift else (scores, labels)
    hits = (np.argsort(-scores)[..., :depth] == labels[..., None]).any(-1)
    assert found[f"eval_top_{depth}_accuracy"] == pytest.approx(hits[labels != -100].mean())


def test_generated_text_is_refused(tmp_path):
    tokens = np.arange(12).reshape(3, 4)
    with pytest.raises(ValueError, match="predict_with_generate"):
        trainer_of(tmp_path, TrainerMetrics(), generates=True).evaluate(dataset_of(tokens, tokens))
    with pytest.raises(ValueError, match="predict_with_generate"):
        TrainerMetrics()(SimpleNamespace(predictions=tokens, label_ids=tokens[:, :3]))


@pytest.mark.parametrize("library", ["dask", "sklearn", "torch", "transformers"])
def test_the_docstrings_examples(library):
    pytest.importorskip("dask.array" if library == "dask" else library)
    failed, attempted = doctest.testmod(importlib.import_module(f"toprank.integrations.{library}"))
    assert attempted > failed == 0
