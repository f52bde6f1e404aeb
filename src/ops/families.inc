/* The operator families: PL_FAMILY(NAME) stands for the array pl_NAME_ops. */
PL_FAMILY(reshape)
PL_FAMILY(conv)
PL_FAMILY(pool)
PL_FAMILY(channel_norm)
PL_FAMILY(image_composite)
PL_FAMILY(matmul)
PL_FAMILY(softmax)
PL_FAMILY(layer_norm)
