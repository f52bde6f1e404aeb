#include "support/scratch.h"

#include <check.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[64];

void enter_scratch_folder(void) {
    snprintf(folder, sizeof folder, "/tmp/plait-test-XXXXXX");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

int leave_scratch_folder(void) {
    DIR *listing = opendir(folder);
    ck_assert_ptr_nonnull(listing);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += unlinkat(dirfd(listing), entry->d_name, 0) == 0;
    closedir(listing);
    ck_assert(chdir("/") == 0 && rmdir(folder) == 0);
    return count;
}
