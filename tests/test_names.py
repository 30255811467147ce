"""Frames are read by position only while their names agree with that."""

import pickle

import numpy as np
import pytest

import toprank

pd = pytest.importorskip("pandas")

DOG_CAT = {"dog": [0.9, 0.2, 0.7], "cat": [0.1, 0.8, 0.3]}
CAT_DOG = dict(reversed(DOG_CAT.items()))
PETS = ["dog", "cat", "dog"]
ONE_HOT = {"dog": [1, 0, 1], "cat": [0, 1, 0]}


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table", "pyarrow.record_batch"])
def frame(request):
    library, maker = request.param.split(".")
    return getattr(pytest.importorskip(library), maker)


def streamed(scores, y_true, **options):
    evaluator = toprank.Evaluator(**options)
    evaluator.update(scores, y_true)
    return evaluator


def as_sets(labels):
    return [{label} for label in labels] if np.ndim(labels) == 1 else labels


ACCURACIES = {
    "label_ranks": lambda *arrays, **options: np.mean(toprank.label_ranks(*arrays, **options) == 1),
    "top_k_accuracy": lambda *arrays, **options: toprank.top_k_accuracy(*arrays, 1, **options),
    "evaluate": lambda *arrays, **options: toprank.evaluate(*arrays, **options).accuracy,
    "multilabel": lambda scores, labels, **options: toprank.evaluate_multilabel(
        scores, labels.map(lambda one: {one}) if isinstance(labels, pd.Series) else as_sets(labels), 1, **options
    ).hit_at[1],
}


@pytest.fixture(params=ACCURACIES)
def accuracy(request):
    return ACCURACIES[request.param]


def test_column_names_must_agree_with_classes_and_with_one_hot_rows(frame, accuracy):
    assert accuracy(frame(DOG_CAT), PETS, classes=["dog", "cat"]) == accuracy(frame(DOG_CAT), frame(ONE_HOT)) == 1
    assert accuracy(frame(DOG_CAT), ["a", "b", "a"], classes=["a", "b"]) == 1
    for scores, y_true, options in [
        (frame(DOG_CAT), PETS, {"classes": ["cat", "dog"]}),
        (frame(DOG_CAT), ["fox", "dog", "fox"], {"classes": ["fox", "dog"]}),
        (frame(CAT_DOG), frame(ONE_HOT), {}),
        (np.ones((3, 2)), frame(ONE_HOT), {"classes": ["cat", "dog"]}),
    ]:
        with pytest.raises(ValueError, match=r"at position 0 in .* but at 1 in .*one order"):
            accuracy(scores, y_true, **options)


def test_column_names_must_agree_with_class_names(frame):
    with pytest.raises(ValueError, match="but at 1 in class_names"):
        toprank.evaluate(frame(DOG_CAT), [0, 1, 0], class_names=["cat", "dog"])
    assert toprank.evaluate(pd.DataFrame(np.eye(2)), [0, 1], class_names=["1", "0"]).accuracy == 1


def test_text_labels_are_looked_up_in_the_column_names(frame, accuracy):
    assert accuracy(frame(DOG_CAT), PETS) == accuracy(frame(CAT_DOG), np.array(PETS)) == 1
    with pytest.raises(toprank.RowError, match=r"row 2 .*'fox', which is not one of the classes"):
        accuracy(frame(DOG_CAT), ["dog", "cat", "fox"])


def test_the_report_has_the_classes_that_were_looked_up(frame):
    report = toprank.evaluate(frame(DOG_CAT), ["cat", "cat", "?"], ignore_index="?")
    assert (report.classes.tolist(), report.most_confused(1)) == (["dog", "cat"], [("cat", "dog", 1)])
    evaluator = toprank.MultilabelEvaluator(k=1)
    evaluator.update_predictions(y_pred=[["dog"], ["cat"], ["cat"]], y_true=frame(ONE_HOT))
    assert (evaluator.report().class_names, evaluator.report().hit_at[1]) == (("dog", "cat"), 2 / 3)


