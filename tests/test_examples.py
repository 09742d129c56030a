"""The examples, on their own data and on a user's files."""

import runpy
import sys
from collections import Counter
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from datasets import same_partition
from sklearn.metrics import roc_auc_score

EXAMPLES = Path(__file__).parents[1] / "examples"

pytestmark = pytest.mark.usefixtures("off_screen")


def load(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.fixture
def output_of(monkeypatch, capsys):
    def output_of(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return output_of


def test_modules_are_grouped_by_package_and_named_by_their_subject():
    example = load("documents")
    documents, terms, n_matched = example["standard_library"](), {}, 0
    for topic in example["find_topics"](documents, 6):
        package, count = Counter(name.split("/")[0] for name in topic.documents).most_common(1)[0]
        terms[package], n_matched = topic.terms, n_matched + count
    assert n_matched > 0.75 * len(documents)
    assert "header" in terms["email"]
    assert "dom" in terms["xml"]


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_users_documents(output_of, tmp_path, as_folder):
    texts = ["crème sugar", "goal keeper", "sugar crème cake", "keeper goal match", "nothing alike"]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.txt").write_text(text, "utf-8-sig")
    (tmp_path / "lines").write_text("\n\n".join(texts), "utf-8-sig", newline="\r\n")
    *groups, rest = output_of("documents", tmp_path if as_folder else tmp_path / "lines", "-k", 2)
    found = sorted(sorted(line.split(": ")[1].split()) for line in groups[::2])
    assert found == [["crème", "sugar"], ["goal", "keeper"]]
    assert rest.startswith("1 documents have no telling term")


def test_malignant_samples_rank_above_benign_ones():
    example = load("outliers")
    ranked = example["rank"](example["biopsies"](), k=3, trim=0.05)
    is_malignant = ranked["diagnosis"] == "malignant"
    assert (len(ranked), is_malignant.sum()) == (367, 10)
    assert roc_auc_score(is_malignant, ranked["score"]) > 0.95
    assert is_malignant.head(20).sum() >= 7


def test_a_users_table(output_of, tmp_path):
    values = np.random.default_rng(0).normal([50, 1e4], [5, 1e3], (200, 2))
    values[123, 0] = 5000
    lines = [f"{10**9 * (i == 7) + i},shop {i},{a},{b},1" for i, (a, b) in enumerate(values)]
    (tmp_path / "shops.csv").write_text("\n".join(["id,name,price,sales,open", *lines]))
    row, _, column, *text = output_of("outliers", tmp_path / "shops.csv", "--ignore", "id")[
        2
    ].split()
    assert (row, column, text) == ("123", "price", ["123", "shop", "123"])


def test_viewers_are_grouped_by_taste_and_offered_unseen_titles_of_their_genre():
    example = load("viewers")
    ratings = example["simulated_ratings"]()
    groups = example["Groups"](ratings, 6)
    assert same_partition(groups.labels[:60], np.arange(60) % 6)
    for viewer in range(12):
        titles = groups.recommend(viewer)
        assert [title.split()[0] for title in titles] == [example["GENRES"][viewer % 6]] * 5
        assert not set(titles) & set(ratings["title"][ratings["viewer"] == viewer])
    assert example["held_out_error"](ratings, 6) < 0.7 * example["held_out_error"](ratings, 1)


def test_a_users_ratings(output_of, tmp_path):
    ratings = load("viewers")["simulated_ratings"](600, 120)
    ratings.assign(time=0).to_csv(tmp_path / "ratings.csv", index=False)
    lines = output_of("viewers", tmp_path / "ratings.csv")
    assert len({line.split()[3] for line in lines[:6]}) == 6  # a genre to each group
    assert lines[7].startswith("For viewer 1: crime")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("documents", "café au lait".encode("utf-16"), "can't decode"),
        ("outliers", b"a;b\n1;2\n3;4\n", "commas"),
        ("outliers", b"a,b\n1,2\n3,\n5,6\n7,8\n", "NaN at row 1"),
        ("viewers", b"user;item;stars\n1;2;3\n", "three columns"),
        ("viewers", b"user,item,stars\n1,2,good\n", "good"),
    ],
)
def test_a_file_that_cannot_be_used_gets_its_cause_named(
    output_of, tmp_path, capsys, name, content, cause
):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(SystemExit):
        output_of(name, tmp_path / "file")
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("name", ["iterations", "starts", "choose_k", "photograph"])
def test_the_examples_run(name):
    load(name)
    assert plt.get_fignums()


def test_the_demo_fits_the_k_that_it_finds(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "demo.py"), run_name="__main__")
    output, report = capsys.readouterr()
    assert "best_k = 6" in output
    assert "Fit with 6 clusters" in output
    assert "k = 4: WCSS" in report and Path("build/demo/elbow.png").exists()


def test_every_remedy_in_the_example_of_failures_works():
    example = load("failures")
    recovered = example["recovered"]
    for case in example["cases"]:
        assert recovered(case.truth, case.before) < 0.95 < recovered(case.truth, case.after)
