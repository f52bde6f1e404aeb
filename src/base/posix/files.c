/* Paths and files. */
#include "base/os.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(PATH_MAX <= PL_PATH_SIZE, "realpath() writes up to PATH_MAX bytes");

const char pl_os_separators[] = "/";

bool pl_os_is_absolute(const char *path) {
    return *path == '/';
}

bool pl_os_real_path(const char *path, char out_path[PL_PATH_SIZE]) {
    return realpath(path, out_path) != NULL;
}

static pl_file_kind kind_of(mode_t mode) {
    if (S_ISREG(mode)) return PL_FILE_REGULAR;
    if (S_ISDIR(mode)) return PL_FILE_FOLDER;
    if (S_ISFIFO(mode)) return PL_FILE_PIPE;
    return S_ISLNK(mode) ? PL_FILE_LINK : PL_FILE_DEVICE;
}

/* The time is not st_ctim, which also moves when the file is renamed, linked or replaced. */
static bool translate(int result, const struct stat *s, pl_file_facts *out_facts) {
    if (result != 0) return false;
    *out_facts = (pl_file_facts){
        .kind = kind_of(s->st_mode),
        .permissions = s->st_mode & 0777,
        .size = (uint64_t)s->st_size,
        .device = s->st_dev,
        .inode = s->st_ino,
        .modified = (uint64_t)s->st_mtim.tv_sec * 1000000000 + (uint64_t)s->st_mtim.tv_nsec,
    };
    return true;
}

bool pl_os_file_facts(int file, pl_file_facts *out_facts) {
    struct stat s;
    return translate(fstat(file, &s), &s, out_facts);
}

bool pl_os_path_facts(const char *path, pl_file_facts *out_facts) {
    struct stat s;
    return translate(stat(path, &s), &s, out_facts);
}

bool pl_os_entry_facts(const char *path, pl_file_facts *out_facts) {
    struct stat s;
    return translate(lstat(path, &s), &s, out_facts);
}

bool pl_os_may_write(const char *path) {
    return access(path, W_OK) == 0;
}

int pl_os_open(const char *path, pl_open_mode mode) {
    static const int flags[] = {[PL_OPEN_READ] = O_RDONLY,
                                [PL_OPEN_WRITE] = O_WRONLY,
                                [PL_OPEN_CREATE] = O_WRONLY | O_CREAT | O_EXCL};
    return open(path, flags[mode] | O_CLOEXEC, 0666);
}

void pl_os_close(int file) {
    close(file);
}

int64_t pl_os_read(int file, void *out_bytes, size_t size) {
    return read(file, out_bytes, size);
}

void pl_os_set_permissions(int file, unsigned permissions) {
    (void)fchmod(file, permissions);
}

FILE *pl_os_stream(int file) {
    return fdopen(file, "wb");
}

bool pl_os_sync(FILE *stream) {
    return fsync(fileno(stream)) == 0;
}

bool pl_os_rename(const char *path, const char *new_path) {
    return rename(path, new_path) == 0;
}

bool pl_os_link(const char *path, const char *new_path) {
    return link(path, new_path) == 0;
}

bool pl_os_remove(const char *path) {
    return unlink(path) == 0;
}
