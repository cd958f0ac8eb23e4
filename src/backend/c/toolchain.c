/* Finding and running the C compiler. */
#include "backend/c/toolchain.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/c/dialects.h"
#include "base/text.h"

/* Both gcc and clang accept all of these. Without -fcaller-saves, gcc keeps in memory whatever lives across
 * a cold call; with -ftree-ter, it undoes the order of the instructions. */
static const char common_flags[] =
    "-std=gnu11 -O1 -fexpensive-optimizations -fcaller-saves -fno-tree-ter -ffp-contract=off -fno-math-errno "
    "-fno-trapping-math -fwrapv -fno-strict-aliasing -fno-stack-protector -fno-asynchronous-unwind-tables "
    "-w -pipe -fPIC -shared -nostdlib";

/* A compilation may take a minute, and a second more for each 10 kB of source. */
static const int64_t BASE_LIMIT = 60000000000, LIMIT_PER_BYTE = 100000;

typedef LIST(const char *) words;

static void push_words(words *list, const char *joined, const char *separator) {
    while (*joined) {
        size_t length = strcspn(joined, separator);
        if (length) PUSH(scratch(), list, format("%.*s", (int)length, joined));
        joined += length + (joined[length] != '\0');
    }
}

static bool is_program(const char *path, struct stat *status) {
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

static const char *find_program(const char *name, struct stat *status) {
    if (strchr(name, '/')) return is_program(name, status) ? name : NULL;
    const char *search = system_variable("PATH");
    words folders = {0};
    push_words(&folders, search ? search : "", ":");
    for (int i = 0; i < folders.count; i++) {
        const char *path = format("%s/%s", folders.items[i], name);
        if (is_program(path, status)) return path;
    }
    return NULL;
}

toolchain toolchain_find(const char *name, const target *cpu) {
    static const char *const usual[] = {"cc", "gcc", "clang"};
    struct stat status;
    const char *program = name ? find_program(name, &status) : NULL;
    for (int i = 0; i < COUNT_OF(usual) && !name && !program; i++) program = find_program(usual[i], &status);
    if (!program) return (toolchain){0};
    const char *flags = format("%s %s", common_flags, dialects[cpu->isa].flags);
    /* Asking for its version would cost a process for each look in the cache. */
    const char *identity = format("%s %lld %lld.%ld %s %s", program, (long long)status.st_size,
                                  (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, cpu->name, flags);
    return (toolchain){program, flags, identity};
}

/* The exit status may be unknown, and loading half a library is a SIGBUS. Section headers come last. */
static bool is_whole_library(blob library) {
    Elf64_Ehdr header;
    if (library.size < sizeof header) return false;
    memcpy(&header, library.bytes, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shoff <= library.size &&
           (size_t)header.e_shnum * header.e_shentsize <= library.size - header.e_shoff;
}

blob toolchain_compile(const toolchain *tools, workspace *folder, const char *code, const char **problem) {
    const char *input = workspace_path(folder, "kernel.c"), *output = workspace_path(folder, "kernel.so");
    blob contents = {code, strlen(code)};
    if (!write_file(input, contents)) {
        *problem = format("could not be given its source: %s", strerror(errno));
        return (blob){0};
    }
    const char *start[] = {tools->program, input, "-o", output};
    words arguments = {0};
    for (int i = 0; i < COUNT_OF(start); i++) PUSH(scratch(), &arguments, start[i]);
    push_words(&arguments, tools->flags, " ");
    PUSH(scratch(), &arguments, NULL);
    *problem = workspace_run(folder, arguments.items, BASE_LIMIT + LIMIT_PER_BYTE * (int64_t)contents.size);
    if (*problem) return (blob){0};
    blob library = read_file(output);
    if (is_whole_library(library)) return library;
    *problem = "made no library";
    return (blob){0};
}
