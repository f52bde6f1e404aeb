"""The operators of ai.onnx.ml: random attributes against ONNX Runtime, and fitted pipelines."""

import itertools

import numpy as np
import onnx
import plait
import pytest
import toys
from onnx import TensorProto, helper, numpy_helper
from support import (
    assert_close,
    assert_same_as_oracles,
    run_ort,
    run_plait,
    run_reference,
    single_node,
)

TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def ml(op, *inputs, version=3, **attrs):
    outputs = 2 if op.endswith("Classifier") else 1
    model, feeds = single_node(op, inputs, outputs=outputs, domain="ai.onnx.ml", **attrs)
    model.opset_import[1].version = version
    return model, feeds


def texts(*items):
    return np.array(items, object)


@pytest.mark.parametrize("path", toys.pipelines(), ids=lambda path: path.stem)
def test_pipelines_match_scikit_learn(path):
    sample, session = toys.pipeline_sample(path), plait.InferenceSession(str(path))
    results = session.run(list(sample.outputs), sample.inputs)
    for got, expected in zip(results, sample.outputs.values(), strict=True):
        if isinstance(got, list):
            got = np.array([[row[key] for key in sorted(row)] for row in got])
        assert_close(got.astype(expected.dtype).reshape(expected.shape), expected, 1e-4)


def random_trees(rng, prefix, targets, low):
    """The attributes of the older operators, for a few random trees."""
    nodes, votes = [], []

    def grow(tree, numbers, depth):
        number, at = next(numbers), len(nodes)
        nodes.append((tree, number, "LEAF", 0, 0.0, 0, 0, 0))
        if depth == 0 or rng.random() < 0.2:
            votes.extend((tree, number, target, rng.uniform(low, 0.2)) for target in targets)
            return number
        mode, feature, threshold = rng.choice(MODES), rng.integers(4), float(rng.integers(-2, 3))
        branches = [grow(tree, numbers, depth - 1) for _ in range(2)]
        missing = int(mode == "BRANCH_NEQ" or rng.random() < 0.5)
        nodes[at] = (tree, number, str(mode), feature, threshold, *branches, missing)
        return number

    for tree in range(rng.choice([1, 3, 11])):
        grow(tree, itertools.count(), 5)
    fields = "treeids nodeids modes featureids values falsenodeids truenodeids"
    names = [f"nodes_{field}" for field in (fields + " missing_value_tracks_true").split()]
    names += [f"{prefix}_{field}" for field in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(names, [*zip(*nodes, strict=True), *zip(*votes, strict=True)], strict=True))


def tree_features(rng):
    x = rng.integers(-3, 4, (rng.choice([1, 5, 300]), 4)).astype(rng.choice(["f4", "f8"]))
    return np.where(rng.random(x.shape) < 0.1, np.nan, x)


@pytest.mark.parametrize("seed", range(24))
def test_tree_regressors(seed):
    rng, width = np.random.default_rng(seed), 1 + seed % 3
    model, feeds = ml(
        "TreeEnsembleRegressor",
        tree_features(rng),
        n_targets=width,
        aggregate_function=["SUM", "AVERAGE", "MIN", "MAX"][seed % 4],
        post_transform=rng.choice(TRANSFORMS) if width > 1 else "NONE",
        base_values=rng.random(width) if seed % 5 else None,
        **random_trees(rng, "target", range(width), -0.2),
    )
    assert_same_as_oracles(model, feeds)
    assert_close(run_plait(model, feeds, threads=2), run_plait(model, feeds), 0)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("labels", "targets", "low", "transform"),
    [
        *((["a", "b", "c"], [0, 1, 2], -0.2, transform) for transform in TRANSFORMS),
        ([0, 1], [0], 0, "NONE"),
        (["no", "yes"], [0], -0.2, "NONE"),
        ([0, 1], [0], -0.2, "LOGISTIC"),
    ],
)
def test_tree_classifiers(labels, targets, low, transform, seed):
    rng = np.random.default_rng(seed)
    attrs = random_trees(rng, "class", targets, low)
    attrs["class_weights"] = [low, *attrs["class_weights"][1:]]
    attrs["classlabels_strings" if isinstance(labels[0], str) else "classlabels_int64s"] = labels
    attrs["base_values"] = rng.random(len(targets)) / 4 if seed % 2 else None
    x = tree_features(rng)
    assert_same_as_oracles(*ml("TreeEnsembleClassifier", x, post_transform=transform, **attrs))


