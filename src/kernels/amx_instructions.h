/* AMX's instructions. Tiles are named by numbers in the instruction itself, hence the macros. */
#ifndef PL_KERNELS_AMX_INSTRUCTIONS_H
#define PL_KERNELS_AMX_INSTRUCTIONS_H

#include <stdint.h>

#define PL_LDTILECFG(address) __asm__ volatile("ldtilecfg (%0)" : : "r"(address) : "memory")
#define PL_TILERELEASE() __asm__ volatile("tilerelease")
#define PL_TILEZERO(tile) __asm__ volatile("tilezero %%tmm%c0" : : "i"(tile))

#define PL_TILELOADD(tile, address, stride)                                                        \
    __asm__ volatile("tileloadd (%1,%2,1), %%tmm%c0"                                               \
                     :                                                                             \
                     : "i"(tile), "r"(address), "r"((int64_t)(stride))                             \
                     : "memory")

#define PL_TILESTORED(tile, address, stride)                                                       \
    __asm__ volatile("tilestored %%tmm%c0, (%1,%2,1)"                                              \
                     :                                                                             \
                     : "i"(tile), "r"(address), "r"((int64_t)(stride))                             \
                     : "memory")

#define PL_TDPBF16PS(sums, a, b)                                                                   \
    __asm__ volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(sums), "i"(a), "i"(b))

#endif
