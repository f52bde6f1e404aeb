/* The sizes of the CPU's caches, from sysfs. */
#include "base/integer.h"
#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_CACHES = 8 };

static bool read_line(int cache, const char *name, char *line, int size) {
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, name);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool is_read = fgets(line, size, file) != NULL;
    fclose(file);
    return is_read;
}

/* The members of a list such as "0-7,64-71". */
static int64_t count_listed(char *list) {
    int64_t count = 0;
    do {
        long first = strtol(list, &list, 10),
             last = *list == '-' ? strtol(list + 1, &list, 10) : first;
        count += last - first + 1;
    } while (*list++ == ',');
    return pl_max(count, 1);
}

int64_t pl_os_cache_size(void) {
    char line[256];
    int64_t kibibytes = 0;
    int last = 0;
    for (; last < MOST_CACHES && read_line(last, "size", line, sizeof line); last++)
        kibibytes = strtol(line, NULL, 10);
    if (!read_line(last - 1, "shared_cpu_list", line, sizeof line)) return 0;
    return (kibibytes << 10) * pl_ceil_div(pl_os_usable_cores(), count_listed(line));
}
