"""The pictures."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from child import run_python
from datasets import blobs

import kmeans_fast as kf
from kmeans_fast import plot

X, TRUTH = blobs(300, 4, 3, spread=0.1)

pytestmark = pytest.mark.usefixtures("off_screen")


@pytest.mark.parametrize("d", [1, 2, 4])
def test_every_picture_draws_on_the_given_axes(d):
    rows = X[:, :d]
    sweep = kf.elbow(rows, range(1, 7), random_state=0)
    model, (figure, axes) = sweep.model(3), plt.subplots(1, 8)
    assert sweep.plot(ax=axes[0]) is axes[0]
    assert plot.criteria(sweep, ax=axes[1]) is axes[1]
    assert plot.clusters(rows, model.labels_, model.cluster_centers_, ax=axes[2]) is axes[2]
    assert plot.silhouettes(rows, model.labels_, ax=axes[3]) is axes[3]
    assert plot.profile(model, ax=axes[4]) is axes[4]
    assert kf.trace(rows, 3, init="forgy", random_state=0).plot(ax=axes[5:]) is figure
    assert len(plt.get_fignums()) == 1
    np.testing.assert_array_equal(axes[0].lines[-1 - len(sweep.picks)].get_ydata(), sweep.wcss)
    assert axes[2].get_xlabel().startswith("PC 1" if d > 2 else "feature 0")
    assert axes[3].get_title().endswith(f"{kf.silhouette_score(rows, model.labels_):.2f}")


def test_a_sweep_with_nothing_to_pick():
    sweep = kf.elbow(np.ones((5, 2)), [1, 2])
    assert sweep.plot().get_title() == plot.criteria(sweep).get_title() == "No clusters found"


def test_the_grid_ends_with_the_last_step():
    steps = kf.trace(X, 9, init="random-partition", random_state=0)
    titles = [ax.get_title() for ax in steps.plot(n_steps=4).axes]
    assert titles[0] == "start"
    assert titles[3].startswith(f"assign {list(steps)[-1].iteration}:")


def test_many_rows_are_sampled_and_a_rare_cluster_is_kept():
    rows = np.random.default_rng(0).random((1_000_000, 2), np.float32)
    rows[5] = 9
    points = plot.clusters(rows, rows[:, 0] > 1).collections[0].get_offsets()
    assert len(points) < 25_000
    assert points.max() == 9


def test_users_text_is_not_read_as_a_formula():
    names = [r"$\nonsense{$", "$a_$ cost"]
    frame = pd.DataFrame(X[:, :2], columns=names)
    assert plot.clusters(frame, TRUTH).get_xlabel() == names[0]
    ticks = plot.profile(kf.KMeans(3, random_state=0).fit(frame)).get_xticklabels()
    assert [tick.get_text() for tick in ticks] == names
    labels = np.array(names)[TRUTH % 2]
    plot.silhouettes(frame, labels)
    assert [text.get_text() for text in plot.clusters(X, labels).get_legend().get_texts()] == names


def test_a_cluster_has_one_colour_in_every_picture():
    labels = np.array([-1, 2, 5])[TRUTH]
    points = plot.clusters(X, labels).collections[0].get_facecolors()
    bars = plot.silhouettes(X, labels).patches
    assert {bar.get_facecolor() for bar in bars} == set(map(tuple, points))


def test_errors():
    with pytest.raises(ValueError, match="1 names for 4 features"):
        plot.clusters(X, TRUTH, feature_names=["a"])
    with pytest.raises(ValueError, match="centers has NaN"):
        plot.clusters(X, TRUTH, np.full((3, 4), np.nan))
    with pytest.raises(kf.NotFittedError):
        plot.profile(kf.KMeans())


def test_without_matplotlib_the_error_names_the_install_command():
    code = "import sys; sys.modules['matplotlib'] = None; import kmeans_fast; kmeans_fast.plot"
    assert "pip install 'kmeans_fast[plot]'" in run_python(code).stderr.splitlines()[-1]


def test_a_table_s_profile_is_in_its_own_units():
    model = kf.TableKMeans(2).fit(pd.DataFrame({"income": [100.0, 300.5, 9000.0, 300.5]}))
    assert [text.get_text() for text in plot.profile(model).texts] == ["234", "9,000"]


def test_silhouettes_in_another_metric():
    expected = kf.silhouette_score(X, TRUTH, metric="cosine")
    assert plot.silhouettes(X, TRUTH, metric="cosine").get_title().endswith(f"{expected:.2f}")
