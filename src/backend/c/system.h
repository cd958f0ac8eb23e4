/* What compiling needs of the operating system: the environment, temporary folders, child processes and the
 * loader. Any thread may use them, across fork, and exit leaves no folder or child behind. */
#ifndef LW_BACKEND_C_SYSTEM_H
#define LW_BACKEND_C_SYSTEM_H

#include "base/files.h"

/* Copies the environment, the first time, so that no background thread reads it while the host changes it.
 * Call it on one of the host's threads, before anything else here. */
void system_start(void);

/* From that copy. NULL if it is unset or empty. */
const char *system_variable(const char *name);

/* A private folder, which is removed when the innermost trap ends. Its name starts with the prefix. */
typedef struct workspace workspace;
#define WORKSPACE_PREFIX "lanewise-work-"

/* NULL if `parent` is NULL or cannot hold one. */
workspace *workspace_new(const char *parent);
const char *workspace_path(const workspace *folder, const char *name);

/* Runs a program with no shell, and with its temporary files in the folder. Returns NULL if it succeeded, or
 * if the host reaped it so that nobody knows; else what went wrong, with the start of its output. */
const char *workspace_run(workspace *folder, const char *const *arguments, int64_t limit_nanoseconds);

/* dlopen and dlclose. Opening returns NULL and sets `problem` if it cannot; closing accepts NULL. */
void *library_open(const char *path, const char **problem);
void library_close(void *library);

#endif