def test_looked_up_classes_travel_and_last_until_a_reset(frame):
    worker = pickle.loads(pickle.dumps(streamed(frame(DOG_CAT), PETS)))
    total = toprank.Evaluator().merge(worker)
    total.update([[0.1, 0.9]], ["cat"])
    total.update_predictions(y_pred=["dog"], y_true=["dog"])
    assert (total.report().class_names, total.report().accuracy) == (("dog", "cat"), 1)
    with pytest.raises(ValueError, match="other classes"):
        total.update(frame({"ant": [1.0], "bee": [0.0]}), ["ant"])
    total.reset()
    total.update(frame(CAT_DOG), PETS)
    assert total.report().class_names == ("cat", "dog")


@pytest.mark.parametrize("kind", [toprank.Evaluator, toprank.MultilabelEvaluator])
def test_later_batches_and_merged_evaluators_must_agree(frame, kind):
    one, other, empty, truth = kind(), kind(), kind(), np.eye(2)[[0, 1, 0]]
    one.update(pd.DataFrame(truth), truth)
    one.update(frame(DOG_CAT), truth)
    other.update(frame(CAT_DOG), truth)
    for refused in (
        lambda: one.update(frame(CAT_DOG), truth),
        lambda: other.update(truth, frame(ONE_HOT)),
        lambda: one.merge(other),
        lambda: empty.merge(one, other),
    ):
        with pytest.raises(ValueError, match="earlier batches"):
            refused()
    assert (one.report().n_samples, empty.merge(other).report().n_samples) == (6, 3)


@pytest.mark.parametrize("names", [(1, 2, 3), (2, 1, 0), (10, 20, 30)])
def test_integer_labels_beside_other_whole_numbers_could_mean_either(frame, accuracy, names):
    for scores in (pd.DataFrame(np.eye(3), columns=names), frame(dict(zip(map(str, names), np.eye(3), strict=True)))):
        with pytest.raises(ValueError, match=r"classes=frame.columns.*to_numpy"):
            accuracy(scores, [1, 2, 1])
        assert accuracy(scores, list(names), classes=names) == accuracy(scores, np.eye(3)) == 1


def test_names_that_count_from_0_are_positions(frame, accuracy):
    assert accuracy(frame({"0": [1.0, 0.0], "1": [0.0, 1.0]}), [0, 1]) == 1
    assert accuracy(pd.DataFrame(np.eye(3)), [1, 2, 3], classes=[1, 2, 3]) == 1


@pytest.mark.parametrize("index", [[0, 1, 2], ["x", "y", "z"], [5, 5, 7], pd.MultiIndex.from_product([[1], [4, 5, 6]])])
def test_indexes_must_not_be_in_different_orders(accuracy, index):
    scores, labels = pd.DataFrame(DOG_CAT, index), pd.Series(PETS, index)
    assert accuracy(scores, labels) == accuracy(scores, pd.Series(PETS, [9, 2, 0])) == 1
    for y_true, where in ((labels[::-1], None), (PETS, pd.Series(True, index)[::-1])):
        with pytest.raises(ValueError, match="same index in different orders"):
            accuracy(scores, y_true, where=where)


@pytest.mark.parametrize("argument", ["y_pred", "y_true", "confidence", "where", "sample_weight"])
@pytest.mark.parametrize("options", [{}, {"n_classes": 2}])
def test_every_series_beside_predictions_is_checked(argument, options):
    given = {"y_pred": [0, 1], "y_true": [0, 1], "confidence": [0.5, 1], "where": [True] * 2, "sample_weight": [1, 2]}
    given = {name: pd.Series(values) for name, values in given.items()}
    assert toprank.evaluate_predictions(**given, **options).accuracy == 1
    with pytest.raises(ValueError, match=f"{argument} .*different orders"):
        toprank.evaluate_predictions(**given | {argument: given[argument][::-1]}, **options)


