/* cuSOLVER: an LU solve of a system whose answer the CPU chose. */
#include "../api/libraries.h"
#include "../cuda/numbers.h"
#include "../cuda/runtime.h"
#include "checks.h"

enum {
    CUBLAS_CONSTANTS(API_CONSTANT)
};

struct cusolver {
    struct library library;
    CUSOLVER_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libcusolver",
    .functions = CUSOLVER_FUNCTIONS(API_NAME),
    .get_property = "cusolverGetProperty",
};

enum {
    UNKNOWNS = 64,
    MATRIX_ELEMENTS = UNKNOWNS * UNKNOWNS,
};

/* Overwrites `right` with the solution. */
static bool solve(struct trial *trial, const struct cusolver *cusolver, void *matrix, void *right)
{
    const int n = UNKNOWNS;
    void *handle = nullptr;
    void *workspace = nullptr;
    void *pivots = nullptr;
    void *info = nullptr;
    int floats = 0;
    return CALL(cusolver, cusolverDnCreate, &handle) &&
           CALL(cusolver, cusolverDnSgetrf_bufferSize, handle, n, n, matrix, n, &floats) &&
           runtime_alloc(trial, &workspace, ((size_t)floats + 1) * sizeof(float)) &&
           runtime_alloc(trial, &pivots, UNKNOWNS * sizeof(int)) &&
           runtime_alloc(trial, &info, sizeof(int)) &&
           CALL(cusolver, cusolverDnSgetrf, handle, n, n, matrix, n, workspace, pivots, info) &&
           CALL(cusolver, cusolverDnSgetrs, handle, CUBLAS_OP_N, n, 1, matrix, n, pivots, right, n, info);
}

bool check_cusolver(struct trial *trial)
{
    /* Column-major. A heavy diagonal keeps it well conditioned. */
    float *matrix = random_units(trial, MATRIX_ELEMENTS, 1);
    const float *solution = random_units(trial, UNKNOWNS, 2);
    float right[UNKNOWNS] = {};
    for (size_t column = 0; column < UNKNOWNS; column++) {
        matrix[column * UNKNOWNS + column] = UNKNOWNS;
        for (size_t row = 0; row < UNKNOWNS; row++)
            right[row] += matrix[column * UNKNOWNS + row] * solution[column];
    }

    struct cusolver cusolver = {};
    void *device_matrix = nullptr;
    void *device_right = nullptr;
    return library_open(trial, &spec, &cusolver.library) && runtime_open(trial) &&
           runtime_upload(trial, &device_matrix, matrix, MATRIX_ELEMENTS * sizeof *matrix) &&
           runtime_upload(trial, &device_right, right, sizeof right) &&
           solve(trial, &cusolver, device_matrix, device_right) &&
           runtime_expect_floats(trial, "the solution", device_right, solution, UNKNOWNS, 1e-3F) &&
           trial_pass(trial, "cuSOLVER %s: the solution of %d equations matches the CPU's",
                      cusolver.library.version, UNKNOWNS);
}
