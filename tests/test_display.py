import ast
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import toprank
from toprank._display.text import width_of

HOSTILE = ["<script>x</script>", "$\\frac{a$ $b$", "\x1b[2J\n\u202e", "猫" * 40]


def report_of(rng, n_classes, **options):
    scores, labels = rng.standard_normal((60, n_classes), np.float32).round(), rng.integers(0, n_classes, 60)
    return toprank.evaluate(scores, labels, score_type="logits", **options)


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


@pytest.mark.parametrize("n_classes", [2, 10, 1000, 200_000])
@pytest.mark.parametrize("named", [False, True])
def test_the_text_fits_one_screen(rng, n_classes, named):
    names = [f"{HOSTILE[column % 4]} {column}" for column in range(n_classes)] if named else None
    lines = str(report_of(rng, n_classes, k=range(1, 50), class_names=names)).split("\n")
    assert len(lines) <= 40
    assert max(map(width_of, lines)) <= 80
    assert all(line.isprintable() for line in lines)


def test_two_classes_show_their_table_and_the_positive_class():
    text = str(toprank.evaluate_predictions(y_true=["died"] * 3 + ["lived"] * 4, y_pred=["died"] + ["lived"] * 6))
    words = [line.split() for line in text.splitlines()]
    assert ["true", "\\", "predicted", "died", "lived", "positive", "class:", "lived"] in words
    assert ["died", "1", "2"] in [line[:3] for line in words]


def test_the_notes_say_what_a_careful_reader_would():
    text = " ".join(str(toprank.evaluate([[7] * 4] * 4, [0, 1, 2, 3])).split())
    assert "Top-5 is trivial" in text
    assert "Top-1 accuracy does not beat the majority baseline" in text
    assert "Ties could move top-1 from 0.00% to 100.00% and MRR from 0.2500 to 1.0000" in text
    assert "*" not in str(toprank.evaluate(np.eye(50), np.arange(50)))


def test_a_figure_is_never_rounded_to_perfection():
    assert ">99.99%" in str(toprank.evaluate_predictions(y_true=np.zeros(10**5, int), y_pred=np.arange(10**5) == 0))


def test_names_stay_text_in_html(rng):
    class Collector(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)

        def handle_data(self, data):
            texts.append(data)

    report = report_of(rng, 4, class_names=HOSTILE)
    comparison = toprank.compare(dict.fromkeys(HOSTILE, np.eye(2)), [0, 1])
    for page in (report.to_html(), report._repr_html_(), comparison._repr_html_()):
        tags, texts = [], []
        Collector().feed(page)
        assert "table" in tags
        assert "script" not in tags
        assert HOSTILE[0] in texts
        assert max(text.count("$") for text in texts) == 1
        assert "\x1b" not in page


@pytest.mark.parametrize("evaluate", [toprank.evaluate, toprank.evaluate_multilabel, toprank.evaluate_ranking])
def test_the_callers_notes_follow_the_pages_own_as_text(evaluate):
    report = evaluate(np.eye(3), np.eye(3))
    assert "</li><li>Read &lt;b&gt;.csv</li><li>\\x1b</li></ul>" in report.to_html(notes=["Read <b>.csv", "\x1b"])
    assert report.to_html(notes="One line") == report.to_html(notes=["One line"]) != report.to_html()


def test_names_stay_text_in_plots(rng, pyplot):
    ax = report_of(rng, 3, class_names=HOSTILE[:3]).plot_confusion()
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == [*HOSTILE[:2], "\\x1b[2J\\n\\u202e"]


def test_the_confusion_plot(pyplot):
    report = toprank.evaluate_predictions(y_true=list("aaabbc"), y_pred=list("abcbba"))
    assert np.array_equal(report.plot_confusion().images[0].get_array(), report.confusion.toarray())
    ax = pyplot.subplots()[1]
    assert report.plot_confusion(classes=["b", "a"], normalize=True, ax=ax) is ax
    assert ax.images[0].get_array().tolist() == [[1, 0], [1 / 3, 1 / 3]]
    with pytest.raises(ValueError, match="'z', which is not one of the classes"):
        report.plot_confusion(classes=["z"])


def test_among_many_classes_the_most_confused_are_drawn(pyplot):
    true = np.concatenate([np.arange(500), [900_000] * 3])
    ax = toprank.evaluate_predictions(y_true=true, y_pred=true + 1, n_classes=10**6).plot_confusion()
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert (names[:2], len(names)) == (["900000", "900001"], 20)


def test_the_curves(rng, pyplot):
    report = report_of(rng, 30)
    model, majority, random = (line.get_ydata() for line in report.plot_top_k().lines)
    assert np.array_equal(model, report.accuracy_curve)
    assert (majority[4], random[4]) == (report.majority_baseline[5], report.random_baseline[5])
    drawn = report.plot_reliability().lines[-1].get_ydata()
    assert list(drawn) == [one.accuracy for one in report.calibration.bins if one.count]
    assert report.to_html(plots=True).count("data:image/png") == 3
    with pytest.raises(ValueError, match="score_type"):
        toprank.evaluate([[1, 2]], [0]).plot_reliability()


def test_the_reliability_plot_says_what_it_bins(pyplot):
    one, two = (toprank.evaluate(scores, [1], score_type="logits") for scores in ([2.0], [[0, 2.0]]))
    assert "probability of the positive class" in one.plot_reliability().get_xlabel()
    assert two.plot_reliability().get_xlabel() == "confidence"


@pytest.mark.parametrize("path", sorted(Path(toprank.__file__).parent.glob("_display/*.py")), ids=lambda p: p.name)
def test_the_display_reads_public_fields_alone(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    attributes = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    # Text as well, which getattr could take.
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and str(node.value).isidentifier()]
    assert [name for name in attributes + texts if str(name).startswith("_")] == []


def test_short_predictions_are_drawn_as_far_as_they_go(pyplot):
    report = toprank.evaluate_predictions(y_pred=[[0, 1, 2], [3, 2, 1]], y_true=[0, 1], n_classes=9)
    assert list(report.plot_top_k().lines[0].get_ydata()) == [0.5, 0.5, 1]


def test_the_plot_of_a_ranking_draws_its_figures_against_k(rng, pyplot):
    report = toprank.evaluate_ranking(rng.random((30, 200)), rng.random((30, 200)) < 0.1, k=(100, 1, 10))
    given = pyplot.figure().add_subplot()
    assert report.plot_at_k(given) is given
    lines = {line.get_label(): line.get_xydata().tolist() for line in given.lines}
    assert list(lines) == ["precision", "recall", "any hit", "nDCG", "MRR", "MAP", "capped MAP", "coverage"]
    assert lines["nDCG"] == [[k, report.ndcg_at[k]] for k in (1, 10, 100)]
    assert (report.to_html().count("<img"), report.to_html(plots=True).count("<img")) == (0, 1)
