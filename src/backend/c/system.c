/* The environment, temporary folders, child processes and the loader. */
#include "backend/c/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/settings.h"
#include "base/text.h"

enum { ENVIRONMENT_BYTES = 1 << 18, MOST_VARIABLES = 4096, POLL_NANOSECONDS = 1000000 };

struct workspace {
    workspace *next;
    char *path;
    pid_t child; /* the leader of a process group, or 0 */
};

static const char *variables[MOST_VARIABLES];
static int variable_count;

/* The lock guards these, and keeps fork and exit from meeting a thread that is inside the loader. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static workspace *workspaces;
static bool exiting;

static void take_lock(void) { pthread_mutex_lock(&lock); }

static void drop_lock(void) { pthread_mutex_unlock(&lock); }

/* Once the process is exiting, whoever is still compiling unwinds. */
static void take_lock_or_give_up(void) {
    take_lock();
    if (!exiting) return;
    drop_lock();
    fail(LW_ERROR_INTERNAL, "compile: the process is exiting");
}

static void stop_child(workspace *folder) {
    if (!folder->child) return;
    kill(-folder->child, SIGKILL);
    while (waitpid(folder->child, NULL, 0) < 0 && errno == EINTR) continue;
    folder->child = 0;
}

/* A dying child, or at exit the folder's own thread, may add a file while the folder is being emptied. */
static void clear_away(workspace *folder) {
    stop_child(folder);
    for (int attempt = 0; attempt < 4 && !remove_folder(folder->path); attempt++) continue;
}

static void at_exit(void) {
    take_lock();
    exiting = true;
    for (workspace *folder = workspaces; folder; folder = folder->next) clear_away(folder);
    drop_lock();
}

static void after_fork_in_child(void) {
    workspaces = NULL; /* they are the parent's */
    drop_lock();
}

static void start_once(void) {
    static char copies[ENVIRONMENT_BYTES];
    size_t used = 0;
    for (char **entry = environ; entry && *entry && variable_count < MOST_VARIABLES; entry++) {
        size_t size = strlen(*entry) + 1;
        if (size > sizeof copies - used) continue;
        variables[variable_count++] = memcpy(copies + used, *entry, size);
        used += size;
    }
    pthread_atfork(take_lock, drop_lock, after_fork_in_child);
    atexit(at_exit);
}

void system_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
}

static const char *value_if_named(const char *entry, const char *name) {
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *system_variable(const char *name) {
    for (int i = 0; i < variable_count; i++) {
        const char *value = value_if_named(variables[i], name);
        if (value) return *value ? value : NULL;
    }
    return NULL;
}

static void workspace_finish(void *object) {
    workspace *folder = object, **link = &workspaces;
    take_lock();
    clear_away(folder);
    while (*link && *link != folder) link = &(*link)->next;
    if (*link) *link = folder->next;
    drop_lock();
}

workspace *workspace_new(const char *parent) {
    if (!parent) return NULL;
    workspace *folder = NEW(scratch(), workspace, 1);
    folder->path = (char *)format("%s/" WORKSPACE_PREFIX "XXXXXX", parent);
    take_lock_or_give_up();
    bool made = mkdtemp(folder->path) != NULL;
    if (made) folder->next = workspaces, workspaces = folder;
    drop_lock();
    if (!made) return NULL;
    arena_defer(scratch(), workspace_finish, folder);
    return folder;
}

const char *workspace_path(const workspace *folder, const char *name) {
    return format("%s/%s", folder->path, name);
}

/* What the host preloads, such as a sanitizer or an allocator, is not meant for the compiler. */
static const char **child_environment(const workspace *folder) {
    const char **entries = NEW(scratch(), const char *, variable_count + 2);
    int count = 0;
    entries[count++] = format("TMPDIR=%s", folder->path);
    for (int i = 0; i < variable_count; i++)
        if (!value_if_named(variables[i], "TMPDIR") && !value_if_named(variables[i], "LD_PRELOAD"))
            entries[count++] = variables[i];
    return entries;
}

/* The child leads a group, so that its own children can be stopped with it. Returns an error number. */
static int spawn(workspace *folder, const char *const *arguments, const char *log) {
    const char **environment = child_environment(folder);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    take_lock_or_give_up();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int error = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    if (!error) error = posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    if (!error)
        error = posix_spawn(&folder->child, arguments[0], &files, &attributes, (char *const *)arguments,
                            (char *const *)environment);
    if (error) folder->child = 0;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    drop_lock();
    return error;
}

/* Polls, because a library may not touch SIGCHLD. Returns false if the child had to be stopped. */
static bool await_child(workspace *folder, int64_t deadline, int *status) {
    for (;;) {
        take_lock_or_give_up();
        bool ended = waitpid(folder->child, status, WNOHANG) != 0, late = nanoseconds() > deadline;
        if (ended) folder->child = 0;
        if (late) stop_child(folder);
        drop_lock();
        if (ended || late) return ended;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    }
}

const char *workspace_run(workspace *folder, const char *const *arguments, int64_t limit_nanoseconds) {
    const char *log = workspace_path(folder, "output");
    int status = 0, error = spawn(folder, arguments, log);
    if (error) return format("could not be started: %s", strerror(error));
    if (!await_child(folder, nanoseconds() + limit_nanoseconds, &status)) return "ran out of time";
    if (WIFSIGNALED(status)) return format("was ended by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) == 0) return NULL;
    blob output = read_file(log);
    return format("exited with status %d%s%.500s", WEXITSTATUS(status), output.size ? ": " : "",
                  output.size ? output.bytes : "");
}

void *library_open(const char *path, const char **problem) {
    take_lock_or_give_up();
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    drop_lock();
    if (!library) *problem = format("%s", dlerror());
    return library;
}

void library_close(void *library) {
    if (!library) return;
    take_lock();
    if (!exiting) dlclose(library);
    drop_lock();
}
