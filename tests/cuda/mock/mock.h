/* One library that stands in for NVIDIA's driver, NVRTC and cuBLAS, where there is no GPU. It is
 * built against the toolkit's headers, runs kernels on the CPU, and is as strict as the documents
 * allow: a context must be current, the host cannot touch the device's memory, nothing is done
 * until it is waited for, and a graph keeps the arguments that it was recorded with.
 *
 * These variables of the environment are read at each call:
 *   MOCK_CUDA_FAIL          "NAME=CODE ...": those functions return those errors
 *   MOCK_CUDA_DRIVER        the driver's version; 13000
 *   MOCK_CUDA_NVRTC         the major version of NVRTC; 13
 *   MOCK_CUDA_DEVICES       how many there are; 1
 *   MOCK_CUDA_ARCHITECTURE  their compute capability; 90
 *   MOCK_CUDA_UNITS         their multiprocessors; 132
 *   MOCK_CUDA_MEMORY        their bytes of memory; 2^32
 *   MOCK_CUDA_SOURCES       a folder that gets a copy of each source that is compiled
 *   MOCK_CUDA_DRY           if 1, kernels are neither compiled nor run */
#ifndef PL_TESTS_CUDA_MOCK_H
#define PL_TESTS_CUDA_MOCK_H

/* How often a function has been called, by its symbol less any "_v2". */
long mock_cuda_calls(const char *name);

/* The allocations, streams, events, graphs and handles of cuBLAS that exist. */
long mock_cuda_objects(void);

#endif
