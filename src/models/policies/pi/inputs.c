#include "models/policies/pi/inputs.h"

#include <math.h>

#include "models/shared/expert.h"
#include "text/text.h"

#define PROMPT_START "Task: "
#define PROMPT_STATE ", State:"
#define PROMPT_END ";\nAction: "

enum {
    HALF_OF_BINS = 128
};

Layout pi_fit_frame(const PiConfig *c, const Picture *picture, const char *camera, Error *error)
{
    Layout layout = fit_frame(picture, c->canvas, camera, error);
    if (c->version != PI_LEROBOT_0_3) {
        layout.left /= 2;
        layout.top /= 2;
        layout.clamps = picture->width != c->canvas.width || picture->height != c->canvas.height;
    }

    /* 0.4 pads and clamps as if the frame already ran from -1 to 1, so its tower sees -3. */
    if (c->version == PI_LEROBOT_0_4)
        layout.margin = -1;
    return layout;
}

size_t pi05_prompt_bytes(const PiConfig *c)
{
    return sizeof(PROMPT_START PROMPT_STATE PROMPT_END) + c->state_width * strlen(" 255");
}

/* Each step is exact, which floor(128 (x + 1)) would not be just below an edge. */
static int state_bin(float x)
{
    if (x < -1)
        return -1;
    return x < 1 ? (int)floorf(HALF_OF_BINS * x) + HALF_OF_BINS : 2 * HALF_OF_BINS - 1;
}

void pi05_write_prompt(const PiConfig *c, const char *task, const float *state, size_t size,
                       Prompt *prompt)
{
    prompt_format(prompt, PROMPT_START);
    Text words = text_stripped(text_of(task));
    for (const char *byte = words.bytes; byte < words.bytes + words.length; byte++)
        prompt_append(prompt, *byte == '_' || *byte == '\n' ? " " : byte, 1);

    prompt_format(prompt, PROMPT_STATE);
    for (size_t i = 0; i < c->state_width; i++)
        prompt_format(prompt, " %d", state_bin(i < size ? state[i] : 0));
    prompt_format(prompt, PROMPT_END);
}
