#include "driver/settings.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wire/command.h"

#define PREFIX "SINEW_STAND_IN_"

static const char *const ENGINES[] = {"native", "qemu", NULL};
static const char *const LACKS[] = {
    "device", "unsigned-domain",  "programs", "weak-imports", "votes",
    "kill",   "current-programs", NULL};
static const char *const DROPS[] = {"host-weights", "host-inputs",  "dsp-weights", "dsp-inputs",
                                    "dsp-outputs",  "host-outputs", NULL};
static const struct {
    Maintenance step;
    RegionRole role;
} DROPPED[] = {{HOST_CLEAN, REGION_WEIGHTS},     {HOST_CLEAN, REGION_INPUTS},
               {DSP_INVALIDATE, REGION_WEIGHTS}, {DSP_INVALIDATE, REGION_INPUTS},
               {DSP_FLUSH, REGION_OUTPUTS},      {HOST_INVALIDATE, REGION_OUTPUTS}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Settings current;
static uint64_t *counters;

static void refuse(Settings *fresh, const char *variable)
{
    fprintf(stderr, "stand-in: %s cannot be '%s'\n", variable, getenv(variable));
    fresh->is_valid = false;
}

static uint32_t number(Settings *fresh, const char *variable, uint32_t usual)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return usual;

    char *end;
    unsigned long value = strtoul(text, &end, 10);
    if (*end || value > INT32_MAX)
        refuse(fresh, variable);
    return (uint32_t)value;
}

/* The index of the variable's word, or -1 if it has none. */
static int choice(Settings *fresh, const char *variable, const char *const *words)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return -1;

    for (int i = 0; words[i]; i++)
        if (strcmp(text, words[i]) == 0)
            return i;
    refuse(fresh, variable);
    return -1;
}

Settings settings_from_environment(void)
{
    Settings fresh = {.is_valid = true};
    int engine = choice(&fresh, PREFIX "ENGINE", ENGINES);
    fresh.hardware.is_qemu = engine < 0 ? PREFERS_QEMU : engine == 1;
    fresh.hardware.version = number(&fresh, PREFIX "VERSION", 73);
    fresh.hardware.hardware_threads = number(&fresh, PREFIX "HARDWARE_THREADS", 8);
    fresh.hardware.vector_units = number(&fresh, PREFIX "VECTOR_UNITS", 6);
    int lack = choice(&fresh, PREFIX "LACKS", LACKS);
    if (lack >= 0)
        fresh.hardware.lacks[lack] = true;

    int drop = choice(&fresh, PREFIX "DROPS", DROPS);
    if (drop >= 0) {
        fresh.dropped_step = DROPPED[drop].step;
        fresh.dropped_role = DROPPED[drop].role;
    }
    fresh.dies_at = number(&fresh, PREFIX "DIES_AT", 0);
    fresh.hangs_at = number(&fresh, PREFIX "HANGS_AT", 0);
    fresh.delay_milliseconds = number(&fresh, PREFIX "DELAY", 0);
    fresh.corrupts = number(&fresh, PREFIX "CORRUPTS", 0);
    fresh.closing_blocks = number(&fresh, PREFIX "CLOSING_BLOCKS", 0);
    return fresh;
}

static uint64_t *map_counters(void)
{
    const char *path = getenv(PREFIX "COUNTERS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;

    void *bytes = MAP_FAILED;
    if (lseek(file, 0, SEEK_END) == sizeof(StandInCounters))
        bytes = mmap(NULL, sizeof(StandInCounters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return bytes == MAP_FAILED ? NULL : bytes;
}

void settings_adopt(const Settings *fresh)
{
    pthread_mutex_lock(&lock);
    current = *fresh;
    if (counters)
        munmap(counters, sizeof(StandInCounters));
    counters = map_counters();
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void read_first_settings(void)
{
    Settings first = settings_from_environment();
    settings_adopt(&first);
}

Settings settings(void)
{
    pthread_mutex_lock(&lock);
    Settings copy = current;
    pthread_mutex_unlock(&lock);
    return copy;
}

void count(size_t counter, uint64_t amount)
{
    pthread_mutex_lock(&lock);
    if (counters)
        __atomic_fetch_add(&counters[counter / sizeof *counters], amount, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&lock);
}
