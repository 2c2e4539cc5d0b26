/* Chooses between the CPU and the NPU. */
#ifndef SINEW_RUNTIME_DEVICE_H
#define SINEW_RUNTIME_DEVICE_H

#include "runtime/self_test.h"

typedef struct {
    struct Link *link; /* NULL for the CPU */
    size_t pool_bytes;
    bool passed_test;
    char reason[sizeof(Error)];
} Device;

bool check_device_options(const sinew_load_options *options, Error *error);

/* `compile` has the CPU and the threads that the NPU must beat. Close it even after an error. */
bool device_choose(Device *device, const sinew_load_options *options, const ProgramOptions *compile,
                   Error *error);

/* Keeps the link only if the test shows the NPU both right and faster, and gives the reason. */
void device_judge(Device *device, SelfTest test);

/* Closes the link, if there is one. */
void device_close(Device *device);
void device_fall_back(Device *device, const char *reason);

#endif
