#include "driver.h"

#include "../device/shapes.h"
#include "explain.h"
#include "numbers.h"

static bool refused(const struct library *library, const char *function, int status)
{
    const struct driver *driver = (const struct driver *)library;
    const char *name = nullptr;
    if (!driver->cuGetErrorName || driver->cuGetErrorName(status, &name) != 0 || !name)
        trial_fail(library->trial, "%s returned %d", function, status);
    else
        trial_fail(library->trial, "%s returned %d (%s)", function, status, name);
    explain_code(library->trial, status);
    return false;
}

bool driver_open(struct trial *trial, struct driver *driver)
{
    static const struct library_spec spec = {.stem = "libcuda", .functions = DRIVER_FUNCTIONS(API_NAME)};
    if (!library_open(trial, &spec, &driver->library))
        return false;
    driver->library.refused = refused;
    return true;
}

/* The primary context is the one that the runtime uses too, so a worker pays for only one. */
static bool enter_context(const struct driver *driver)
{
    int device = 0;
    void *context = nullptr;
    return CALL(driver, cuInit, 0) && CALL(driver, cuDeviceGet, &device, 0) &&
           CALL(driver, cuDevicePrimaryCtxRetain, &context, device) && CALL(driver, cuCtxSetCurrent, context);
}

bool driver_run_hello(struct trial *trial, const void *code)
{
    struct driver driver = {};
    void *module = nullptr;
    void *kernel = nullptr;
    unsigned long long out = 0;
    void *arguments[] = {&out};
    char text[HELLO_THREADS] = "";

    return driver_open(trial, &driver) && enter_context(&driver) &&
           CALL(&driver, cuModuleLoadData, &module, code) &&
           CALL(&driver, cuModuleGetFunction, &kernel, module, "hello") &&
           CALL(&driver, cuMemAlloc_v2, &out, sizeof text) &&
           CALL(&driver, cuMemcpyHtoD_v2, out, text, sizeof text) &&
           CALL(&driver, cuLaunchKernel, kernel, 1, 1, 1, HELLO_THREADS, 1, 1, 0, nullptr, arguments,
                nullptr) &&
           CALL(&driver, cuMemcpyDtoH_v2, text, out, sizeof text) &&
           expect_bytes(trial, "the greeting", text, HELLO_TEXT, sizeof HELLO_TEXT);
}