STUMP = {
    "n_targets": 2,
    "tree_roots": [0],
    "nodes_featureids": [1],
    "nodes_modes": numpy_helper.from_array(np.uint8([6])),
    "nodes_splits": numpy_helper.from_array(np.float64([0])),
    "membership_values": numpy_helper.from_array(np.float64([2, 5, np.nan])),
    "nodes_missing_value_tracks_true": [1],
    "nodes_trueleafs": [1],
    "nodes_truenodeids": [0],
    "nodes_falseleafs": [1],
    "nodes_falsenodeids": [1],
    "leaf_targetids": [0, 1],
    "leaf_weights": numpy_helper.from_array(np.float64([0.1, 7])),
}


def test_membership():
    x = np.float64([[0, 2], [0, 3], [0, 5], [0, np.nan]])
    expected = np.float64([[0.1, 0], [0, 7], [0.1, 0], [0.1, 0]])
    assert_close(run_plait(*ml("TreeEnsemble", x, version=5, **STUMP))[0], expected, 0)


EDGES = np.float64([-np.inf, -1, -0.0, 5e-324, 1, np.nextafter(1, 2), 3, np.inf, np.nan])
COMPARISONS = [np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal]


def holds(mode, x, threshold, members, takes_missing):
    if np.isnan(x) or (mode < 6 and np.isnan(threshold)):
        return takes_missing
    return x in members if mode == 6 else COMPARISONS[mode](x, threshold)


@pytest.mark.parametrize("seed", range(8))
def test_deep_trees_with_shared_nodes_and_extreme_thresholds(seed):
    rng, count, leaves = np.random.default_rng(seed), 60, 9
    modes, splits = rng.integers(0, 7, count), rng.choice(EDGES, count)
    features, missing = rng.integers(0, 3, count), rng.integers(0, 2, count)
    sets = [rng.choice(EDGES[:-1], rng.integers(6) * (mode == 6)) for mode in modes]
    children = np.arange(count) + rng.integers(1, 5, (2, count))
    ends = (children >= count) | (rng.random((2, count)) < 0.07)
    children[ends] = rng.integers(0, leaves, ends.sum())
    roots, x = rng.integers(0, count, 11), rng.choice(EDGES, (83, 3))

    def leaf_of(row, at):
        side = int(holds(modes[at], row[features[at]], splits[at], sets[at], missing[at]))
        return children[side, at] if ends[side, at] else leaf_of(row, children[side, at])

    members = [np.append(each, np.nan) for each, mode in zip(sets, modes, strict=True) if mode == 6]
    tensors = {
        "nodes_modes": modes.astype(np.uint8),
        "nodes_splits": splits,
        "membership_values": np.concatenate(members),
        "leaf_weights": 16.0 ** np.arange(leaves),
    }
    attrs = {name: numpy_helper.from_array(each) for name, each in tensors.items()}
    for side, name in enumerate(["false", "true"]):
        attrs |= {f"nodes_{name}nodeids": children[side], f"nodes_{name}leafs": ends[side] * 1}
    attrs |= {"nodes_featureids": features, "nodes_missing_value_tracks_true": missing}
    attrs |= {"n_targets": 1, "tree_roots": roots, "leaf_targetids": [0] * leaves}
    expected = np.float64([[sum(16 ** leaf_of(row, root) for root in roots)] for row in x])
    np.testing.assert_array_equal(
        run_plait(*ml("TreeEnsemble", x, version=5, **attrs))[0], expected
    )


