/* The groups of kernels. PL_KERNEL_GROUP(NAME) stands for `struct pl_NAME_kernels`, which a file in
 * vector/ defines as PL_FOR_ISA(pl_NAME_kernels), and which is reached as `kernels->NAME`. */
PL_KERNEL_GROUP(activation)
PL_KERNEL_GROUP(normalize)
PL_KERNEL_GROUP(elementwise)
PL_KERNEL_GROUP(reduce)
PL_KERNEL_GROUP(recurrent)
PL_KERNEL_GROUP(int8)
PL_KERNEL_GROUP(attention)
PL_KERNEL_GROUP(conv)
PL_KERNEL_GROUP(depthwise)
PL_KERNEL_GROUP(winograd)
PL_KERNEL_GROUP(channels)
PL_KERNEL_GROUP(optimizer)
