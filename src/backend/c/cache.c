/* The disk cache. An entry is its blob, then a checksum of the blob and the key. */
#include "backend/c/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "backend/c/digest.h"
#include "backend/c/system.h"
#include "base/text.h"

#define ENTRY_SUFFIX ".kernel"

enum { ABANDONED_SECONDS = 3600, HINT_SLOTS = 1 << 16 };

static const char *chosen_folder(void) {
    const char *given = system_variable("LANEWISE_CACHE_DIR"), *shared = system_variable("XDG_CACHE_HOME");
    const char *home = system_variable("HOME");
    if (given) return given;
    if (shared && *shared == '/') return format("%s/lanewise", shared);
    return home ? format("%s/.cache/lanewise", home) : NULL;
}

const char *cache_folder(const char **problem) {
    const char *folder = chosen_folder();
    struct stat status;
    if (!folder)
        *problem = "none of LANEWISE_CACHE_DIR, XDG_CACHE_HOME and HOME is set";
    else if (!make_folders(folder) || stat(folder, &status) != 0)
        *problem = format("%s: %s", folder, strerror(errno));
    else if (!S_ISDIR(status.st_mode))
        *problem = format("%s is not a folder", folder);
    else if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
        *problem = format("other users can write to %s", folder);
    else
        return folder;
    return NULL;
}

static const char *entry_path(const char *folder, const char *key) {
    return format("%s/%s" ENTRY_SUFFIX, folder, key);
}

static const char *checksum(const char *key, blob contents) {
    const char *both = format("%s %s", key, digest(contents));
    return digest((blob){both, strlen(both)});
}

blob cache_get(const char *folder, const char *key, bool *damaged) {
    const char *path = entry_path(folder, key);
    blob entry = read_file(path);
    if (!entry.bytes) return entry;
    blob contents = {entry.bytes, entry.size - MIN(entry.size, DIGEST_LENGTH)};
    if (strcmp(entry.bytes + contents.size, checksum(key, contents)) != 0) {
        *damaged = true;
        unlink(path);
        return (blob){0};
    }
    utimensat(AT_FDCWD, path, NULL, 0);
    return contents;
}

bool cache_put(const char *folder, const char *key, blob contents) {
    char *entry = NEW(scratch(), char, contents.size + DIGEST_LENGTH);
    memcpy(entry, contents.bytes, contents.size);
    memcpy(entry + contents.size, checksum(key, contents), DIGEST_LENGTH);
    const workspace *staging = workspace_new(folder);
    if (!staging) return false;
    const char *draft = workspace_path(staging, "entry"), *path = entry_path(folder, key);
    return write_file(draft, (blob){entry, contents.size + DIGEST_LENGTH}) && rename(draft, path) == 0;
}

/* A hash's low bits choose a slot of the table, and its high bits go there. */
static off_t slot_of(uint64_t hash) { return (off_t)(hash % HINT_SLOTS * sizeof(uint32_t)); }

static uint32_t mark_of(uint64_t hash) { return (uint32_t)(hash >> 32) | 1; }

static int open_hints(const char *folder, int flags) {
    return open(format("%s/hints", folder), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

void cache_add_hint(const char *folder, uint64_t hash) {
    uint32_t mark = mark_of(hash);
    struct rlimit largest; /* a write past it would kill the process */
    if (getrlimit(RLIMIT_FSIZE, &largest) != 0 || largest.rlim_cur < HINT_SLOTS * sizeof mark) return;
    int table = open_hints(folder, O_WRONLY | O_CREAT);
    if (table < 0) return;
    (void)!pwrite(table, &mark, sizeof mark, slot_of(hash));
    close(table);
}

bool cache_has_hint(uint64_t hash) {
    const char *folder = chosen_folder();
    int table = folder ? open_hints(folder, O_RDONLY) : -1;
    if (table < 0) return false;
    uint32_t mark = 0;
    bool found = pread(table, &mark, sizeof mark, slot_of(hash)) == sizeof mark && mark == mark_of(hash);
    close(table);
    return found;
}

static int newest_first(const void *a, const void *b) {
    int64_t first = ((const folder_entry *)a)->modified, second = ((const folder_entry *)b)->modified;
    return (first < second) - (first > second);
}

/* The folder may hold the user's own files too. */
static bool is_entry(const char *name) {
    return strspn(name, "0123456789abcdef") == DIGEST_LENGTH &&
           strcmp(name + DIGEST_LENGTH, ENTRY_SUFFIX) == 0;
}

static bool is_abandoned(const folder_entry *entry) {
    return strncmp(entry->name, WORKSPACE_PREFIX, strlen(WORKSPACE_PREFIX)) == 0 &&
           entry->modified / 1000000000 < time(NULL) - ABANDONED_SECONDS;
}

void cache_trim(const char *folder, int64_t most_bytes) {
    folder_listing entries = list_folder(folder);
    if (entries.count) qsort(entries.items, (size_t)entries.count, sizeof *entries.items, newest_first);
    int64_t total = 0;
    for (int i = 0; i < entries.count; i++) {
        const folder_entry *entry = &entries.items[i];
        if (is_abandoned(entry)) remove_folder(format("%s/%s", folder, entry->name));
        if (!is_entry(entry->name)) continue;
        total += entry->size;
        if (total > most_bytes) unlink(format("%s/%s", folder, entry->name));
    }
}
