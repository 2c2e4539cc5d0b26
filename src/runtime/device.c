#include "runtime/device.h"

#include <math.h>
#include <stdio.h>

#include "backend/hexagon/regions.h"

bool check_device_options(const sinew_load_options *options, Error *error)
{
    if ((unsigned)options->device > SINEW_DEVICE_HEXAGON)
        return fail(error, SINEW_UNSUPPORTED, "unknown device %d", (int)options->device);
    if (options->device == SINEW_DEVICE_HEXAGON && options->precision == SINEW_PRECISION_F32)
        return fail(error, SINEW_UNSUPPORTED,
                    "the NPU has no f32 products; choose i16 or i8, or run on the CPU");
    if (options->npu_threads > MOST_DSP_THREADS)
        return fail(error, SINEW_BAD_INPUT, "%zu NPU threads were asked for, but %d is the most",
                    options->npu_threads, MOST_DSP_THREADS);
    if (options->npu_pool_bytes > MOST_POOL_BYTES)
        return fail(error, SINEW_BAD_INPUT,
                    "a pool of %zu bytes was asked for, but the NPU can address at most 3 GiB",
                    options->npu_pool_bytes);
    if (!isfinite(options->npu_timeout_seconds) || options->npu_timeout_seconds < 0)
        return fail(error, SINEW_BAD_INPUT,
                    "the NPU's timeout is %g seconds, but it must be finite and not negative",
                    options->npu_timeout_seconds);
    return true;
}

void device_close(Device *device)
{
    link_close(device->link);
    device->link = NULL;
}

void device_fall_back(Device *device, const char *reason)
{
    snprintf(device->reason, sizeof device->reason, "%s", reason);
    device_close(device);
}

void device_judge(Device *device, SelfTest test)
{
    bool is_right = test.i16_error <= MOST_I16_ERROR && test.i8_error <= MOST_I8_ERROR;
    bool is_faster = test.npu_seconds < test.cpu_seconds;
    device->passed_test = is_right;
    if (is_right)
        snprintf(device->reason, sizeof device->reason,
                 "the NPU's self-test was right %s: %.2f ms against the CPU's %.2f ms",
                 is_faster ? "and faster" : "but slower", 1e3 * test.npu_seconds,
                 1e3 * test.cpu_seconds);
    else
        snprintf(device->reason, sizeof device->reason,
                 "the NPU's self-test was wrong: off by %.1e in i16 and %.1e in i8, where %.0e and "
                 "%.0e are allowed",
                 test.i16_error, test.i8_error, MOST_I16_ERROR, MOST_I8_ERROR);

    if (!is_right || !is_faster)
        device_close(device);
}

static Link *open_link(const sinew_load_options *options, Error *error)
{
    LinkSettings settings = {.threads = options->npu_threads,
                             .flushes_everything = options->npu_flush_everything,
                             .timeout_seconds = options->npu_timeout_seconds,
                             .program_folder = options->npu_program_folder};
    return link_open(&settings, error);
}

/* Only the caller's own mistake, such as too many threads, is an error. */
static bool try_npu(Device *device, const sinew_load_options *options,
                    const ProgramOptions *compile, Error *error)
{
    Error cause = {0};
    SelfTest test;
    device->link = open_link(options, &cause);
    if (!device->link) {
        device_fall_back(device, cause.message);
        return cause.status != SINEW_BAD_INPUT || fail(error, cause.status, "%s", cause.message);
    }

    if (self_test_run(&test, device->link, &compile->cpu.kernels, compile->pool, &cause)) {
        device_judge(device, test);
    } else {
        snprintf(device->reason, sizeof device->reason, "the NPU's self-test failed: %.900s",
                 cause.message);
        device_close(device);
    }
    return true;
}

bool device_choose(Device *device, const sinew_load_options *options, const ProgramOptions *compile,
                   Error *error)
{
    size_t pool_bytes = options->npu_pool_bytes ? options->npu_pool_bytes : DEFAULT_POOL_BYTES;
    *device = (Device){.pool_bytes = pool_bytes, .reason = "asked for"};

    if (options->device == SINEW_DEVICE_HEXAGON)
        device->link = open_link(options, error);
    else if (options->device == SINEW_DEVICE_AUTO && options->precision == SINEW_PRECISION_F32)
        device_fall_back(device, "only the CPU has f32");
    else if (options->device == SINEW_DEVICE_AUTO)
        return try_npu(device, options, compile, error);
    return !failed(error);
}
