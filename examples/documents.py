"""Group documents by subject, and name each group by its top terms. It needs scikit-learn.

The documents are modules of Python's standard library, by the Python Software Foundation and its
contributors. To use your own, pass a folder of .txt files, or a file with one document to a line.
"""

import argparse
import sysconfig
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import kmeans_fast as kf

PACKAGES = ["asyncio", "email", "importlib", "multiprocessing", "unittest", "xml"]


class Topic(NamedTuple):
    terms: list[str]
    documents: list[str]  # the most typical first


def standard_library() -> dict[str, str]:
    root = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path for package in PACKAGES for path in (root / package).rglob("*.py"))
    names = (path.relative_to(root).as_posix() for path in paths if path.stat().st_size > 3000)
    return {name: (root / name).read_text("utf-8") for name in names if "/test/" not in name}


def read_documents(path: Path) -> dict[str, str]:
    if path.is_dir():
        return {file.name: file.read_text("utf-8-sig") for file in sorted(path.glob("*.txt"))}
    lines = path.read_text("utf-8-sig").split("\n")
    return {f"line {number}": line for number, line in enumerate(lines, 1) if line.strip()}


def find_topics(documents: dict[str, str], k: int) -> list[Topic]:
    # Words of letters only. Those in one document, or in most, say nothing about groups.
    vectorizer = TfidfVectorizer(
        token_pattern=r"[^\W\d_]{3,}", stop_words="english", min_df=2, max_df=0.6, sublinear_tf=True
    )
    X = vectorizer.fit_transform(documents.values())  # sparse, and it stays so
    has_terms = X.getnnz(axis=1) > 0
    X, names = X[has_terms], np.array(list(documents))[has_terms]
    model = kf.KMeans(k, metric="cosine", n_init=10, random_state=0).fit(X)

    terms, distances = vectorizer.get_feature_names_out(), model.transform(X)
    topics = []
    for label, center in enumerate(model.cluster_centers_):
        members = np.flatnonzero(model.labels_ == label)
        members = members[distances[members, label].argsort()]
        top = np.argsort(-center)[: min(8, np.count_nonzero(center))]
        topics.append(Topic(terms[top].tolist(), names[members].tolist()))
    return sorted(topics, key=lambda topic: -len(topic.documents))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, help="your documents, in UTF-8")
    parser.add_argument("-k", type=int, default=len(PACKAGES), help="the number of groups")
    options = parser.parse_args()
    try:
        documents = read_documents(options.path) if options.path else standard_library()
        topics = find_topics(documents, options.k)
    except (OSError, ValueError) as error:
        parser.error(f"{options.path}: {error}")
    for topic in topics:
        print(f"{len(topic.documents)} documents: {' '.join(topic.terms)}")
        print(f"    such as {', '.join(topic.documents[:3])}")
    if n_left := len(documents) - sum(len(topic.documents) for topic in topics):
        print(f"{n_left} documents have no telling term, and are in no group.")


if __name__ == "__main__":
    main()
