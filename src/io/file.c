#include "io/file.h"

#include "base/mapping.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A smaller file is read. That costs little, and it may then be overwritten while in use. */
enum { SMALLEST_MAPPED_FILE = 4 << 20 };

plait_status pl_fail_errno(pl_env *env, const char *doing) {
    int code = errno;
    char words[128];
    return pl_fail(env, code == ENOMEM ? PLAIT_OUT_OF_MEMORY : PLAIT_IO_ERROR, "%s: %s", doing,
                   strerror_r(code, words, sizeof words));
}

size_t pl_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static pl_buffer *map_file(pl_env *env, int file, const struct stat *facts, const char *path) {
    void *data = mmap(NULL, (size_t)facts->st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data != MAP_FAILED) return pl_mapping_adopt(env, data, file, facts, path);
    pl_fail_errno(env, "cannot map the file into memory");
    close(file);
    return NULL;
}

/* Moves the contents of `buffer` to one twice as large. */
static pl_buffer *grow(pl_env *env, pl_buffer *buffer) {
    pl_buffer *grown = pl_buffer_create(env, 2 * buffer->size);
    if (grown) memcpy(grown->data, buffer->data, buffer->size);
    pl_buffer_release(buffer);
    return grown;
}

static pl_buffer *read_to_end(pl_env *env, int file, const struct stat *facts) {
    pl_buffer *buffer = pl_buffer_create(env, (size_t)facts->st_size + 1);
    for (size_t size = 0; buffer;) {
        ssize_t got = read(file, (char *)buffer->data + size, buffer->size - size);
        if (got == 0 && S_ISREG(facts->st_mode) && pl_file_has_changed(file, facts)) {
            pl_fail(env, PLAIT_IO_ERROR, "the file was changed while it was being read");
        } else if (got == 0) {
            buffer->size = size;
            return buffer;
        }
        if (got < 0 && errno != EINTR) pl_fail_errno(env, "cannot read the file");
        if (pl_poll(env) != PLAIT_OK) break;
        if (got > 0) size += (size_t)got;
        if (size == buffer->size) buffer = grow(env, buffer);
    }
    pl_buffer_release(buffer);
    return NULL;
}

pl_buffer *pl_file_read(pl_env *env, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    pl_buffer *buffer = NULL;
    if (file < 0 || fstat(file, &facts) != 0)
        pl_fail_errno(env, "cannot open the file");
    else if (S_ISDIR(facts.st_mode))
        pl_fail(env, PLAIT_IO_ERROR, "this is a directory, not a file");
    else if (!S_ISREG(facts.st_mode) && !S_ISFIFO(facts.st_mode))
        pl_fail(env, PLAIT_IO_ERROR, "this is a device, not a file");
    else if (facts.st_size >= SMALLEST_MAPPED_FILE && pl_mapping_can_keep(file))
        return map_file(env, file, &facts, path);
    else
        buffer = read_to_end(env, file, &facts);
    if (file >= 0) close(file);
    return buffer;
}

plait_status pl_file_release(pl_env *env, pl_buffer *file) {
    pl_mapping_verify(env, file);
    pl_buffer_release(file);
    return pl_status(env);
}

/* Creates a file beside the draft's own, under a name that nobody else is using. */
static int create_temporary(pl_draft *draft) {
    static atomic_uint serial;
    for (;;) {
        pl_text name = {.env = draft->env};
        pl_text_append(&name, draft->path, pl_folder_length(draft->path));
        pl_text_printf(&name, ".plait-%ld-%u.tmp", (long)getpid(), atomic_fetch_add(&serial, 1));
        int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
        int file = pl_failed(draft->env) ? -1 : open(name.data, flags, 0666);
        if (file >= 0) {
            draft->temporary = name.data;
            return file;
        }
        if (errno != EEXIST) pl_fail_errno(draft->env, "cannot create the file");
        pl_free(name.data);
        if (pl_failed(draft->env)) return -1;
    }
}

plait_status pl_draft_open(pl_env *env, const char *path, pl_draft *out_draft) {
    char resolved[PATH_MAX];
    pl_text target = {.env = env};
    pl_text_printf(&target, "%s", realpath(path, resolved) ? resolved : path);
    *out_draft = (pl_draft){.env = env, .path = target.data};
    PL_TRY(pl_status(env));

    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && access(path, W_OK) != 0) return pl_fail_errno(env, "cannot replace the file");
    int file = exists && !S_ISREG(old.st_mode) ? open(path, O_WRONLY | O_CLOEXEC)
                                               : create_temporary(out_draft);
    if (file < 0) return pl_fail_errno(env, "cannot create the file");
    /* Some file systems have no permissions to keep, which is no reason to fail. */
    if (exists && out_draft->temporary) (void)fchmod(file, old.st_mode & 0777);
    out_draft->stream = fdopen(file, "wb");
    if (out_draft->stream) return PLAIT_OK;
    pl_fail_errno(env, "cannot create the file");
    close(file);
    return pl_status(env);
}

void pl_draft_write(pl_draft *draft, const void *bytes, size_t size) {
    if (pl_failed(draft->env) || size == 0) return;
    if (fwrite(bytes, 1, size, draft->stream) != size)
        pl_fail_errno(draft->env, "cannot write the file");
    draft->size += size;
}

plait_status pl_draft_flush(pl_draft *draft) {
    PL_TRY(pl_status(draft->env));
    if (fflush(draft->stream) != 0 || (draft->temporary && fsync(fileno(draft->stream)) != 0))
        return pl_fail_errno(draft->env, "cannot write the file");
    return PLAIT_OK;
}

plait_status pl_draft_close(pl_draft *draft) {
    pl_env *env = draft->env;
    pl_draft_flush(draft);
    if (draft->stream && fclose(draft->stream) != 0) pl_fail_errno(env, "cannot write the file");
    if (draft->temporary) {
        if (!pl_failed(env) && rename(draft->temporary, draft->path) != 0)
            pl_fail_errno(env, "cannot replace the file");
        if (pl_failed(env)) unlink(draft->temporary);
    }
    pl_free(draft->temporary);
    pl_free(draft->path);
    *draft = (pl_draft){.env = env};
    return pl_status(env);
}

plait_status pl_file_write(pl_env *env, const char *path, const void *bytes, size_t size) {
    pl_draft draft;
    pl_draft_open(env, path, &draft);
    pl_draft_write(&draft, bytes, size);
    return pl_draft_close(&draft);
}
