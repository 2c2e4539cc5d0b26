#include "support/stand_in.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/fixture_test.h"

#include "base/file.h"

#define PREFIX "SINEW_STAND_IN_"

const char *const STAND_IN_STEPS[6] = {"host-weights", "host-inputs", "dsp-weights",
                                       "dsp-inputs",   "dsp-outputs", "host-outputs"};

enum {
    COUNTER_WORDS = sizeof(StandInCounters) / sizeof(uint64_t)
};

static uint64_t *counters;
static bool (*reset)(void);
static Path own_library_path;

const char *stand_in_engine(void)
{
    const char *engine = getenv("SINEW_TEST_ENGINE");
    return engine && strcmp(engine, "qemu") == 0 ? "qemu" : "native";
}

const char *stand_in_folder(const char *engine)
{
    return strcmp(engine, "qemu") == 0 ? BUILD_DIR "/hexagon-sim" : BUILD_DIR "/hexagon-native";
}

static void set_word(const char *variable, const char *word)
{
    setenv(variable, word ? word : "", 1);
}

static void set_number(const char *variable, unsigned number)
{
    set_word(variable, number ? path_format("%u", number).text : NULL);
}

/* Programs inherit the file, and open it again by its number. */
static void share_counters(void)
{
    int file = memfd_create("counters", 0);
    require(file >= 0 && ftruncate(file, sizeof(StandInCounters)) == 0, "cannot make counters");
    counters = mmap(NULL, sizeof(StandInCounters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(counters != MAP_FAILED, "cannot map the counters");
    set_word(PREFIX "COUNTERS", path_format("/proc/self/fd/%d", file).text);
}

/* Once it is loaded, a link finds it by its name alone. */
static void load(void)
{
    const char *path = getenv("LD_LIBRARY_PATH");
    own_library_path = path_format("%s", path ? path : "");
    share_counters();

    void *library = dlopen(BUILD_DIR "/hexagon-native/libcdsprpc.so", RTLD_NOW | RTLD_LOCAL);
    require(library, "cannot load the stand-in: %s", dlerror());
    void *address = dlsym(library, "sinew_stand_in_reset");
    require(address, "the stand-in has no controls");
    memcpy(&reset, &address, sizeof address);
}

void stand_in_start(StandIn settings)
{
    if (!reset)
        load();

    const char *engine = settings.engine ? settings.engine : stand_in_engine();
    const char *rest = own_library_path.text;
    set_word("LD_LIBRARY_PATH",
             path_format("%s%s%s", stand_in_folder(engine), *rest ? ":" : "", rest).text);
    set_word(PREFIX "ENGINE", engine);
    set_number(PREFIX "VERSION", settings.version);
    set_number(PREFIX "HARDWARE_THREADS", settings.hardware_threads);
    set_number(PREFIX "VECTOR_UNITS", settings.vector_units);
    if (settings.has_no_vector_units)
        set_word(PREFIX "VECTOR_UNITS", "0");
    set_word(PREFIX "LACKS", settings.lacks);
    set_word(PREFIX "DROPS", settings.drops);
    set_number(PREFIX "DIES_AT", settings.dies_at);
    set_number(PREFIX "HANGS_AT", settings.hangs_at);
    set_number(PREFIX "DELAY", settings.delay_milliseconds);
    set_number(PREFIX "CORRUPTS", settings.corrupts);
    set_number(PREFIX "CLOSING_BLOCKS", settings.closing_blocks);

    require(reset(), "a bad setting, or another engine or chip while a link is open");
    for (size_t i = 0; i < COUNTER_WORDS; i++)
        __atomic_store_n(&counters[i], 0, __ATOMIC_SEQ_CST);
}

void stand_in_remove(void)
{
    if (!reset)
        return;

    stand_in_start((StandIn){.lacks = "device"});
    set_word("LD_LIBRARY_PATH", own_library_path.text);
}

StandInCounters stand_in_counters(void)
{
    require(counters, "the stand-in has not been started");
    uint64_t words[COUNTER_WORDS];
    for (size_t i = 0; i < COUNTER_WORDS; i++)
        words[i] = __atomic_load_n(&counters[i], __ATOMIC_SEQ_CST);

    StandInCounters copy;
    memcpy(&copy, words, sizeof copy);
    return copy;
}
