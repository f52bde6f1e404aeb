/* /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says
 * where each hierarchy, or the part of it that a container sees, is mounted. */
#include "base/posix/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t UNLIMITED = UINT64_MAX;

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The limits of one group */

/* Word number `index` of a file, counted from the word after `key`, or from the start if that is
 * NULL. All but a positive number, such as "max" or -1, is UNLIMITED. */
static uint64_t read_number(const char *folder, const char *name, const char *key, int index) {
    FILE *file = open_in(folder, name);
    if (!file) return UNLIMITED;
    long long number = 0;
    for (char word[64]; index >= 0 && fscanf(file, "%63s", word) == 1;) {
        if (key)
            key = strcmp(word, key) == 0 ? NULL : key;
        else if (index-- == 0)
            number = strtoll(word, NULL, 10);
    }
    fclose(file);
    return number > 0 ? (uint64_t)number : UNLIMITED;
}

static uint64_t memory_limit(const char *folder, int version) {
    if (version == 2) return read_number(folder, "memory.max", NULL, 0);
    /* The second also tells of groups above the part that is mounted. */
    return least(read_number(folder, "memory.limit_in_bytes", NULL, 0),
                 read_number(folder, "memory.stat", "hierarchical_memory_limit", 0));
}

static uint64_t core_limit(const char *folder, int version) {
    uint64_t quota = read_number(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", NULL, 0);
    if (quota == UNLIMITED) return UNLIMITED;
    uint64_t period = version == 2 ? read_number(folder, "cpu.max", NULL, 1)
                                   : read_number(folder, "cpu.cfs_period_us", NULL, 0);
    return period == UNLIMITED ? UNLIMITED : (quota + period - 1) / period;
}

/* Finding the groups */

typedef struct search {
    const char *root, *controller;
    uint64_t (*limit_of)(const char *folder, int version);
    int version;          /* Of the hierarchy that has the controller; 0 if none does. */
    char group[PATH_MAX]; /* The process's, in that hierarchy. */
    uint64_t limit;
} search;

static void for_each_line(search *s, const char *name, void (*visit)(search *s, char *line)) {
    FILE *file = open_in(s->root, name);
    if (!file) return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        visit(s, line);
    }
    free(line);
    fclose(file);
}

/* Consumes a list whose items are separated by commas. */
static bool list_has(char *list, const char *item) {
    while (list)
        if (strcmp(strsep(&list, ","), item) == 0) return true;
    return false;
}

/* A line is NUMBER:CONTROLLERS:GROUP. Version 2 lists no controllers, and has all those that no
 * hierarchy of version 1 has taken. */
static void note_group(search *s, char *line) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line || s->version == 1) return;
    int version = *controllers ? 1 : 2;
    if (version == 1 && !list_has(controllers, s->controller)) return;
    s->version = version;
    snprintf(s->group, sizeof s->group, "%s", line);
}

/* In a mount's paths, a space and the like are written as \040. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; to++) {
        unsigned char code;
        int length = 0;
        bool is_escape = sscanf(from, "\\%3hho%n", &code, &length) == 1;
        *to = is_escape ? (char)code : *from;
        from += is_escape ? length : 1;
    }
    *to = '\0';
    return path;
}

/* The path from the group `top` down to `group`, or NULL if that does not lie under it. */
static const char *path_below(const char *top, const char *group) {
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, length) != 0 || (group[length] && group[length] != '/')) return NULL;
    return strcmp(group + length, "/") == 0 ? "" : group + length;
}

static void climb(search *s, const char *mount_point, const char *below) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", s->root, mount_point, below) >= PATH_MAX) return;
    char *top = folder + strlen(folder) - strlen(below);
    for (char *end = top + strlen(below); end; end = strrchr(top, '/')) {
        *end = '\0';
        s->limit = least(s->limit, s->limit_of(folder, s->version));
    }
}

/* A line is ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE OPTIONS. */
static void visit_mount(search *s, char *line) {
    char *rest = strstr(line, s->version == 2 ? " - cgroup2 " : " - cgroup ");
    if (!rest || (s->version == 1 && !list_has(strrchr(rest, ' ') + 1, s->controller))) return;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *top = strsep(&line, " "), *mount_point = strsep(&line, " ");
    const char *below = mount_point ? path_below(unescape(top), s->group) : NULL;
    if (below) climb(s, unescape(mount_point), below);
}

static uint64_t tightest(search *s) {
    s->limit = UNLIMITED;
    for_each_line(s, "proc/self/cgroup", note_group);
    if (s->version) for_each_line(s, "proc/self/mountinfo", visit_mount);
    return s->limit;
}

uint64_t pl_cgroup_memory(const char *root) {
    return tightest(&(search){root, "memory", memory_limit});
}

uint64_t pl_cgroup_cores(const char *root) {
    return tightest(&(search){root, "cpu", core_limit});
}
