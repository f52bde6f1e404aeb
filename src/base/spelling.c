#include "base/spelling.h"

#include "base/integer.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 128 };

static bool alike(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, substitutions and swaps of neighbours, keeping three rows. */
static int count_edits(const char *a, int a_size, const char *b, int b_size) {
    int rows[3][LONGEST + 1];
    for (int j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (int i = 1; i <= a_size; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (int j = 1; j <= b_size; j++) {
            int64_t least = pl_min(above[j], row[j - 1]) + 1;
            least = pl_min(least, above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                least = pl_min(least, two_above[j - 2] + 1);
            row[j] = (int)least;
        }
    }
    return rows[a_size % 3][b_size];
}

int pl_spelling_distance(const char *typed, const char *name) {
    int typed_size = (int)strnlen(typed, LONGEST + 1), name_size = (int)strnlen(name, LONGEST + 1);
    if (typed_size > LONGEST || name_size > LONGEST) return -1;
    int edits = count_edits(typed, typed_size, name, name_size);
    bool abbreviates = typed_size >= 3 && strcasestr(name, typed);
    return abbreviates || 3 * edits <= pl_max(typed_size, name_size) ? edits : -1;
}

void pl_guess_consider(pl_guess *guess, const char *name) {
    int distance = pl_spelling_distance(guess->typed, name);
    if (distance < 0 || (guess->best && distance >= guess->distance)) return;
    guess->best = name;
    guess->distance = distance;
}

plait_status pl_error_suggest(pl_env *env, const pl_guess *guess) {
    return guess->best ? pl_error_append(env, "; did you mean '%s'?", guess->best) : pl_status(env);
}
