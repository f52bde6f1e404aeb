#include "codecs/picture.h"

#ifdef PL_WITH_WEBP

#include <webp/decode.h>

plait_status pl_webp_decode(pl_env *env, plait_string file, bool keep_depth,
                            pl_tensor *out_picture) {
    const uint8_t *bytes = (const uint8_t *)file.data;
    int width, height;
    if (!WebPGetInfo(bytes, file.size, &width, &height))
        return pl_fail(env, PLAIT_INVALID_DATA, "its header is damaged");
    PL_TRY(pl_picture_create(env, height, width, 4, false, out_picture));
    if (WebPDecodeRGBAInto(bytes, file.size, out_picture->data, pl_tensor_bytes(out_picture),
                           4 * width))
        return PLAIT_OK;
    return pl_fail(env, PLAIT_INVALID_DATA, "it is damaged, cut short or animated");
}

#else

plait_status pl_webp_decode(pl_env *env, plait_string file, bool keep_depth,
                            pl_tensor *out_picture) {
    return pl_fail_without(env, "WebP", "PLAIT_WITH_WEBP");
}

#endif
