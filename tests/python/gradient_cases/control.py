"""Control flow, containers and functions."""

from gradient_cases import fed, given, graph, normal, uniform

BRANCH = """
g (bool c, real[N,3] x, real[3] w, real[3] v) => (real[?,?] y, real[?,?] z) {
    h = Tanh(x)
    y, z = If(c) <
        then_branch = a () => (real[?,?] p, real[?,?] q) {
            p = Mul(h, w)
            q = Concat<axis = 0>(p, x)
        },
        else_branch = b () => (real[?,?] r, real[?,?] s) {
            r = Mul(x, h)
            s = Mul(r, v)
        }>
}"""

COUNTED = """
g (int64 n, real[N,3] x, real[3] w) => (real[?,?] y, real[?,?,?] all) {
    y, all = Loop(n, , x) <body = b (int64 i, bool go, real[?,?] h)
            => (bool again, real[?,?] next, real[?,3] seen) {
        again = Identity(go)
        step = CastLike(i, h)
        scaled = Mul(h, w)
        moved = Add(scaled, step)
        next = Sin(moved)
        seen = Mul(next, x)
    }>
}"""

NO_TRIPS = """
g (int64 n, real[N] x, real[N] w) => (real[?] y) {
    y = Loop(n, , x) <body = b (int64 i, bool go, real[?] h) => (bool again, real[?] next) {
        again = Identity(go)
        next = Mul(h, w)
    }>
}"""

WHILE = """
g (real[N] x, real[N] w) => (real[?] y) <bool start = {1}, real limit = {30}> {
    y = Loop(, start, x) <body = b (int64 i, bool go, real[?] h) => (bool again, real[?] next) {
        next = Mul(h, w)
        total = ReduceSum<keepdims = 0>(next)
        again = Less(total, limit)
    }>
}"""

GROWING = """
g (int64 n, real[N,2] x) => (real[?,?] y) {
    y = Loop(n, , x) <body = b (int64 i, bool go, real[?,?] h) => (bool again, real[?,?] next) {
        again = Identity(go)
        bent = Sin(h)
        next = Concat<axis = 0>(bent, x)
    }>
}"""

DEEPENING = """
g (real[N] x, real[2] w) => (real[?] y) <int64 n = {3}, int64[1] last = {-1}> {
    deep = Loop(n, , x) <body = b (int64 i, bool go, real[] h) => (bool again, real[] next) {
        again = Identity(go)
        column = Unsqueeze(h, last)
        product = Mul(column, w)
        next = Softmax(product)
    }>
    y = Reshape(deep, last)
}"""

# What TorchScript makes of squeezing an axis whose size is not fixed.
SQUEEZING = """
g (real[N,C,3] x, real[3,2] w) => (real[?] y) <int64[1] one = {1}, int64[1] last = {-1}> {
    size = Shape<start = 1, end = 2>(x)
    is_one = Equal(size, one)
    h = If(is_one) <then_branch = a () => (real[] p) { p = Squeeze(x, one) },
                    else_branch = b () => (real[] q) { q = Identity(x) }>
    product = MatMul(h, w)
    shares = Softmax(product)
    means = ReduceMean(shares, last)
    centred = Sub(product, means)
    y = Reshape(centred, last)
}"""

# `a` reaches the output only after three trips, through `b` and `c`.
RELAY = """
g (int64 n, real[N] x) => (real[?] y) <real one = {1}> {
    size = Shape(x)
    ones = Expand(one, size)
    a_end, b_end, y = Loop(n, , x, ones, ones) <body = relay (
            int64 i, bool go, real[?] a, real[?] b, real[?] c)
            => (bool again, real[?] a2, real[?] b2, real[?] c2) {
        again = Identity(go)
        a2 = Cos(a)
        b2 = Mul(a, a)
        c2 = Sin(b)
    }>
}"""

NESTED = """
g (int64 n, real[N] x, real[N] w) => (real[?] y) <int64 two = {2}, int64 zero = {0}> {
    y = Loop(n, , x) <body = outer (int64 i, bool go, real[?] h) => (bool again, real[?] next) {
        again = Identity(go)
        parity = Mod(i, two)
        even = Equal(parity, zero)
        next = If(even) <
            then_branch = a () => (real[?] p) {
                p = Loop(i, , h) <body = inner (int64 j, bool more, real[?] k)
                        => (bool still, real[?] k2) {
                    still = Identity(more)
                    product = Mul(k, w)
                    k2 = Sin(product)
                }>
            },
            else_branch = b () => (real[?] q) { q = Mul(h, x) }>
    }>
}"""

APPENDING = """
g (int64 n, real[N] x, real[N] w) => (real[?,?] y) {
    first = SequenceConstruct(x)
    list = Loop(n, , first) <body = b (int64 i, bool go, seq(real[?]) items)
            => (bool again, seq(real[?]) longer) {
        again = Identity(go)
        last = SequenceAt(items, i)
        product = Mul(last, w)
        item = Sin(product)
        longer = SequenceInsert(items, item)
    }>
    y = ConcatFromSequence<axis = 0, new_axis = 1>(list)
}"""

