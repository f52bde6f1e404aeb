#include "kernels/kernels.h"

#include "base/os.h"

#include <stdlib.h>
#include <string.h>

extern const pl_kernels pl_kernels_portable, pl_kernels_avx2, pl_kernels_avx512, pl_kernels_neon;

static const pl_kernels *const best_first[] = {
#if defined(__x86_64__)
    &pl_kernels_avx512,
    &pl_kernels_avx2,
#elif defined(__aarch64__)
    &pl_kernels_neon,
#endif
    &pl_kernels_portable,
};

/* A table for each set of features, so that a choice is a pointer that nobody has to own. */
static pl_kernels tables[1 << PL_CPU_FEATURE_COUNT];

static void fill_tables(void) {
    pl_cpu_features detected = pl_cpu_detect();
    for (int wanted = 0; wanted < PL_COUNT(tables); wanted++) {
        pl_cpu_features features = (pl_cpu_features)wanted & detected;
        const pl_kernels *const *best = best_first;
        while (!pl_cpu_has(features, (*best)->needs))
            best++;
        tables[wanted] = **best;
        tables[wanted].features = features;
    }
}

const pl_kernels *pl_kernels_with(pl_cpu_features features) {
    static atomic_bool filled;
    pl_os_once(&filled, fill_tables);
    return &tables[features % PL_COUNT(tables)];
}

/* Switches off what the instruction sets better than the named one need, and returns that one. */
static const pl_kernels *limit_to(const char *name, size_t length, pl_cpu_features *features) {
    pl_cpu_features of_better = 0;
    for (int i = 0; i < PL_COUNT(best_first); i++) {
        const pl_kernels *set = best_first[i];
        if (strlen(set->name) == length && memcmp(set->name, name, length) == 0) {
            *features &= ~of_better | set->needs;
            return set;
        }
        of_better |= set->needs;
    }
    return NULL;
}

const pl_kernels *pl_kernels_for_setting(pl_env *env, const char *setting) {
    pl_cpu_features features = ~0u;
    const pl_kernels *named = NULL;
    bool is_valid = true;
    for (const char *item = setting; is_valid && *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (*item == '-') {
            pl_cpu_features feature = pl_cpu_feature_named(item + 1, length - 1);
            features &= ~feature;
            is_valid = feature != 0;
        } else {
            is_valid = !named && (named = limit_to(item, length, &features));
        }
        item += length;
    }
    const pl_kernels *kernels = pl_kernels_with(features);
    if (is_valid && (!named || kernels->needs == named->needs)) return kernels;
    pl_fail(env, PLAIT_UNSUPPORTED,
            "PLAIT_ISA is '%s', which is not one of portable, avx2, avx512 and neon that this CPU "
            "runs, or a list such as 'avx512,-vnni' that switches off avx2, avx512, vnni, avxvnni, "
            "neon, dotprod, i8mm, bf16, amx or adders",
            setting);
    return NULL;
}

const pl_kernels *pl_kernels_select(pl_env *env) {
    if (!env->kernels) {
        const char *setting = getenv("PLAIT_ISA");
        env->kernels = pl_kernels_for_setting(env, setting ? setting : "");
    }
    return env->kernels;
}
