/* What GR00T's processors do to a task's text. Text that is not UTF-8 goes on unchanged, for the
 * tokenizer to refuse. */
#ifndef SINEW_MODELS_POLICIES_GROOT_TASK_H
#define SINEW_MODELS_POLICIES_GROOT_TASK_H

#include "models/policy.h"

typedef struct {
    bool is_formal;         /* in lower case, with only letters, numbers and white space */
    bool keeps_underscores; /* even so */
    bool is_listed;         /* as Python prints a list of one string */
} TaskStyle;

void append_styled_task(Prompt *prompt, const char *task, TaskStyle style);

#endif
