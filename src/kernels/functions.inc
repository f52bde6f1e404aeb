/* The scalar functions: PL_FUNCTION(kind, name, inputs, domain, cost, formula).
 *
 * The formula defines the function on floats. It is a C expression in the inputs x, y and z and the
 * parameters alpha and beta, which have the type `real`, and is 0 for a function that has no such
 * form. A line here is all that a new function of floats needs, on a device too; a vector form in
 * vector/ only makes it quicker in float32.
 * Functions that ONNX has mean what it says. Integers wrap, and dividing them by 0 gives 0. */
// clang-format off

/* Converts between any two types. It comes first, so that a zeroed function changes nothing. */
PL_FUNCTION(COPY, "Copy", 1, NUMBERS, LIGHT, x)

/* Activations */
PL_FUNCTION(CLAMP, "Clamp", 1, FLOATS, LIGHT, lesser(greater(x, alpha), beta))
PL_FUNCTION(GELU, "Gelu", 1, FLOATS, HEAVY, x * erfc(-x * (real)M_SQRT1_2) / 2)
PL_FUNCTION(GELU_TANH, "GeluTanh", 1, FLOATS, HEAVY,
            x * sigmoid((real)(M_2_SQRTPI * M_SQRT2) * x * (1 + (real)0.044715 * x * x)))
PL_FUNCTION(SWISH, "Swish", 1, FLOATS, HEAVY, x * sigmoid(alpha * x))
PL_FUNCTION(SIGMOID, "Sigmoid", 1, FLOATS, HEAVY, sigmoid(x))
PL_FUNCTION(TANH, "Tanh", 1, FLOATS, HEAVY, saturating_tanh(x))
PL_FUNCTION(RELU, "Relu", 1, NUMBERS, LIGHT, x < 0 ? 0 : x)
PL_FUNCTION(LEAKY_RELU, "LeakyRelu", 1, FLOATS, LIGHT, x < 0 ? alpha * x : x)
PL_FUNCTION(THRESHOLDED_RELU, "ThresholdedRelu", 1, FLOATS, LIGHT, x > alpha ? x : 0)
PL_FUNCTION(HARD_SIGMOID, "HardSigmoid", 1, FLOATS, LIGHT, ramp(alpha * x + beta))
/* Its alpha divides, since the usual slope of 1/6 is not a float. */
PL_FUNCTION(HARD_SWISH, "HardSwish", 1, FLOATS, LIGHT, x * ramp(x / alpha + beta))
PL_FUNCTION(MISH, "Mish", 1, FLOATS, HEAVY, x * saturating_tanh(softplus(x)))
PL_FUNCTION(SOFTPLUS, "Softplus", 1, FLOATS, HEAVY, softplus(x))
PL_FUNCTION(SOFTSIGN, "Softsign", 1, FLOATS, LIGHT, x / (1 + fabs(x)))
PL_FUNCTION(ELU, "Elu", 1, FLOATS, HEAVY, beta * (x > 0 ? x : alpha * expm1(x)))
PL_FUNCTION(CELU, "Celu", 1, FLOATS, HEAVY, x > 0 ? x : alpha * expm1(x / alpha))
PL_FUNCTION(SHRINK, "Shrink", 1, FLOATS, LIGHT, x < -alpha ? x + beta : x > alpha ? x - beta : 0)
PL_FUNCTION(AFFINE, "Affine", 1, FLOATS, LIGHT, alpha * x + beta)
PL_FUNCTION(SCALED_TANH, "ScaledTanh", 1, FLOATS, HEAVY, alpha * saturating_tanh(beta * x))
PL_FUNCTION(PRELU, "PRelu", 2, NUMBERS, LIGHT, x < 0 ? x * y : x)
/* The gradient x of a clamp, whose input or output is y. */
PL_FUNCTION(CLAMP_MASK, "ClampMask", 2, FLOATS, LIGHT, y >= alpha && y <= beta ? x : 0)
/* The slopes of gates. Each holds x within its reach, lest a product be infinity times 0. */
PL_FUNCTION(GELU_SLOPE, "GeluSlope", 1, FLOATS, HEAVY, slope_of_gelu(within(x, 40)))
PL_FUNCTION(GELU_TANH_SLOPE, "GeluTanhSlope", 1, FLOATS, HEAVY, slope_of_gelu_tanh(within(x, 40)))
PL_FUNCTION(SWISH_SLOPE, "SwishSlope", 1, FLOATS, HEAVY,
            slope_of_gate(within(alpha * x, 1000), within(alpha * x, 1000)))
PL_FUNCTION(HARD_SWISH_SLOPE, "HardSwishSlope", 1, FLOATS, LIGHT,
            x <= -3 ? 0 : x < 3 ? x / 3 + (real)0.5 : 1)

