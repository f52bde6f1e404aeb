/* Stands in for the LERC library, so that the wheel's libtiff loads without it. The real one needs
 * a newer C++ runtime than manylinux has, and a second copy of that is not safe in one process.
 * src/codecs/tiff.c refuses such pictures first, so these are never called. */

enum { LERC_FAILED = 1 };

int lerc_decode(void) {
    return LERC_FAILED;
}

int lerc_encodeForVersion(void) {
    return LERC_FAILED;
}

int lerc_getBlobInfo(void) {
    return LERC_FAILED;
}