def test_binary_scores_weights_and_running_blocks_are_checked():
    scores, labels = pd.DataFrame(DOG_CAT), pd.Series([0, 1, 0])
    running = toprank.RunningTopK(1)
    running.update(scores, offset=0)
    for refused in (
        lambda: toprank.evaluate(scores["cat"], labels.sort_values(), threshold=0.5),
        lambda: toprank.top_k_accuracy(scores, labels, 1, sample_weight=labels[::-1]),
        lambda: running.update(scores[::-1], offset=2),
    ):
        with pytest.raises(ValueError, match="different orders"):
            refused()


def test_one_index_in_two_dtypes_is_no_contradiction():
    labels = pd.Series(PETS, pd.Index([0, 1, 2], dtype="Int64"))
    assert toprank.evaluate(pd.DataFrame(DOG_CAT), labels).accuracy == 1


def test_classes_along_the_index(accuracy):
    scores, labels = pd.DataFrame(DOG_CAT).T, pd.Series(PETS)
    assert accuracy(scores, labels, axis=0) == accuracy(scores, pd.DataFrame(ONE_HOT).T, axis=0) == 1
    with pytest.raises(ValueError, match="different orders"):
        accuracy(scores, labels.sort_values(), axis=0)
    with pytest.raises(ValueError, match="one order"):
        accuracy(scores, labels, axis=0, classes=["cat", "dog"])


def test_a_series_that_is_one_row():
    assert toprank.label_ranks(pd.DataFrame(CAT_DOG).iloc[0], "dog") == 1


@pytest.mark.parametrize(("stray", "what"), [([0, 1, 0], "labels"), ([0, 1, 2], "row numbers"), ([1, 2, 3], "row")])
def test_a_stray_column_is_no_class(frame, stray, what):
    for call in (toprank.label_ranks, toprank.evaluate):
        with pytest.raises(ValueError, match=f"column 'extra' of scores holds the {what}"):
            call(frame(DOG_CAT | {"extra": stray}), [0, 1, 0])


def test_a_column_of_the_labels_own_name_is_no_class():
    table = pd.DataFrame(DOG_CAT | {"label": [0.0, 1.0, 0.0]})
    for scores, axis in ((table, 1), (table.T, 0)):
        with pytest.raises(ValueError, match="'label' of scores holds the labels"):
            toprank.evaluate(scores, table["label"], axis=axis)


@pytest.mark.parametrize("dtype", [int, float])
def test_a_trees_probabilities_may_equal_the_labels(frame, accuracy, dtype):
    scores = np.array([[1, 0], [0, 1], [0, 1]], dtype)
    assert accuracy(scores, [0, 1, 1]) == accuracy(frame({"no": scores[:, 0], "yes": scores[:, 1]}), [0, 1, 1]) == 1


def test_an_index_may_hold_any_word():
    scores = pd.Series([1.0, 3.0, 2.0], ["chunks", "shape", "name"])
    assert toprank.top_k(scores, 1).indices.tolist() == [1]
    assert toprank.evaluate(scores, scores > 1.5, threshold=1.5).accuracy == 1


def test_sparse_dummies(accuracy):
    assert accuracy(pd.DataFrame(CAT_DOG), pd.get_dummies(PETS, sparse=True)) == 1


def test_any_order_gives_the_right_answer_or_a_refusal(rng, cases):
    for _ in cases:
        scores = pd.DataFrame(rng.random((3, 3)), columns=["a", "b", "c"])
        labels = pd.Series(pd.Categorical(rng.choice(scores.columns, 3), scores.columns))
        expected = np.mean(scores.idxmax(axis=1) == labels)
        rows, columns = (rng.permutation(3) if rng.random() < 0.5 else np.arange(3) for _ in range(2))
        y_true = labels if rng.random() < 0.5 else pd.get_dummies(labels)
        if (rows == np.arange(3)).all() and (y_true is labels or (columns == np.arange(3)).all()):
            assert toprank.evaluate(scores.iloc[rows, columns], y_true).accuracy == expected
        else:
            with pytest.raises(ValueError, match="order"):
                toprank.evaluate(scores.iloc[rows, columns], y_true)