def test_a_forest_that_overflows_the_cache():
    rng, depth = np.random.default_rng(0), 14
    count = 2**depth - 1
    below, is_last = 2 * np.arange(count) + 1, (np.arange(count) >= count // 2) * 1
    attrs = STUMP | {"n_targets": 1, "membership_values": None, "leaf_targetids": [0] * (count + 1)}
    attrs |= {
        "nodes_featureids": rng.integers(0, 30, count),
        "nodes_modes": numpy_helper.from_array(np.zeros(count, np.uint8)),
        "nodes_splits": numpy_helper.from_array(rng.normal(0, 0.3, count)),
        "nodes_missing_value_tracks_true": None,
        "leaf_weights": numpy_helper.from_array(np.arange(count + 1.0)),
    }
    for side, name in enumerate(["false", "true"]):
        attrs[f"nodes_{name}nodeids"] = below + side - count * is_last
        attrs[f"nodes_{name}leafs"] = is_last
    assert_same_as_oracles(*ml("TreeEnsemble", rng.normal(size=(1100, 30)), version=5, **attrs))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes_trueleafs": [0]}, "cycle"),
        ({"nodes_falsenodeids": [2]}, "leaf 2 is out of range"),
        ({"tree_roots": [-1]}, "root -1 is out of range"),
        ({"leaf_targetids": [0, 2]}, "target 2 is out of range"),
        ({"nodes_featureids": [2]}, "read 3 features"),
        ({"nodes_trueleafs": [1, 1]}, "nodes_trueleafs has 2 entries"),
        ({"membership_values": None}, "too few sets"),
        ({"aggregate_function": 9}, "aggregate_function"),
    ],
)
def test_broken_trees_are_refused(change, message):
    with pytest.raises(plait.Error, match=message):
        run_plait(*ml("TreeEnsemble", np.zeros((1, 2)), version=5, **STUMP | change))


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("rows", [1, 70])
def test_linear_models(transform, rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, 19)).astype("f")
    attrs = {"coefficients": rng.normal(size=57), "intercepts": rng.normal(size=3)}
    attrs["post_transform"] = transform
    assert_same_as_oracles(*ml("LinearRegressor", x, targets=3, **attrs))
    assert_same_as_oracles(*ml("LinearClassifier", x, classlabels_ints=[7, 8, 9], **attrs))


def test_two_classes_with_one_row_of_coefficients():
    attrs = {"coefficients": [1.0, -2], "intercepts": [0.5], "classlabels_strings": ["a", "b"]}
    model, feeds = ml("LinearClassifier", np.eye(2, dtype="f"), post_transform="LOGISTIC", **attrs)
    assert_same_as_oracles(model, feeds, oracles=[run_reference])


def test_probit():
    x = np.float32([[0.01], [0.3], [0.5], [0.9]])
    attrs = {"coefficients": [1.0], "intercepts": [0.0], "post_transform": "PROBIT"}
    assert_same_as_oracles(*ml("LinearRegressor", x, **attrs), 1e-4)


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
@pytest.mark.parametrize("sizes", [[3, 9], [2, 1, 4, 3]])
def test_support_vector_machines(kernel, sizes):
    rng, count, pairs = np.random.default_rng(0), sum(sizes), len(sizes) * (len(sizes) - 1) // 2
    x = rng.normal(size=(40, 9)).astype("f")
    common = {"kernel_type": kernel, "kernel_params": [0.1, 0.5, 3]}
    common["support_vectors"] = rng.normal(size=count * 9)
    regressor = {"n_supports": count, "coefficients": rng.normal(size=count), "rho": [0.3]}
    for one_class in (0, 1):
        assert_same_as_oracles(*ml("SVMRegressor", x, one_class=one_class, **common, **regressor))
    common |= {
        "vectors_per_class": sizes,
        "classlabels_ints": range(5, 5 + len(sizes)),
        "coefficients": rng.normal(size=count * (len(sizes) - 1)),
        "rho": rng.normal(size=pairs),
    }
    assert_same_as_oracles(*ml("SVMClassifier", x, **common))
    chances = {"prob_a": -rng.random(pairs), "prob_b": rng.normal(size=pairs)}
    assert_same_as_oracles(*ml("SVMClassifier", x, **common, **chances), 1e-4)