UNBOUND = """
g (real[T,3] x, real[3] h0) => (real[?] y) {
    rows = SplitToSequence<keepdims = 0>(x)
    n = SequenceLength(rows)
    y = Loop(n, , h0) <body = b (int64 i, bool go, real[?] h) => (bool again, real[?] next) {
        again = Identity(go)
        row = SequenceAt(rows, i)
        product = Mul(h, row)
        next = Cos(product)
    }>
}"""


def scan(attributes):
    return f"""
    g (real[N] h0, real[T,N] a, real[N,T] b, real[N] w) => (real[?] h, real[?,?] p, real[?,?] q) {{
        h, p, q = Scan(h0, a, b) <num_scan_inputs = 2, scan_input_axes = [0, 1], {attributes}
            body = step (real[N] s, real[N] u, real[N] v) => (real[N] s2, real[N] r, real[N] t) {{
                r = Mul(s, u)
                t = Mul(v, w)
                sum = Add(r, t)
                s2 = Tanh(sum)
            }}>
    }}"""


LINEAR_SCAN = """
g (real[N] h0, real[T,N] a) => (real[?] h) {
    h = Scan(h0, a) <num_scan_inputs = 1, body = step (real[N] s, real[N] u) => (real[N] s2) {
        s2 = Add(s, u)
    }>
}"""

EDITING = """
g (real[N,2] a, real[M,2] b, real[1,2] c, int64 at) => (real[?,?] y, real[?,?] z) {
    pair = SequenceConstruct(a, b, a)
    square = Mul(c, c)
    longer = SequenceInsert(pair, square, at)
    z = SequenceAt(longer, at)
    shorter = SequenceErase(longer, at)
    shortest = SequenceErase(shorter)
    joined = ConcatFromSequence<axis = -2>(shortest)
    y = Sin(joined)
}"""

MAPPING = """
g (real[N,5] x, real[1] w) => (real[?,?] y) <int64[2] sizes = {2, 3}> {
    parts = SplitToSequence<axis = 1>(x, sizes)
    mapped = SequenceMap(parts, w) <body = f (real[?,?] part, real[1] k) => (real[?,?] out) {
        product = Mul(part, k)
        shifted = Add(product, w)
        out = Sin(shifted)
    }>
    y = ConcatFromSequence<axis = 1>(mapped)
}"""

OPTIONAL = """
g (real[N] x) => (real[?] y) {
    maybe = Optional(x)
    present = OptionalHasElement(maybe)
    first = OptionalGetElement(maybe)
    y = If(present) <
        then_branch = a () => (real[?] p) {
            second = OptionalGetElement(maybe)
            p = Mul(first, second)
        },
        else_branch = b () => (real[?] q) { q = Neg(x) }>
}"""

FUNCTION = """
g (real[N] x, real[N] w) => (real[?] y) {
    h = local.gate(x, w)
    y = local.gate(h, x)
}
<domain: "local", opset_import: ["" : 21]>
gate (a, b) => (c) {
    s = Sigmoid(a)
    c = Mul(s, b)
}"""

SCAN_INPUTS = normal("N"), normal("T", "N"), normal("N", "T"), normal("N")
REVERSED = "scan_input_directions = [1, 0], scan_output_directions = [0, 1],"

CASES = [
    *(graph("If", BRANCH, fed(c), normal("N", 3), normal(3), normal(3)) for c in (True, False)),
    *(graph("Loop", COUNTED, fed(n), normal("N", 3), normal(3)) for n in (1, 3)),
    graph("no-trips", NO_TRIPS, fed(0), normal("N"), normal("N")),
    graph("while", WHILE, uniform(1, 2, "N"), uniform(1.5, 2, "N")),
    *(graph("growing", GROWING, fed(n), normal("N", 2)) for n in (0, 3)),
    graph("deepening", DEEPENING, normal("N"), normal(2)),
    graph("squeezing", SQUEEZING, normal("N", "C", 3), normal(3, 2), sizes={"C": (1, 2)}),
    graph("relay", RELAY, fed(4), normal("N")),
    graph("nested", NESTED, fed(4), normal("N"), normal("N")),
    graph("appending", APPENDING, fed(3), normal("N"), normal("N")),
    graph("unbound", UNBOUND, normal("T", 3), normal(3)),
    graph("Scan", scan(""), *SCAN_INPUTS),
    graph("Scan", scan(REVERSED + "scan_output_axes = [1, -1],"), *SCAN_INPUTS),
    graph("Scan", LINEAR_SCAN, normal("N"), normal("T", "N")),
    *(
        graph("editing", EDITING, normal("N", 2), normal("M", 2), given([[1, 2]]), fed(at))
        for at in (0, 2, -1, -3)
    ),
    graph("mapping", MAPPING, normal("N", 5), normal(1)),
    graph("optional", OPTIONAL, normal("N")),
    graph("function", FUNCTION, normal("N"), normal("N")),
]
