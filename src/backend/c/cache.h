/* The disk cache: checked blobs, named by digests, in a folder that processes share without locks. */
#ifndef LW_BACKEND_C_CACHE_H
#define LW_BACKEND_C_CACHE_H

#include "base/files.h"

/* LANEWISE_CACHE_DIR, or else `lanewise` in the XDG cache; made if it is missing. Returns NULL and sets
 * `problem` if there is none, or if another user could put code in it. */
const char *cache_folder(const char **problem);

/* The blob, in scratch(), if it is there and whole. A damaged entry is removed, and sets `damaged`. */
blob cache_get(const char *folder, const char *key, bool *damaged);

/* Others see the whole entry or none of it. Returns false, with errno set, if it cannot be written. */
bool cache_put(const char *folder, const char *key, blob contents);

/* Hints. An entry's key takes a kernel's whole source, which costs more than planning it. So one small table
 * notes which kernels have had an entry, by a hash that is at hand. It may be wrong either way. */
void cache_add_hint(const char *folder, uint64_t hash);
bool cache_has_hint(uint64_t hash);

/* Removes the least recently used entries beyond a total size, and workspaces that a killed process left. */
void cache_trim(const char *folder, int64_t most_bytes);

#endif
