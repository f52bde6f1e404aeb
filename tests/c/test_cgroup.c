/* Reading control groups' limits, from trees like those that Linux shows. */
#include "base/posix/cgroup.h"
#include "support/scratch.h"
#include "support/suite.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define NONE UINT64_MAX
#define DISK "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define UNIFIED(top, point) "30 22 0:26 " top " " point " rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
#define LEGACY(top, name) "31 22 0:27 " top " /cg/" name " rw - cgroup cgroup rw," name "\n"

static const struct machine {
    const char *name, *groups, *mounts;
    const char *files[8][2];
    uint64_t memory, cores;
} machines[] = {
    {"a container that sees its own group as the root",
     "0::/\n",
     DISK UNIFIED("/", "/cg"),
     {{"cg/memory.max", "1000\n"}, {"cg/cpu.max", "150000 100000\n"}},
     1000,
     2},
    {"a service in a slice",
     "0::/a.slice/b:c.service\n",
     DISK UNIFIED("/", "/cg"),
     {{"cg/a.slice/memory.max", "1000\n"},
      {"cg/a.slice/cpu.max", "800000 100000\n"},
      {"cg/a.slice/b:c.service/memory.max", "5000\n"},
      {"cg/a.slice/b:c.service/cpu.max", "3000 1000\n"},
      {"cg/a.slice/other.service/memory.max", "10\n"}},
     1000,
     3},
    {"no limits in version 2",
     "0::/a\n",
     UNIFIED("/", "/cg"),
     {{"cg/a/memory.max", "max\n"}, {"cg/a/cpu.max", "max 100000\n"}, {"memory.max", "10\n"}},
     NONE,
     NONE},
    {"version 1 beside an empty version 2",
     "5:cpuset:/x\n4:memory:/job/step\n3:cpu,cpuacct:/job\n0::/y\n",
     UNIFIED("/", "/cg/unified") LEGACY("/", "cpuset") LEGACY("/", "memory")
         LEGACY("/", "cpu,cpuacct"),
     {{"cg/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"},
      {"cg/memory/job/memory.limit_in_bytes", "2000\n"},
      {"cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
      {"cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
      {"cg/cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n"},
      {"cg/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"},
      {"cg/cpuset/job/memory.limit_in_bytes", "10\n"}},
     2000,
     1},
    {"a container of version 1, under a limit that it cannot see",
     "4:memory:/pod/box\n3:cpu:/pod/box/inner\n",
     LEGACY("/pod/box", "memory") LEGACY("/pod/box", "cpu"),
     {{"cg/memory/memory.limit_in_bytes", "5000\n"},
      {"cg/memory/memory.stat", "rss 7\nhierarchical_memory_limit 3000\ntotal_rss 7\n"},
      {"cg/cpu/inner/cpu.cfs_quota_us", "400000\n"},
      {"cg/cpu/inner/cpu.cfs_period_us", "100000\n"}},
     3000,
     4},
    {"a mount with spaces, and one of another group",
     "0::/my box/a\n",
     UNIFIED("/my", "/other") UNIFIED("/my\\040box", "/c\\0401"),
     {{"c 1/a/memory.max", "1000\n"}, {"other/memory.max", "10\n"}},
     1000,
     NONE},
    {"files that make no sense",
     "nonsense\n0::/\n",
     " - cgroup2 \n" UNIFIED("/", "/cg"),
     {{"cg/memory.max", ""}, {"cg/cpu.max", "100000 0\n"}},
     NONE,
     NONE},
    {"no control groups", "", DISK, {{NULL}}, NONE, NONE},
};

static void put(const char *path, const char *text) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char folder[128];
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

START_TEST(the_tightest_limits_are_found) {
    const struct machine *m = &machines[_i];
    enter_scratch_folder();
    put("proc/self/cgroup", m->groups);
    put("proc/self/mountinfo", m->mounts);
    for (int i = 0; m->files[i][0]; i++)
        put(m->files[i][0], m->files[i][1]);
    ck_assert_msg(pl_cgroup_memory(".") == m->memory, "the memory of %s", m->name);
    ck_assert_msg(pl_cgroup_cores(".") == m->cores, "the cores of %s", m->name);
    leave_scratch_folder();
}

START_TEST(a_system_without_proc_has_no_limits) {
    enter_scratch_folder();
    ck_assert(pl_cgroup_memory(".") == NONE && pl_cgroup_cores(".") == NONE);
    leave_scratch_folder();
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_tightest_limits_are_found, 0, PL_COUNT(machines));
    tcase_add_test(tests, a_system_without_proc_has_no_limits);
}
