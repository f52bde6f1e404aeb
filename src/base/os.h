/* Everything that the library asks of the operating system. base/posix/ implements it for Linux,
 * and a port is another such folder. A function that fails says why in `errno`. */
#ifndef PL_BASE_OS_H
#define PL_BASE_OS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The machine and the process */

/* Seconds on a monotonic clock. */
double pl_now(void);

/* The least of the machine's memory, the control groups' limits and the resource limits. */
size_t pl_os_usable_memory(void);

/* The cores that the affinity mask and the control groups' quotas leave; at least 1. */
int pl_os_usable_cores(void);

/* The bytes in as many last-level caches as those cores fill, or 0 if the system does not tell. */
int64_t pl_os_cache_size(void);

/* An Arm CPU's optional instructions, which only the system can tell. Any other CPU has none. */
typedef struct pl_arm_features {
    bool has_dot_products, has_matrix_products; /* Both of bytes. */
    bool has_bfloat16;
} pl_arm_features;

pl_arm_features pl_os_arm_features(void);

/* Asks that all of this process's threads may use the tile registers of Intel's AMX. From then on
 * its alternate signal stacks must have room for those. */
bool pl_os_permit_amx(void);

long pl_os_process_id(void);

/* Fills at most 256 bytes with unpredictable ones. */
bool pl_os_entropy(void *out_bytes, size_t size);

/* Shared libraries */

/* Sets the function pointers in `table` from `names`, which NULL ends, and then `*is_bound`; unless
 * that is set already. If the process has the first name, they come from there, and otherwise from
 * `library`, which stays loaded. Returns NULL, or a reason that lasts until this thread's next
 * call.
 */
const char *pl_os_bind_library(const char *library, const char *const *names, void *table,
                               atomic_bool *is_bound);

/* Loads `library` for good, if it lies in the folder of the one that has `function`. */
void pl_os_load_beside(void (*function)(void), const char *library);

/* Text */

/* The words for a value of `errno`. They may lie in `buffer`. */
const char *pl_os_error_text(int code, char *buffer, size_t size);

/* Whether `text` fits a shell pattern, in which a slash is an ordinary character. */
bool pl_os_glob_matches(const char *pattern, const char *text);

/* Between these calls, this thread reads and writes numbers with a decimal point, whatever locale
 * the program has set. The second takes what the first returned. */
void *pl_os_enter_c_locale(void);
void pl_os_leave_c_locale(void *previous);

/* Threads */

typedef struct pl_os_thread {
    void (*run)(void *user);
    void *user;
    _Alignas(16) char handles[128]; /* Private to the implementation. */
} pl_os_thread;

/* Calls `run` on a new thread, which takes no signals but its own faults. `thread` must not move
 * until it is joined.
 */
bool pl_os_thread_start(pl_os_thread *thread, void (*run)(void *user), void *user);
void pl_os_thread_join(pl_os_thread *thread);

/* A thread parks itself until another unparks it. Each unparking ends one parking, even if it comes
 * first. */
void pl_os_thread_park(pl_os_thread *thread);
void pl_os_thread_unpark(pl_os_thread *thread);

/* Offers this thread's core to another. */
void pl_os_yield(void);

/* The library's one lock, for rare and brief changes to global state. It is not recursive, and
 * pl_alloc() may take it. It is held across fork(), so a child never sees such a change half made.
 */
void pl_os_lock(void);
void pl_os_unlock(void);

/* Calls `initialise` under the lock, unless a call with this flag has done so already. */
void pl_os_once(atomic_bool *is_done, void (*initialise)(void));

/* A number that is larger in a forked child than in its parent, once the lock has been used. */
unsigned pl_os_fork_count(void);

/* Paths */

/* The room for a path, with its NUL. */
enum { PL_PATH_SIZE = 4096 };

/* The characters that separate the steps of a path. */
extern const char pl_os_separators[];

bool pl_os_is_absolute(const char *path);

/* The absolute path of an existing file, with all links followed. */
bool pl_os_real_path(const char *path, char out_path[PL_PATH_SIZE]);

/* Files */

