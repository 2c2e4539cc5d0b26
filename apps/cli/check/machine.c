#include "cli/check/machine.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sizes.h"

static const struct {
    const char *name, *path;
} FILES[] = {{"board", "/sys/firmware/devicetree/base/model"},
             {"compatible", "/sys/firmware/devicetree/base/compatible"},
             {"soc_family", "/sys/devices/soc0/family"},
             {"soc", "/sys/devices/soc0/machine"},
             {"soc_id", "/sys/devices/soc0/soc_id"},
             {"soc_revision", "/sys/devices/soc0/revision"}};

/* The last is the node of Qualcomm's own Android kernels. */
static const char *const NODES[] = {"/dev/fastrpc-cdsp", "/dev/fastrpc-cdsp-secure",
                                    "/dev/dma_heap/system", "/dev/adsprpc-smd"};

static void add_fact(Facts *facts, const char *name, const char *value)
{
    Fact *fact = &facts->items[facts->count++];
    fact->name = name;
    snprintf(fact->value, sizeof fact->value, "%.199s", value);
    make_printable(fact->value);
}

static void add_file(Facts *facts, const char *name, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return;

    char text[sizeof facts->items->value];
    size_t length = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    while (length > 0 && (text[length - 1] == '\0' || text[length - 1] == '\n'))
        length--;

    /* The device tree parts the items of a list with zeros. */
    for (size_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = ' ';
    text[length] = '\0';
    if (length > 0)
        add_fact(facts, name, text);
}

static void add_nodes(Facts *facts)
{
    Listing nodes = {0};
    for (size_t i = 0; i < COUNT_OF(NODES); i++) {
        bool is_usable = access(NODES[i], R_OK) == 0;
        if (is_usable || errno != ENOENT)
            listing_add(&nodes, "%s%s", NODES[i], is_usable ? "" : " (no permission)");
    }
    add_fact(facts, "device_nodes", nodes.text[0] ? nodes.text : "none of FastRPC's");
}

Facts machine_facts(void)
{
    Facts facts = {0};
    struct utsname system;
    if (uname(&system) == 0) {
        char kernel[sizeof system.sysname + sizeof system.release];
        snprintf(kernel, sizeof kernel, "%s %s", system.sysname, system.release);
        add_fact(&facts, "kernel", kernel);
        add_fact(&facts, "machine", system.machine);
    }

    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        add_file(&facts, FILES[i].name, FILES[i].path);
    add_nodes(&facts);
    return facts;
}
