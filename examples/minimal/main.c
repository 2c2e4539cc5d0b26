/* Prints the demo policy's next action. Give it the folder examples/tabletop/policy. */
#include <sinew.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static uint8_t pixels[64 * 64 * 3]; /* from the camera */
    float state[4] = {32, 32, 0, 0}, action[3];
    sinew_frame frame = {.camera = "top", .pixels = pixels, .width = 64, .height = 64};
    sinew_observation observation = {.size = sizeof observation,
                                     .frames = &frame,
                                     .frame_count = 1,
                                     .state = state,
                                     .state_size = 4,
                                     .task = "put the red block in the blue bowl"};

    sinew_error error;
    sinew_model *model = NULL;
    sinew_session *session = NULL;
    if (sinew_model_load(argc > 1 ? argv[1] : "examples/tabletop/policy", NULL, &model, &error) ||
        sinew_session_create(model, NULL, &session, &error) ||
        sinew_next_action(session, &observation, action, 3, &error))
        fprintf(stderr, "%s\n", error.message);
    else
        printf("%.9g %.9g %.9g\n", action[0], action[1], action[2]);

    sinew_session_free(session);
    sinew_model_free(model);
    return error.status != SINEW_OK;
}
