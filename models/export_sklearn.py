"""Fits toy scikit-learn pipelines on synthetic data, and converts them with skl2onnx.

A pipeline is written only if ONNX Runtime reproduces scikit-learn on its sample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
import skl2onnx
from sklearn import datasets, ensemble, linear_model, preprocessing, svm
from sklearn.base import is_classifier
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import feeds
import toys

ROWS, SAMPLE_ROWS = 120, 12
Data = tuple[np.ndarray, np.ndarray]


def classes(count: int = 3) -> Data:
    x, y = datasets.make_classification(ROWS, 6, n_informative=4, n_classes=count, random_state=0)
    return x.astype(np.float32), y


def two_classes() -> Data:
    return classes(2)


def named_classes() -> Data:
    x, y = classes()
    return x, np.array(["ash", "birch", "cedar"])[y]


def with_gaps() -> Data:
    x, y = classes()
    x[np.random.default_rng(0).random(x.shape) < 0.15] = np.nan
    return x, y


def amounts() -> Data:
    x, y = datasets.make_regression(ROWS, 6, noise=5, random_state=0)
    return x.astype(np.float32), y / 100


def categories() -> Data:
    x, y = classes()
    return np.array(["low", "middle", "high"])[np.digitize(x[:, :3], [-1, 1])], y


def sentences() -> Data:
    topics = ["Rain wind cloud storm the is", "bread Soup salt oven the is"]
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, ROWS)
    return np.array([" ".join(rng.choice(topics[k].split(), rng.integers(2, 8))) for k in y]), y


@dataclass(frozen=True)
class Recipe:
    """With `zipmap`, skl2onnx's default, the probabilities come as a list of maps."""

    data: Callable[[], Data]
    steps: list[Any]
    zipmap: bool = False


RECIPES = {
    "linear_classifier": Recipe(
        named_classes, [preprocessing.StandardScaler(), linear_model.LogisticRegression()], True
    ),
    "linear_regressor": Recipe(amounts, [PCA(4), linear_model.Ridge()]),
    "forest_classifier": Recipe(
        with_gaps, [SimpleImputer(), ensemble.RandomForestClassifier(8, max_depth=4)], True
    ),
    "forest_regressor": Recipe(amounts, [ensemble.ExtraTreesRegressor(6, max_depth=4)]),
    "boosted_binary": Recipe(two_classes, [ensemble.GradientBoostingClassifier(n_estimators=8)]),
    "boosted_classifier": Recipe(classes, [ensemble.GradientBoostingClassifier(n_estimators=5)]),
    "boosted_regressor": Recipe(amounts, [ensemble.GradientBoostingRegressor(n_estimators=8)]),
    "svm_classifier": Recipe(classes, [preprocessing.MinMaxScaler(), svm.SVC()]),
    "svm_binary": Recipe(two_classes, [preprocessing.Normalizer(), svm.SVC(kernel="poly")]),
    "svm_regressor": Recipe(amounts, [svm.SVR()]),
    "one_hot": Recipe(
        categories, [preprocessing.OneHotEncoder(), linear_model.LogisticRegression()]
    ),
    "text_tfidf": Recipe(
        sentences, [TfidfVectorizer(ngram_range=(1, 2)), linear_model.LogisticRegression()]
    ),
    "text_counts": Recipe(sentences, [CountVectorizer(), MultinomialNB()]),
    "neighbours": Recipe(classes, [KNeighborsClassifier(3)]),
    "perceptron": Recipe(classes, [MLPClassifier((8,), learning_rate_init=0.05, tol=0.01)]),
    "k_means": Recipe(classes, [preprocessing.Binarizer(), KMeans(3)]),
}


def predictions(pipeline: Any, x: np.ndarray) -> list[np.ndarray]:
    """scikit-learn's values for the converted model's leading outputs."""
    if hasattr(pipeline, "predict_proba"):
        return [pipeline.predict(x), pipeline.predict_proba(x)]
    if hasattr(pipeline, "transform"):
        return [pipeline.predict(x), pipeline.transform(x)]
    # skl2onnx lays out an SVM's raw scores in its own way, so only the labels can be compared.
    return [pipeline.predict(x) if is_classifier(pipeline) else pipeline.predict(x)[:, None]]


def verify(model: bytes, x: np.ndarray, expected: feeds.Arrays) -> None:
    feed = {"x": x.astype(object) if x.dtype.kind == "U" else x}
    results = onnxruntime.InferenceSession(model).run(list(expected), feed)
    for result, wanted in zip(results, expected.values(), strict=True):
        if isinstance(result, list):
            result = np.array([[row[key] for key in sorted(row)] for row in result])
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(result, wanted, rtol=0, atol=1e-5)
        else:
            np.testing.assert_array_equal(result, wanted)


def write_pipeline(name: str, recipe: Recipe) -> None:
    x, y = recipe.data()
    sample = x[:SAMPLE_ROWS]
    np.random.seed(0)  # Every estimator without a random_state draws from this.
    pipeline = make_pipeline(*recipe.steps).fit(x[SAMPLE_ROWS:], y[SAMPLE_ROWS:])
    options: dict[type, dict[str, object]] = {}
    if is_classifier(pipeline):
        options[type(pipeline[-1])] = {"zipmap": recipe.zipmap}
    if isinstance(pipeline[0], CountVectorizer):
        # The default, en_US.UTF-8, is missing from minimal systems.
        options[type(pipeline[0])] = {"locale": "C"}
    types = skl2onnx.common.data_types
    kind = types.StringTensorType if x.dtype.kind == "U" else types.FloatTensorType
    model = skl2onnx.convert_sklearn(
        pipeline, name, [("x", kind([None, *x.shape[1:]]))], options=options
    )
    names = (output.name for output in model.graph.output)
    expected = dict(zip(names, predictions(pipeline, sample), strict=False))
    verify(model.SerializeToString(), sample, expected)
    arrays = {"0/input/x": sample} | {f"0/output/{key}": each for key, each in expected.items()}
    feeds.save_arrays(toys.PIPELINE_FOLDER / f"{name}.npz", arrays, compress=True)
    (toys.PIPELINE_FOLDER / f"{name}.onnx").write_bytes(model.SerializeToString())


def main() -> None:
    toys.PIPELINE_FOLDER.mkdir(exist_ok=True)
    for name, recipe in RECIPES.items():
        write_pipeline(name, recipe)
        print(name)


if __name__ == "__main__":
    main()
