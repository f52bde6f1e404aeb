/* What an elementwise program calls, beside its functions. map_source.c writes the kernel. */

#define SIGN_BIT ((ulong)1 << 63)

/* The bits of the integer part of `x`, which stops at the ends of int64 or uint64. NaN gives 0. */
FUNCTION ulong integer_part(real x) {
    if (fabs(x) < 0x1p63f) return (ulong)(long)x;
    return isnan(x) ? 0 : x < 0 ? SIGN_BIT : SIGN_BIT - 1;
}

FUNCTION ulong unsigned_part(real x) {
    return x >= 0x1p64f ? UINT64_MAX : x >= 0x1p63f ? (ulong)x : integer_part(x);
}
