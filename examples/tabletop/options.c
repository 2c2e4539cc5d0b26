#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_EPISODES = 100,
    LARGEST_COUNT = 1000000 /* train.py's seeds start here, so no episode was seen in training */
};

const char OPTIONS_USAGE[] =
    "usage: tabletop POLICY_FOLDER [options]\n"
    "  --episodes N          how many scenes to play (100)\n"
    "  --animation FILE.gif  record the first few of them\n"
    "  --precision f32|i16   the number format of matrix products (i16)\n"
    "  --device NAME         auto, cpu or hexagon (auto)\n"
    "  --threads N           0 for one on each processor (0)\n"
    "  --require N           exit with 1 if fewer episodes succeed (0)\n"
    "  --json                print the results as one object\n"
    "through an action stream at 30 Hz, with any of:\n"
    "  --seam NAME           guided, ensemble, blend or cut (guided)\n"
    "  --delay PERCENT       each prediction takes this share of a chunk's time (0)\n"
    "  --real-time           by the system's clock, and not a simulated one\n";

static const struct option FLAGS[] = {
    {"episodes", required_argument, NULL, 'e'},
    {"animation", required_argument, NULL, 'a'},
    {"precision", required_argument, NULL, 'p'},
    {"device", required_argument, NULL, 'd'},
    {"threads", required_argument, NULL, 't'},
    {"require", required_argument, NULL, 'r'},
    {"seam", required_argument, NULL, 's'},
    {"delay", required_argument, NULL, 'l'},
    {"real-time", no_argument, NULL, 'w'},
    {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const char *const PRECISIONS[] = {"f32", "i16", NULL};
static const char *const DEVICES[] = {"auto", "cpu", "hexagon", NULL};
static const char *const SEAMS[] = {"guided", "ensemble", "blend", "cut", NULL};

static bool parse_count(const char *flag, const char *text, size_t least, size_t *count)
{
    char *end;
    *count = strtoul(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && *count >= least && *count <= LARGEST_COUNT)
        return true;

    fprintf(stderr, "tabletop: %s is \"%s\"; give a whole number from %zu to %d\n", flag, text,
            least, LARGEST_COUNT);
    return false;
}

/* The names end with NULL, and stand for the values of an enum from `first` on. */
static bool parse_choice(const char *flag, const char *text, const char *const *names,
                         unsigned first, unsigned *value)
{
    for (unsigned index = 0; names[index]; index++) {
        *value = first + index;
        if (strcmp(text, names[index]) == 0)
            return true;
    }

    fprintf(stderr, "tabletop: %s is \"%s\"; give %s", flag, text, *names);
    while (*++names)
        fprintf(stderr, "%s%s", names[1] ? ", " : " or ", *names);
    fputc('\n', stderr);
    return false;
}

static bool parse_flag(int flag, const char *value, options *parsed)
{
    parsed->streams |= flag == 's' || flag == 'l' || flag == 'w';
    switch (flag) {
    case 's':
        return parse_choice("--seam", value, SEAMS, SINEW_SEAM_GUIDED, &parsed->seam);
    case 'l':
        return parse_count("--delay", value, 0, &parsed->delay_percent);
    case 'w':
        parsed->real_time = true;
        return true;
    case 'e':
        return parse_count("--episodes", value, 1, &parsed->episodes);
    case 't':
        return parse_count("--threads", value, 0, &parsed->threads);
    case 'r':
        return parse_count("--require", value, 0, &parsed->required_successes);
    case 'p':
        return parse_choice("--precision", value, PRECISIONS, SINEW_PRECISION_F32,
                            &parsed->precision);
    case 'd':
        return parse_choice("--device", value, DEVICES, SINEW_DEVICE_AUTO, &parsed->device);
    case 'a':
        parsed->animation = value;
        return true;
    case 'j':
        parsed->json = true;
        return true;
    case 'h':
        parsed->help = true;
        return true;
    default:
        return false; /* getopt_long has said why */
    }
}

bool options_parse(int count, char **arguments, options *parsed)
{
    *parsed = (options){.episodes = DEFAULT_EPISODES};

    int flag;
    while ((flag = getopt_long(count, arguments, "h", FLAGS, NULL)) != -1) {
        if (!parse_flag(flag, optarg, parsed))
            return false;
    }

    if (optind != count - 1 && !parsed->help) {
        fputs(OPTIONS_USAGE, stderr);
        return false;
    }
    parsed->policy = arguments[optind];
    return true;
}