@pytest.mark.parametrize(
    ("kernel", "parameters", "centre"),
    [("RBF", [0.2, 0, 0], 3000), ("POLY", [0.01, 2, 2.5], 1), ("POLY", [0.01, 0.5, 11], 1)],
)
def test_kernels_far_from_the_origin_and_of_any_degree(kernel, parameters, centre):
    rng = np.random.default_rng(0)
    x, vectors = (rng.normal(centre, 1, (count, 5)).astype("f") for count in (21, 37))
    weights, (gamma, offset, degree) = rng.normal(size=37).astype("f"), parameters
    distances = ((x[:, None].astype("d") - vectors) ** 2).sum(2)
    products = gamma * x.astype("d") @ vectors.T + offset
    expected = (np.exp(-gamma * distances) if kernel == "RBF" else products**degree) @ weights
    attrs = {"kernel_type": kernel, "kernel_params": np.float32(parameters), "rho": [0.0]}
    attrs |= {"n_supports": 37, "support_vectors": vectors.ravel(), "coefficients": weights}
    (together,) = run_plait(*ml("SVMRegressor", x, **attrs))
    assert_close(together, expected[:, None].astype("f"), 1e-5)
    assert_close(run_plait(*ml("SVMRegressor", x[2:3], **attrs))[0], together[2:3], 0)


ROWS = np.float32([[1, -4, 0], [0, 0, 0], [np.nan, 2, 3]])
WORDS = texts("b", "", "z", "a")


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("Scaler", [ROWS], {"offset": [1.0, 2, 3], "scale": [2.0, 3, 4]}),
        ("Scaler", [np.int64([1, 2])], {"offset": [0.5], "scale": [2.0]}),
        ("Binarizer", [ROWS[:2]], {"threshold": -1.0}),
        *(("Normalizer", [ROWS[:2]], {"norm": norm}) for norm in ("MAX", "L1", "L2")),
        ("Normalizer", [np.int32([3, -4])], {"norm": "L2"}),
        ("Imputer", [ROWS], {"imputed_value_floats": [7.0, 8, 9], "replaced_value_float": np.nan}),
        ("Imputer", [np.int64([[0, 1]])], {"imputed_value_int64s": [7], "replaced_value_int64": 1}),
        ("ArrayFeatureExtractor", [ROWS, np.int64([[2], [0]])], {}),
        ("ArrayFeatureExtractor", [WORDS, np.int64([3, 3, 1])], {}),
        ("FeatureVectorizer", [ROWS, ROWS, ROWS], {"inputdimensions": [3, 2, 5]}),
        ("OneHotEncoder", [WORDS], {"cats_strings": ["a", "", "b"]}),
        ("OneHotEncoder", [np.float32([[2.5, 9]])], {"cats_int64s": [1, 2]}),
        *(
            (op, [x], {"version": 1, **attrs})
            for x in (WORDS, np.int64([1, 5, 0, -1]))
            for op, attrs in [
                ("CategoryMapper", {"cats_strings": ["a", "b"], "cats_int64s": [5, 0]}),
                ("LabelEncoder", {"classes_strings": ["a", "b"], "default_string": "?"}),
            ]
        ),
        *(
            (
                "LabelEncoder",
                [np.int64([-3, 4, 5, 2**63 - 1, -(2**63), -4, 0])],
                {"keys_int64s": [4, -3, far], "values_int64s": [1, 2, 3]},
            )
            for far in (0, 2**63 - 1)
        ),
        ("LabelEncoder", [WORDS], {"keys_strings": ["", "a"], "values_floats": [1.5, 2]}),
        (
            "LabelEncoder",
            [ROWS],
            {"version": 4, "keys_floats": [np.nan, -0.0], "values_strings": ["none", "zero"]},
        ),
    ],
)
def test_features(op, inputs, attrs):
    assert_same_as_oracles(*ml(op, *inputs, symbolic=True, **attrs))


