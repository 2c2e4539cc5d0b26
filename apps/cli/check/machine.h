/* What a bug report needs to know of this machine. None of it names a host or a person. */
#ifndef SINEW_CLI_CHECK_MACHINE_H
#define SINEW_CLI_CHECK_MACHINE_H

enum {
    MAX_FACTS = 16
};

typedef struct {
    const char *name;
    char value[200];
} Fact;

typedef struct {
    Fact items[MAX_FACTS];
    unsigned count;
} Facts;

/* Whatever cannot be read is left out. */
Facts machine_facts(void);

#endif
