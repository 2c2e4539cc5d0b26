/* Loads a model on the NPU, without saying where the NPU's programs are. */
#include <sinew.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    sinew_load_options options = {.size = sizeof options, .device = SINEW_DEVICE_HEXAGON};
    sinew_model *model;
    sinew_error error;
    if (sinew_model_load(argv[argc - 1], &options, &model, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    sinew_model_free(model);
    return 0;
}
