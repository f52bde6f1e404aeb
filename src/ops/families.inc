/* The operator families: PL_FAMILY(NAME) stands for the array pl_NAME_ops. */
PL_FAMILY(reshape)
