#include "base/file.h"

#include "base/mapping.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

/* A smaller file is read. That costs little, and it may then be overwritten while in use. */
enum { SMALLEST_MAPPED_FILE = 4 << 20 };

size_t pl_folder_length(const char *path) {
    size_t length = strlen(path);
    while (length > 0 && !strchr(pl_os_separators, path[length - 1]))
        length--;
    return length;
}

/* Moves the contents of `buffer` to one twice as large. */
static pl_buffer *grow(pl_env *env, pl_buffer *buffer) {
    pl_buffer *grown = pl_buffer_create(env, 2 * buffer->size);
    if (grown) memcpy(grown->data, buffer->data, buffer->size);
    pl_buffer_release(buffer);
    return grown;
}

static pl_buffer *read_to_end(pl_env *env, int file, const pl_file_facts *facts) {
    pl_buffer *buffer = pl_buffer_create(env, (size_t)facts->size + 1);
    for (size_t size = 0; buffer;) {
        int64_t got = pl_os_read(file, (char *)buffer->data + size, buffer->size - size);
        if (got == 0 && facts->kind == PL_FILE_REGULAR && pl_file_has_changed(file, facts)) {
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
    int file = pl_os_open(path, PL_OPEN_READ);
    pl_file_facts facts;
    pl_buffer *buffer = NULL;
    if (file < 0 || !pl_os_file_facts(file, &facts))
        pl_fail_errno(env, "cannot open the file");
    else if (facts.kind == PL_FILE_FOLDER)
        pl_fail(env, PLAIT_IO_ERROR, "this is a directory, not a file");
    else if (facts.kind != PL_FILE_REGULAR && facts.kind != PL_FILE_PIPE)
        pl_fail(env, PLAIT_IO_ERROR, "this is a device, not a file");
    else if (facts.size >= SMALLEST_MAPPED_FILE && pl_os_can_map(file))
        return pl_mapping_create(env, file, &facts, path);
    else
        buffer = read_to_end(env, file, &facts);
    if (file >= 0) pl_os_close(file);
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
        pl_text_printf(&name, ".plait-%ld-%u.tmp", pl_os_process_id(),
                       atomic_fetch_add(&serial, 1));
        int file = pl_failed(draft->env) ? -1 : pl_os_open(name.data, PL_OPEN_CREATE);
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
    char resolved[PL_PATH_SIZE];
    pl_text target = {.env = env};
    pl_text_printf(&target, "%s", pl_os_real_path(path, resolved) ? resolved : path);
    *out_draft = (pl_draft){.env = env, .path = target.data};
    PL_TRY(pl_status(env));

    pl_file_facts old;
    bool exists = pl_os_path_facts(path, &old);
    if (exists && !pl_os_may_write(path)) return pl_fail_errno(env, "cannot replace the file");
    int file = exists && old.kind != PL_FILE_REGULAR ? pl_os_open(path, PL_OPEN_WRITE)
                                                     : create_temporary(out_draft);
    if (file < 0) return pl_fail_errno(env, "cannot create the file");
    if (exists && out_draft->temporary) pl_os_set_permissions(file, old.permissions);
    out_draft->stream = pl_os_stream(file);
    if (out_draft->stream) return PLAIT_OK;
    pl_fail_errno(env, "cannot create the file");
    pl_os_close(file);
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
    if (fflush(draft->stream) != 0 || (draft->temporary && !pl_os_sync(draft->stream)))
        return pl_fail_errno(draft->env, "cannot write the file");
    return PLAIT_OK;
}

plait_status pl_draft_close(pl_draft *draft) {
    pl_env *env = draft->env;
    pl_draft_flush(draft);
    if (draft->stream && fclose(draft->stream) != 0) pl_fail_errno(env, "cannot write the file");
    if (draft->temporary) {
        if (!pl_failed(env) && !pl_os_rename(draft->temporary, draft->path))
            pl_fail_errno(env, "cannot replace the file");
        if (pl_failed(env)) pl_os_remove(draft->temporary);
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