/* Arithmetic */
PL_FUNCTION(ADD, "Add", 2, WORDS, LIGHT, x + y)
PL_FUNCTION(SUB, "Sub", 2, WORDS, LIGHT, x - y)
PL_FUNCTION(MUL, "Mul", 2, WORDS, LIGHT, x * y)
PL_FUNCTION(DIV, "Div", 2, NUMBERS, LIGHT, x / y)
PL_FUNCTION(DIV_BY, "DivBy", 1, FLOATS, LIGHT, x / alpha)
PL_FUNCTION(MUL_ADD, "MulAdd", 3, FLOATS, LIGHT, lesser(greater(x * y + z, alpha), beta))
PL_FUNCTION(POW, "Pow", 2, NUMBERS, HEAVY, y == 2 ? x * x : pow(x, y))
PL_FUNCTION(MOD, "Mod", 2, NUMBERS, HEAVY, floored_remainder(x, y))
PL_FUNCTION(FMOD, "FMod", 2, NUMBERS, HEAVY, fmod(x, y))
PL_FUNCTION(MIN, "Min", 2, NUMBERS, LIGHT, lesser(x, y))
PL_FUNCTION(MAX, "Max", 2, NUMBERS, LIGHT, greater(x, y))
PL_FUNCTION(CLIP, "Clip", 3, NUMBERS, LIGHT, lesser(greater(x, y), z))
PL_FUNCTION(ABS, "Abs", 1, NUMBERS, LIGHT, fabs(x))
PL_FUNCTION(NEG, "Neg", 1, NUMBERS, LIGHT, -x)
PL_FUNCTION(SIGN, "Sign", 1, NUMBERS, LIGHT, isnan(x) ? x : x == 0 ? 0 : copysign((real)1, x))
PL_FUNCTION(FLOOR, "Floor", 1, FLOATS, LIGHT, floor(x))
PL_FUNCTION(CEIL, "Ceil", 1, FLOATS, LIGHT, ceil(x))
PL_FUNCTION(ROUND, "Round", 1, FLOATS, LIGHT, rint(x))

/* Elementary functions */
PL_FUNCTION(RECIPROCAL, "Reciprocal", 1, FLOATS, LIGHT, 1 / x)
PL_FUNCTION(SQRT, "Sqrt", 1, FLOATS, LIGHT, sqrt(x))
PL_FUNCTION(EXP, "Exp", 1, FLOATS, HEAVY, exp(x))
PL_FUNCTION(LOG, "Log", 1, FLOATS, HEAVY, log(x))
PL_FUNCTION(EXPM1, "Expm1", 1, FLOATS, HEAVY, expm1(x))
PL_FUNCTION(LOG1P, "Log1p", 1, FLOATS, HEAVY, log1p(x))
PL_FUNCTION(ERF, "Erf", 1, FLOATS, HEAVY, erf(x))
PL_FUNCTION(SIN, "Sin", 1, FLOATS, HEAVY, sin(x))
PL_FUNCTION(COS, "Cos", 1, FLOATS, HEAVY, cos(x))
PL_FUNCTION(TAN, "Tan", 1, FLOATS, HEAVY, tan(x))
PL_FUNCTION(ASIN, "Asin", 1, FLOATS, HEAVY, asin(x))
PL_FUNCTION(ACOS, "Acos", 1, FLOATS, HEAVY, acos(x))
PL_FUNCTION(ATAN, "Atan", 1, FLOATS, HEAVY, atan(x))
PL_FUNCTION(SINH, "Sinh", 1, FLOATS, HEAVY, sinh(x))
PL_FUNCTION(COSH, "Cosh", 1, FLOATS, HEAVY, cosh(x))
PL_FUNCTION(ASINH, "Asinh", 1, FLOATS, HEAVY, asinh(x))
PL_FUNCTION(ACOSH, "Acosh", 1, FLOATS, HEAVY, acosh(x))
PL_FUNCTION(ATANH, "Atanh", 1, FLOATS, HEAVY, atanh(x))

/* Predicates */
PL_FUNCTION(EQUAL, "Equal", 2, COMPARISON, LIGHT, x == y)
PL_FUNCTION(LESS, "Less", 2, COMPARISON, LIGHT, x < y)
PL_FUNCTION(LESS_EQUAL, "LessOrEqual", 2, COMPARISON, LIGHT, x <= y)
PL_FUNCTION(GREATER, "Greater", 2, COMPARISON, LIGHT, x > y)
PL_FUNCTION(GREATER_EQUAL, "GreaterOrEqual", 2, COMPARISON, LIGHT, x >= y)
PL_FUNCTION(IS_NAN, "IsNaN", 1, FLOAT_TEST, LIGHT, isnan(x) != 0)
PL_FUNCTION(IS_INF, "IsInf", 1, FLOAT_TEST, LIGHT, isinf(x) && (x < 0 ? alpha : beta) != 0)

/* Bits and booleans */
PL_FUNCTION(BIT_NOT, "BitwiseNot", 1, BITS, LIGHT, 0)
PL_FUNCTION(BIT_AND, "BitwiseAnd", 2, BITS, LIGHT, 0)
PL_FUNCTION(BIT_OR, "BitwiseOr", 2, BITS, LIGHT, 0)
PL_FUNCTION(BIT_XOR, "BitwiseXor", 2, BITS, LIGHT, 0)
PL_FUNCTION(NOT, "Not", 1, BITS, LIGHT, 0)
PL_FUNCTION(AND, "And", 2, BITS, LIGHT, 0)
PL_FUNCTION(OR, "Or", 2, BITS, LIGHT, 0)
PL_FUNCTION(XOR, "Xor", 2, BITS, LIGHT, 0)
PL_FUNCTION(SHIFT_LEFT, "ShiftLeft", 2, INTEGERS, LIGHT, 0)
PL_FUNCTION(SHIFT_RIGHT, "ShiftRight", 2, INTEGERS, LIGHT, 0)

/* x ? y : z, for a boolean x and any other type. */
PL_FUNCTION(WHERE, "Where", 3, ELEMENTS, LIGHT, 0)
/* From float64 to an 8-bit float. It saturates unless alpha is 0; beta is its pl_rounding. */
PL_FUNCTION(ENCODE, "Encode", 1, ELEMENTS, HEAVY, 0)
// clang-format on
