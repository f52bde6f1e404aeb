"""Times scikit-learn's pipelines in plait and in ONNX Runtime, and checks that they agree.

The group `toys` is the pipelines of models/. The group `full` has models of the sizes in use, which
are fitted on the first run. A ratio is ONNX Runtime's least time over plait's.
"""

import argparse
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import machine
from duel import duel
from report import Report, milliseconds

sys.path.append(str(Path(__file__).resolve().parents[1] / "models"))
import catalog
import toys

FEATURES, FITTED_ROWS = 40, 4000
Case = tuple[str, bytes, np.ndarray]


def rows_like(sample: np.ndarray, count: int) -> np.ndarray:
    """New rows, since a branch predictor would learn a few repeated ones by heart."""
    rng = np.random.default_rng(0)
    picks = rng.integers(0, len(sample), (count, *sample.shape[1:]))
    rows = np.take_along_axis(sample, picks, 0)
    return rows if rows.dtype == object else (rows + rng.normal(0, 0.3, rows.shape)).astype("f")


def toy_cases(rows: int) -> Iterator[Case]:
    for path in toys.pipelines():
        yield path.stem, path.read_bytes(), rows_like(toys.pipeline_sample(path).inputs["x"], rows)


def fit(name: str, x: np.ndarray) -> bytes:
    import skl2onnx
    from sklearn import ensemble, linear_model, svm

    rng = np.random.default_rng(1)
    scores = np.tanh(x @ rng.normal(0, 0.3, (FEATURES, 16))) @ rng.normal(size=(16, 10))
    amounts, classes = scores[:, 0], scores.argmax(1)
    recipes: dict[str, tuple[Any, np.ndarray]] = {
        "deep_forest": (ensemble.RandomForestClassifier(100, max_depth=12), classes % 3),
        "unpruned_forest": (ensemble.ExtraTreesRegressor(30, max_features=6), amounts),
        "boosted_trees": (
            ensemble.GradientBoostingRegressor(n_estimators=300, max_depth=6, max_features=4),
            amounts,
        ),
        "radial_svm": (svm.SVC(), classes % 2),
        "ten_class_svm": (svm.SVC(probability=True), classes[:1000]),
        "ten_class_linear": (linear_model.LogisticRegression(), classes),
    }
    estimator, y = recipes[name]
    np.random.seed(0)  # Every estimator without a random_state draws from this.
    estimator.fit(x[: len(y)], y)
    options = {"zipmap": False} if y.dtype.kind == "i" else {}
    types = [("x", skl2onnx.common.data_types.FloatTensorType([None, FEATURES]))]
    return bytes(
        skl2onnx.to_onnx(estimator, None, name, types, options=options).SerializeToString()
    )


def full_cases(rows: int) -> Iterator[Case]:
    x = np.random.default_rng(0).standard_normal((FITTED_ROWS + rows, FEATURES), np.float32)
    trees = ("deep_forest", "unpruned_forest", "boosted_trees")
    for name in (*trees, "radial_svm", "ten_class_svm", "ten_class_linear"):
        path = catalog.MODELS["mlp"].path().with_name(f"sklearn_{name}.onnx")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(fit(name, x[:FITTED_ROWS]))
        yield name, path.read_bytes(), x[FITTED_ROWS:]


GROUPS = {"toys": toy_cases, "full": full_cases}


def time_group(report: Report, group: str, options: argparse.Namespace) -> bool:
    """Adds the group's rows, and tells whether all the outputs agreed."""
    rows = []
    for name, model, x in GROUPS[group](options.rows):
        outcomes = [duel(model, {"x": x}, count, options.seconds) for count in options.threads]
        cells = [name if all(each.agree for each in outcomes) else f"{name} **differs**"]
        for each in outcomes:
            cells += [milliseconds(each.ours), milliseconds(each.theirs), f"{each.ratio:.2f}"]
        report.row(cells)
        rows.append(outcomes)
    cells = ["**Geometric mean**"]
    for column in zip(*rows, strict=True):
        cells += ["", "", f"**{statistics.geometric_mean(each.ratio for each in column):.2f}**"]
    report.row(cells)
    return all(each.agree for outcomes in rows for each in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", default=list(GROUPS), choices=list(GROUPS))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each engine and model")
    parser.add_argument("--update", type=Path, metavar="PAGE", help="put the table in this page")
    options, report = parser.parse_args(), Report()
    report.add(f"{machine.cpu_name()}; {options.rows:,} rows.")
    report.add()
    titles = [(f"plait on {count}, ms", "ORT, ms", "Ratio") for count in options.threads]
    report.header("Pipeline", *(title for three in titles for title in three))
    agreed = [time_group(report, group, options) for group in options.groups]
    if options.update:
        report.write_into(options.update, "pipelines")
    raise SystemExit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
