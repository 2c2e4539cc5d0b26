/* Finding the library, and telling it where the DSP's programs are. */
#include "backend/hexagon/fastrpc.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"

static const char LIBRARY[] = "libcdsprpc.so";

/* The newer name hides the older one, so both get every folder. */
static const char *const PATH_VARIABLES[] = {"DSP_LIBRARY_PATH", "ADSP_LIBRARY_PATH"};

static const struct {
    const char *name;
    size_t offset;
    bool is_optional;
} SYMBOLS[] = {
    {"remote_handle64_open", offsetof(FastRpc, open), false},
    {"remote_handle64_close", offsetof(FastRpc, close), false},
    {"remote_handle64_invoke", offsetof(FastRpc, invoke), false},
    {"remote_handle_control", offsetof(FastRpc, control), false},
    {"remote_session_control", offsetof(FastRpc, control_session), false},
    {"remote_handle64_control", offsetof(FastRpc, control_handle), false},
    {"rpcmem_alloc", offsetof(FastRpc, allocate), false},
    {"rpcmem_alloc2", offsetof(FastRpc, allocate_large), true},
    {"rpcmem_free", offsetof(FastRpc, free), false},
    {"rpcmem_to_fd", offsetof(FastRpc, descriptor_of), false},
    {"fastrpc_mmap", offsetof(FastRpc, map), false},
    {"fastrpc_munmap", offsetof(FastRpc, unmap), false},
    {"sinew_stand_in_engine", offsetof(FastRpc, emulator), true},
    {"sinew_stand_in_maintain", offsetof(FastRpc, maintain), true},
};

/* Folders between semicolons. */
typedef struct {
    char text[4 * PATH_MAX];
} SearchPath;

static bool is_listed(const char *list, const char *folder, size_t length)
{
    for (size_t size; *list; list += size + (list[size] == ';')) {
        size = strcspn(list, ";");
        if (size == length && memcmp(list, folder, length) == 0)
            return true;
    }
    return false;
}

static void add_folders(SearchPath *path, const char *list)
{
    for (size_t size; list && *list; list += size + (list[size] == ';')) {
        size = strcspn(list, ";");
        size_t used = strlen(path->text);
        if (size && used + size + 2 <= sizeof path->text && !is_listed(path->text, list, size))
            snprintf(path->text + used, size + 2, "%s%.*s", used ? ";" : "", (int)size, list);
    }
}

/* Of the library or program that holds this code. */
static void add_own_folders(SearchPath *path)
{
    /* For a program, dladdr gives only the name that it was started by. */
    Dl_info self;
    bool has_path = dladdr(LIBRARY, &self) && self.dli_fname && strchr(self.dli_fname, '/');
    char file[PATH_MAX];
    if (!(has_path && realpath(self.dli_fname, file)) && !realpath("/proc/self/exe", file))
        return;

    int length = (int)(base_name(file) - file) - 1;
    add_folders(path, path_format("%.*s;%.*s/dsp", length, file, length, file).text);

    /* An installation has them in lib/sinew, as seen from bin or lib, and from lib/ARCH. */
    static const char *const installed[] = {"../lib/sinew", "../sinew"};
    for (size_t i = 0; i < COUNT_OF(installed); i++) {
        char folder[PATH_MAX];
        Path near = path_format("%.*s/%s", length, file, installed[i]);
        if (realpath(near.text, folder) && is_folder(folder))
            add_folders(path, folder);
    }
}

static bool set_search_path(const char *program_folder, Error *error)
{
    SearchPath path = {""};
    if (program_folder) {
        char folder[PATH_MAX];
        if (!realpath(program_folder, folder) || !is_folder(folder))
            return fail(error, SINEW_BAD_INPUT, "the NPU's program folder, %s, is not a folder",
                        program_folder);
        if (strchr(folder, ';'))
            return fail(error, SINEW_BAD_INPUT,
                        "FastRPC cannot search %s, as its name has a semicolon", folder);
        add_folders(&path, folder);
    }
    add_own_folders(&path);
    for (size_t i = 0; i < COUNT_OF(PATH_VARIABLES); i++)
        add_folders(&path, getenv(PATH_VARIABLES[i]));

    /* FastRPC takes the path in no other way. Setting it only on a change spares other threads. */
    for (size_t i = 0; i < COUNT_OF(PATH_VARIABLES); i++) {
        const char *old = getenv(PATH_VARIABLES[i]);
        if ((!old || strcmp(old, path.text) != 0) && setenv(PATH_VARIABLES[i], path.text, 1) != 0)
            return fail(error, SINEW_OUT_OF_MEMORY, "cannot set %s", PATH_VARIABLES[i]);
    }
    return true;
}

bool fastrpc_load(FastRpc *rpc, const char *program_folder, Error *error)
{
    /* It is never unloaded, as it keeps threads of its own. Linux may have only the second name. */
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *cause = dlerror();
        Path first_cause = path_format("%s", cause ? cause : "no reason given");
        library = dlopen(path_format("%s.1", LIBRARY).text, RTLD_NOW | RTLD_LOCAL);
        if (!library)
            return fail(error, SINEW_UNSUPPORTED,
                        "no Hexagon NPU was found: cannot load Qualcomm's FastRPC library (%s)",
                        first_cause.text);
    }

    for (size_t i = 0; i < COUNT_OF(SYMBOLS); i++) {
        void *address = dlsym(library, SYMBOLS[i].name);
        if (!address && !SYMBOLS[i].is_optional)
            return fail(error, SINEW_UNSUPPORTED, "%s is too old for the NPU: it lacks %s", LIBRARY,
                        SYMBOLS[i].name);
        memcpy((char *)rpc + SYMBOLS[i].offset, &address, sizeof address);
    }

#ifndef __aarch64__
    if (!rpc->maintain)
        return fail(error, SINEW_UNSUPPORTED,
                    "the NPU needs an AArch64 build, which can maintain the processor's caches");
#endif
    return set_search_path(program_folder, error);
}
