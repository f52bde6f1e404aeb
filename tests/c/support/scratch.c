#include "support/scratch.h"

#include <check.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[64];
static int files_removed;

void enter_scratch_folder(void) {
    snprintf(folder, sizeof folder, "/tmp/plait-test-XXXXXX");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    files_removed += kind != FTW_DP;
    return remove(path);
}

int leave_scratch_folder(void) {
    enum { OPEN_FOLDERS = 8 };
    files_removed = 0;
    ck_assert(chdir("/") == 0 &&
              nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
    return files_removed;
}
