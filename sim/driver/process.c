#include "driver/process.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/service.h"
#include "driver/views.h"

#ifndef EM_QDSP6
#define EM_QDSP6 164
#endif

enum {
    DESCRIPTOR_END = FIRST_CHANNEL + CHANNEL_COUNT
};

static pid_t shell, parent;
static int sockets[DESCRIPTOR_END]; /* our ends, by the shell's numbers; 0 if there is none */
static bool is_served[CHANNEL_COUNT];
static pthread_t service;
static atomic_int exchanges;

/* The engines' folders are side by side, and this library is in one of them. */
static bool engine_file(const Hardware *hardware, const char *name, char *path)
{
    Dl_info self;
    char library[PATH_MAX];
    if (!dladdr(&shell, &self) || !realpath(self.dli_fname, library))
        return false;

    *strrchr(library, '/') = '\0';
    const char *other = hardware->is_qemu ? "/../hexagon-sim" : "/../hexagon-native";
    const char *step = hardware->is_qemu == PREFERS_QEMU ? "" : other;
    return snprintf(path, PATH_MAX, "%s%s/%s", library, step, name) < PATH_MAX;
}

static bool is_candidate(const Hardware *hardware, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;

    Elf32_Ehdr header;
    bool is_elf = read(file, &header, sizeof header) == sizeof header &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    close(file);
    return !is_elf || (header.e_machine == EM_QDSP6) == hardware->is_qemu;
}

bool process_find_program(const Hardware *hardware, const char *name, char *path)
{
    const char *list = getenv("DSP_LIBRARY_PATH");
    for (size_t size; list && *list; list += size + (list[size] == ';')) {
        size = strcspn(list, ";");
        if (snprintf(path, PATH_MAX, "%.*s/%s", (int)size, list, name) < PATH_MAX &&
            is_candidate(hardware, path))
            return true;
    }
    return !hardware->lacks[LACKS_PROGRAMS] && engine_file(hardware, name, path) &&
           is_candidate(hardware, path);
}

static bool spawn(const Hardware *hardware, const posix_spawn_file_actions_t *files)
{
    char path[PATH_MAX];
    bool is_bare = hardware->lacks[LACKS_WEAK_IMPORTS];
    if (!engine_file(hardware, is_bare ? "bare-shell" : "shell", path))
        return false;

    /* In a group of its own, it does not get the terminal's interrupts, just as a DSP does not. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    /* -cpu only skips a check of the ELF's flags, which an older QEMU does not know. */
    char *emulated[] = {"qemu-hexagon", "-cpu", "v67", path, NULL};
    char **words = hardware->is_qemu ? emulated : emulated + 3;
    int problem = access(path, X_OK) ? errno : 0;
    if (!problem)
        problem = posix_spawnp(&shell, words[0], files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    if (problem)
        fprintf(stderr, "stand-in: cannot run %s%s: %s\n", hardware->is_qemu ? "qemu-hexagon " : "",
                path, strerror(problem));
    return !problem;
}

/* Returns the shell's end, above all of the numbers that it will be moved to, or -1. */
static int make_descriptor(int number, int view)
{
    if (number == DSP_VIEW)
        return fcntl(view, F_DUPFD_CLOEXEC, DESCRIPTOR_END);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;

    sockets[number] = ends[0];
    int theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, DESCRIPTOR_END);
    close(ends[1]);
    return theirs;
}

static bool start_shell(const Hardware *hardware, int view)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int theirs[DESCRIPTOR_END];
    bool is_ready = true;
    for (int number = LIFELINE; number < DESCRIPTOR_END; number++) {
        theirs[number] = make_descriptor(number, view);
        is_ready &= posix_spawn_file_actions_adddup2(&files, theirs[number], number) == 0;
    }

    bool has_started = is_ready && spawn(hardware, &files);
    posix_spawn_file_actions_destroy(&files);
    for (int number = LIFELINE; number < DESCRIPTOR_END; number++)
        close(theirs[number]);
    return has_started;
}

static void *serve(void *unused)
{
    service_run(sockets[SERVICE], shell);
    return unused;
}

static bool start_service(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int problem = pthread_create(&service, NULL, serve, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !problem;
}

static void release(void)
{
    while (shell && waitpid(shell, NULL, 0) < 0 && errno == EINTR)
        continue;
    shell = 0;

    for (int number = LIFELINE; number < DESCRIPTOR_END; number++)
        if (sockets[number])
            close(sockets[number]);
    memset(sockets, 0, sizeof sockets);
    memset(is_served, 0, sizeof is_served);
    views_end_process();
}

bool process_start(const Hardware *hardware)
{
    parent = getpid();
    int view = views_begin_process();
    if (view >= 0 && start_shell(hardware, view) && start_service()) {
        COUNT(processes);
        return true;
    }

    process_kill();
    release();
    return false;
}

void process_kill(void)
{
    if (shell)
        kill(shell, SIGKILL);
}

void process_stop(void)
{
    if (!shell)
        return;

    process_kill();
    pthread_join(service, NULL);
    while (atomic_load(&exchanges))
        usleep(100);
    release();
}

/* If the program dies instead, the shell sees its lifeline end. */
__attribute__((destructor)) static void stop_at_exit(void)
{
    if (parent == getpid())
        process_stop();
}

void process_reserve(size_t channel)
{
    uint8_t index = (uint8_t)channel;
    if (!is_served[channel])
        send(sockets[LIFELINE], &index, 1, MSG_NOSIGNAL);
    is_served[channel] = true;
    atomic_fetch_add(&exchanges, 1);
}

int process_exchange(size_t channel, Parcel *parcel)
{
    int socket = sockets[FIRST_CHANNEL + channel];
    service_begin_call(channel, parcel);
    ssize_t size = send(socket, parcel, sizeof *parcel, MSG_NOSIGNAL);
    if (size == sizeof *parcel) {
        do
            size = recv(socket, parcel, sizeof *parcel, 0);
        while (size < 0 && errno == EINTR);
    }
    service_end_call(channel);
    atomic_fetch_sub(&exchanges, 1);
    return size == sizeof *parcel ? parcel->code : CODE_PROCESS_ENDED;
}