typedef enum pl_file_kind {
    PL_FILE_REGULAR,
    PL_FILE_FOLDER,
    PL_FILE_PIPE,
    PL_FILE_LINK,
    PL_FILE_DEVICE,
} pl_file_kind;

typedef struct pl_file_facts {
    pl_file_kind kind;
    unsigned permissions;
    uint64_t size;
    uint64_t device, inode; /* Together they tell one file from another. */
    uint64_t modified;      /* When its contents last changed, in nanoseconds. */
} pl_file_facts;

/* The facts of an open file; of the file that a path leads to; and of the entry in a folder that a
 * path names, which may be a link. */
bool pl_os_file_facts(int file, pl_file_facts *out_facts);
bool pl_os_path_facts(const char *path, pl_file_facts *out_facts);
bool pl_os_entry_facts(const char *path, pl_file_facts *out_facts);

bool pl_os_may_write(const char *path);

typedef enum pl_open_mode {
    PL_OPEN_READ,
    PL_OPEN_WRITE,  /* What exists already. */
    PL_OPEN_CREATE, /* For writing. It fails with EEXIST if the name is taken. */
} pl_open_mode;

/* A descriptor that other programs do not inherit, or -1. */
int pl_os_open(const char *path, pl_open_mode mode);
void pl_os_close(int file);

/* Reads up to `size` bytes. Returns how many, 0 at the end, or -1; EINTR means to try again. */
int64_t pl_os_read(int file, void *out_bytes, size_t size);

/* Does nothing on a file system that has no permissions. */
void pl_os_set_permissions(int file, unsigned permissions);

/* A stream for writing, which takes over the descriptor; or NULL. */
FILE *pl_os_stream(int file);

/* Waits until what has been flushed from the stream is on the disk. */
bool pl_os_sync(FILE *stream);

/* Renaming replaces any file at `new_path` in one step. Linking gives a file a second name. */
bool pl_os_rename(const char *path, const char *new_path);
bool pl_os_link(const char *path, const char *new_path);
bool pl_os_remove(const char *path);

/* Finding files, and reading them in pieces */

/* Takes a name, and returns whether it wants more. */
typedef bool pl_os_name_visitor(void *user, const char *name);

/* Visit, in no order, the names in a folder but for "." and ".."; and the paths that fit a shell
 * pattern, of which there may be none. */
bool pl_os_list_folder(const char *path, pl_os_name_visitor *visit, void *user);
bool pl_os_glob(const char *pattern, pl_os_name_visitor *visit, void *user);

/* Makes a folder, and those above it that are missing, for this user alone. */
bool pl_os_make_folders(const char *path);

/* Where this user's programs keep their caches; false if nowhere. */
bool pl_os_cache_folder(char out_path[PL_PATH_SIZE]);

/* Where temporary files go. */
const char *pl_os_temporary_folder(void);

/* A descriptor of a new file there, which has no name and so goes when it is closed; or -1. */
int pl_os_open_temporary(void);

/* Read or write exactly `size` bytes at `offset`. Several threads may share the descriptor. */
bool pl_os_read_at(int file, uint64_t offset, void *out_bytes, size_t size);
bool pl_os_write_at(int file, uint64_t offset, const void *bytes, size_t size);

/* Memory */

enum { PL_HUGE_PAGE = 2 << 20 };

/* Asks for huge pages under new memory, which has room for at least two, and may overwrite it. */
void pl_os_ask_for_huge_pages(void *memory, size_t size);

/* Asks for the pages under memory that is about to be filled, which is quicker than a fault for
 * each. Its contents stay. */
void pl_os_populate(void *memory, size_t size);

/* Whether the process can spare this descriptor for as long as a mapping of it lasts. */
bool pl_os_can_map(int file);

/* Maps the start of such a file for reading, or returns NULL. The descriptor must stay open until
 * the mapping ends. If the file is cut short meanwhile, reading is still safe, and gives zeros. */
void *pl_os_map(int file, size_t size);
void pl_os_unmap(int file);

/* Whether zeros have taken the place of the file's mapping. */
bool pl_os_mapping_is_lost(int file);

/* Gives back the pages that hold this part of a mapping. They are read again when needed. */
void pl_os_evict(void *start, size_t size);

#endif