@pytest.mark.parametrize(
    "labels", [{"classlabels_int64s": [4, 2]}, {"classlabels_strings": ["", "b"]}]
)
@pytest.mark.parametrize("x", [np.float32([1, 2]), np.float32([[1, 2], [3, 4]])])
def test_zip_map(x, labels):
    assert run_plait(*ml("ZipMap", x, **labels)) == run_ort(*ml("ZipMap", x, **labels))


def from_map(op, mapping, key_type, **attrs):
    model, _ = ml(op, np.float32(0), **attrs)
    values = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    model.graph.input[0].type.CopyFrom(helper.make_map_type_proto(key_type, values))
    return run_plait(model, {"x0": mapping})[0].tolist()


def test_rows_from_maps():
    vocabulary = {"string_vocabulary": ["a", "c", "b"]}
    assert from_map("DictVectorizer", {"c": 8.0, "a": 4.0}, TensorProto.STRING, **vocabulary) == [
        [4, 8, 0]
    ]
    mapping, key = {3: 2.5, 1: -1.0}, TensorProto.INT64
    assert from_map("DictVectorizer", mapping, key, int64_vocabulary=[3, 9, 1]) == [[2.5, 0, -1]]
    assert from_map("CastMap", mapping, key, cast_to="TO_STRING") == [["-1", "2.5"]]
    sparse = {"cast_to": "TO_INT64", "map_form": "SPARSE"}
    assert from_map("CastMap", mapping, key, max_map=5, **sparse) == [[0, -1, 0, 2, 0]]
    with pytest.raises(plait.Error, match="key 3"):
        from_map("CastMap", mapping, key, max_map=3, **sparse)


@pytest.mark.parametrize(
    ("op", "attrs", "message"),
    [
        ("OneHotEncoder", {"cats_int64s": [1], "zeros": 0}, "not one of the categories"),
        ("LabelEncoder", {"keys_floats": [1.0], "values_int64s": [1, 2]}, "1 keys but 2 values"),
        ("LinearRegressor", {"coefficients": [1.0, 2]}, "features"),
        ("LinearRegressor", {"coefficients": [1.0, 2, 3], "targets": 2}, "one row for each"),
        ("SVMRegressor", {"n_supports": 2, "support_vectors": [1.0, 2, 3]}, "stated number"),
        ("ZipMap", {"classlabels_int64s": [1, 2, 1]}, "occurs again"),
    ],
)
def test_refusals(op, attrs, message):
    with pytest.raises(plait.Error, match=message):
        run_plait(*ml(op, ROWS[:2], **attrs))


def damage(rng, attribute):
    """Shortens a list, lengthens it, or gives it a wild number."""
    wild = int(rng.choice([-1, 0, 1, 3, 1000, 2**31, -(2**63), 2**63 - 1]))
    items = attribute.ints or attribute.floats or attribute.strings
    if attribute.type == attribute.INT:
        attribute.i = wild
    elif attribute.ints and rng.random() < 0.6:
        items[rng.integers(len(items))] = wild
    elif items and rng.random() < 0.3:
        items.append(items[0])
    elif items:
        del items[rng.integers(len(items)) :]


@pytest.mark.parametrize("path", toys.pipelines(), ids=lambda path: path.stem)
def test_damaged_attributes_run_or_are_refused(path):
    rng, feeds, refusals = np.random.default_rng(0), toys.pipeline_sample(path).inputs, 0
    for _ in range(40):
        model = onnx.load(path)
        attributes = [each for node in model.graph.node for each in node.attribute]
        damage(rng, attributes[rng.integers(len(attributes))])
        try:
            run_plait(model, feeds)
        except plait.Error:
            refusals += 1
    assert refusals > 0
