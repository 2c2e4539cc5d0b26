/* The demo's command line. */
#ifndef TABLETOP_OPTIONS_H
#define TABLETOP_OPTIONS_H

#include <sinew.h>

typedef struct options {
    const char *policy;
    const char *animation; /* NULL for none */
    size_t episodes, required_successes, threads;
    sinew_precision precision;
    sinew_device device;
    bool json, help;

    bool streams, real_time;
    sinew_seam seam;
    size_t delay_percent; /* of a chunk's duration */
} options;

extern const char OPTIONS_USAGE[];

/* Prints what is wrong before it returns false. */
bool options_parse(int count, char **arguments, options *parsed);

#endif
