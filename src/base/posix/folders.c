/* Finding files, and reading them in pieces. */
#include "base/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct dirent *next_entry(DIR *folder) {
    errno = 0;
    return readdir(folder);
}

bool pl_os_list_folder(const char *path, pl_os_name_visitor *visit, void *user) {
    DIR *folder = opendir(path);
    if (!folder) return false;
    const struct dirent *entry;
    while ((entry = next_entry(folder))) {
        bool is_link_up = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
        if (!is_link_up && !visit(user, entry->d_name)) break;
    }
    int code = entry ? 0 : errno;
    closedir(folder);
    errno = code;
    return code == 0;
}

bool pl_os_glob(const char *pattern, pl_os_name_visitor *visit, void *user) {
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        if (!visit(user, found.gl_pathv[i])) break;
    globfree(&found);
    errno = result == GLOB_NOSPACE ? ENOMEM : EIO;
    return result == 0 || result == GLOB_NOMATCH;
}

bool pl_os_make_folders(const char *path) {
    char prefix[PL_PATH_SIZE];
    for (size_t length = 1, total = strlen(path); length <= total; length++) {
        if (path[length] != '/' && path[length] != '\0') continue;
        snprintf(prefix, sizeof prefix, "%.*s", (int)length, path);
        if (mkdir(prefix, S_IRWXU) != 0 && errno != EEXIST) return false;
    }
    return true;
}

bool pl_os_cache_folder(char out_path[PL_PATH_SIZE]) {
    const char *own = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own && *own == '/') return snprintf(out_path, PL_PATH_SIZE, "%s", own) < PL_PATH_SIZE;
    return home && *home && snprintf(out_path, PL_PATH_SIZE, "%s/.cache", home) < PL_PATH_SIZE;
}

/* Unlike /tmp, /var/tmp is never memory. */
const char *pl_os_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    if (folder && *folder) return folder;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

int pl_os_open_temporary(void) {
    char path[PL_PATH_SIZE];
    if (snprintf(path, sizeof path, "%s/plait-XXXXXX", pl_os_temporary_folder()) >= PL_PATH_SIZE) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0) unlink(path);
    return file;
}

/* Counts what a call has moved, and tells whether to go on. */
static bool advance(ssize_t moved, size_t *done) {
    if (moved > 0) *done += (size_t)moved;
    if (moved == 0) errno = EIO;
    return moved > 0 || errno == EINTR;
}

bool pl_os_read_at(int file, uint64_t offset, void *out_bytes, size_t size) {
    for (size_t at = 0; at < size;)
        if (!advance(pread(file, (char *)out_bytes + at, size - at, (off_t)(offset + at)), &at))
            return false;
    return true;
}

bool pl_os_write_at(int file, uint64_t offset, const void *bytes, size_t size) {
    for (size_t at = 0; at < size;)
        if (!advance(pwrite(file, (const char *)bytes + at, size - at, (off_t)(offset + at)), &at))
            return false;
    return true;
}
