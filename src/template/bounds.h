/* What a template may use. docs/templates.md gives the same figures. */
#ifndef SINEW_TEMPLATE_BOUNDS_H
#define SINEW_TEMPLATE_BOUNDS_H

enum {
    MAX_SOURCE_BYTES = 1 << 20,
    MAX_VARIABLES = 2048,
    MAX_NODES = 50000, /* of the syntax tree. Each name is sought among all the variables */

    /* These three keep the stack under 512 KB. */
    MAX_NESTING = 100, /* of brackets and blocks */
    MAX_HEIGHT = 300,  /* of the syntax tree, which a chain such as a + b + c also raises */
    MAX_DEPTH = 400,   /* of evaluation, through macros and into values */

    MAX_STRING_BYTES = 32 << 20,
    MAX_HEAP_BYTES = 512 << 20,
    MAX_RANGE = 100000, /* as in Jinja's sandbox */

    /* The allowance of steps grows with the input, so a runaway template on a short conversation
     * stops at once. Real templates scan the whole conversation for each message. */
    BASE_STEPS = 20000000,
    STEPS_PER_INPUT_BYTE = 16,
    STEPS_PER_MESSAGE_PAIR = 24,
    MAX_STEPS = 1000000000,
    BYTES_PER_STEP = 16
};

#endif
