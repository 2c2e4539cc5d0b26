/* A LeRobot folder's policy, on a robot with other cameras. */
#ifndef SINEW_TESTS_MANY_CAMERAS_H
#define SINEW_TESTS_MANY_CAMERAS_H

#include <stddef.h>

/* Rewrites the config and the preprocessor for cameras "c0", "c1" and so on, which are not
 * normalised. It suits a policy that has no weights for each camera, such as ACT and SmolVLA. */
void declare_cameras(const char *folder, size_t count, size_t width, size_t height);

#endif
