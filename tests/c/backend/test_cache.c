/* The digest, the cache's bound, and the limit on a child's time. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/c/cache.h"
#include "backend/c/digest.h"
#include "backend/c/system.h"
#include "support/check.h"

static blob blob_of(const char *string) { return (blob){string, strlen(string)}; }

/* The examples of FIPS 180. */
TEST(digests_are_sha256) {
    CHECK(
        !strcmp(digest(blob_of("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));
    CHECK(!strcmp(digest(blob_of("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq")),
                  "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"));
    blob million = {memset(NEW(scratch(), char, 1000000), 'a', 1000000), 1000000};
    CHECK(!strcmp(digest(million), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"));
}

static const char *fresh_folder(void) {
    system_start();
    return workspace_path(workspace_new("/tmp"), ".");
}

static void age(const char *folder, const char *name, time_t seconds) {
    struct timespec times[2] = {{.tv_sec = seconds}, {.tv_sec = seconds}};
    CHECK(utimensat(AT_FDCWD, format("%s/%s", folder, name), times, 0) == 0);
}

static bool holds(const char *folder, const char *name) {
    return access(format("%s/%s", folder, name), F_OK) == 0;
}

TEST(trimming_removes_what_was_used_longest_ago_and_nothing_foreign) {
    const char *folder = fresh_folder(), *keys[4];
    blob contents = {NEW(scratch(), char, 1000), 1000};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        keys[i] = digest(blob_of(format("%d", i)));
        CHECK(cache_put(folder, keys[i], contents));
        age(folder, format("%s.kernel", keys[i]), 1000 + i);
    }
    CHECK(write_file(format("%s/notes.kernel", folder), contents));
    age(folder, "notes.kernel", 1);
    bool damaged = false;
    CHECK(cache_get(folder, keys[0], &damaged).size == contents.size);
    cache_trim(folder, 2500);
    for (int i = 0; i < COUNT_OF(keys); i++)
        CHECK(holds(folder, format("%s.kernel", keys[i])) == (i == 0 || i == 3));
    CHECK(holds(folder, "notes.kernel") && !damaged);
}

TEST(trimming_removes_only_old_workspaces) {
    const char *folder = fresh_folder(), *old = WORKSPACE_PREFIX "old";
    const workspace *busy = workspace_new(folder);
    CHECK(make_folders(format("%s/%s", folder, old)) &&
          write_file(format("%s/%s/kernel.c", folder, old), blob_of("")));
    age(folder, old, 1);
    cache_trim(folder, 0);
    CHECK(!holds(folder, old) && access(workspace_path(busy, "."), F_OK) == 0);
}

TEST(one_changed_bit_is_damage) {
    const char *folder = fresh_folder(), *key = digest(blob_of("key")),
               *path = format("%s/%s.kernel", folder, key);
    CHECK(cache_put(folder, key, blob_of("contents")));
    blob entry = read_file(path);
    ((char *)entry.bytes)[3] ^= 1;
    CHECK(unlink(path) == 0 && write_file(path, entry));
    bool damaged = false;
    CHECK(!cache_get(folder, key, &damaged).bytes && damaged && access(path, F_OK) != 0);
}

TEST(a_child_that_runs_too_long_is_stopped) {
    system_start();
    const char *problem =
        workspace_run(workspace_new("/tmp"), (const char *[]){"/bin/sleep", "60", NULL}, 20000000);
    CHECK(problem && strstr(problem, "ran out of time"));
}
