/* Why the arm may not be moving, in plain words. */
#ifndef SINEW_SERVER_MONITOR_FINDINGS_H
#define SINEW_SERVER_MONITOR_FINDINGS_H

#include "server/monitor/snapshot.h"
#include "server/state_range.h"

/* The server at one moment. */
typedef struct {
    Phase phase;
    const sinew_model_info *info; /* NULL unless it is ready */
    bool serves_language;
    Url url;
    size_t clients, jobs, fps;
    double now;
    Glimpse seen;
} Situation;

typedef struct {
    const char *kind;
    const char *level; /* "good", "waiting" or "bad" */
    char title[120], detail[1200];
} Finding;

enum {
    MAX_FINDINGS = 8
};

/* There is at least one, and the first is the verdict. */
typedef struct {
    Finding items[MAX_FINDINGS];
    size_t count;
} Findings;

void diagnose(const Situation *situation, Findings *findings);

/* The actions that are executed from one chunk, and how long they last. */
size_t budget_rows(const Situation *situation);
double budget_seconds(const Situation *situation);

/* NULL if there is none, or the last state cannot be held against it. */
const sinew_range *range_of_state(const Situation *situation);

/* A refusal may quote what it refuses, which for a language model is somebody's prompt. */
const char *shown_error(const Situation *situation);

#endif
