/* cuSPARSE: a sparse matrix times a vector. */
#include "../api/libraries.h"
#include "../cuda/numbers.h"
#include "../cuda/runtime.h"
#include "checks.h"

enum {
    CUSPARSE_CONSTANTS(API_CONSTANT)
};

struct cusparse {
    struct library library;
    CUSPARSE_FUNCTIONS(API_POINTER)
    CUSPARSE_OLD_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libcusparse",
    .functions = CUSPARSE_FUNCTIONS(API_NAME) CUSPARSE_OLD_FUNCTIONS(API_NAME),
    .status_name = "cusparseGetErrorName",
    .get_property = "cusparseGetProperty",
};

enum {
    ROWS = 1024,
    PER_ROW = 8,
    ENTRIES = ROWS * PER_ROW,
};

/* y = matrix * x, with the matrix in CSR form. All are on the device. */
struct product {
    void *row_starts, *columns, *values, *x, *y;
};

static const float one = 1;
static const float zero = 0;

static bool multiply_until_cuda_10(const struct cusparse *cusparse, void *handle,
                                   const struct product *product)
{
    void *matrix = nullptr;
    return CALL(cusparse, cusparseCreateMatDescr, &matrix) &&
           CALL(cusparse, cusparseScsrmv, handle, CUSPARSE_OPERATION_NON_TRANSPOSE, ROWS, ROWS, ENTRIES, &one,
                matrix, product->values, product->row_starts, product->columns, product->x, &zero,
                product->y);
}

static bool multiply(struct trial *trial, const struct cusparse *cusparse, const struct product *product)
{
    void *handle = nullptr;
    if (!CALL(cusparse, cusparseCreate, &handle))
        return false;
    if (cusparse->cusparseScsrmv)
        return multiply_until_cuda_10(cusparse, handle, product);

    void *matrix = nullptr;
    void *x = nullptr;
    void *y = nullptr;
    void *workspace = nullptr;
    size_t size = 0;
    return CALL(cusparse, cusparseCreateCsr, &matrix, ROWS, ROWS, ENTRIES, product->row_starts,
                product->columns, product->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F) &&
           CALL(cusparse, cusparseCreateDnVec, &x, ROWS, product->x, CUDA_R_32F) &&
           CALL(cusparse, cusparseCreateDnVec, &y, ROWS, product->y, CUDA_R_32F) &&
           CALL(cusparse, cusparseSpMV_bufferSize, handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x,
                &zero, y, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, &size) &&
           (size == 0 || runtime_alloc(trial, &workspace, size)) &&
           CALL(cusparse, cusparseSpMV, handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y,
                CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, workspace);
}

bool check_cusparse(struct trial *trial)
{
    const int stride = ROWS / PER_ROW;
    const float *values = random_units(trial, ENTRIES, 1);
    const float *x = random_units(trial, ROWS, 2);
    int row_starts[ROWS + 1] = {};
    int columns[ENTRIES];
    float want[ROWS] = {};
    for (int entry = 0; entry < ENTRIES; entry++) {
        int row = entry / PER_ROW;
        row_starts[row + 1] = entry + 1;
        columns[entry] = entry % PER_ROW * stride + row % stride;
        want[row] += values[entry] * x[columns[entry]];
    }

    struct cusparse cusparse = {};
    struct product product = {};
    return library_open(trial, &spec, &cusparse.library) && runtime_open(trial) &&
           runtime_upload(trial, &product.row_starts, row_starts, sizeof row_starts) &&
           runtime_upload(trial, &product.columns, columns, sizeof columns) &&
           runtime_upload(trial, &product.values, values, ENTRIES * sizeof *values) &&
           runtime_upload(trial, &product.x, x, ROWS * sizeof *x) &&
           runtime_alloc(trial, &product.y, sizeof want) && multiply(trial, &cusparse, &product) &&
           runtime_expect_floats(trial, "the product", product.y, want, ROWS, 0) &&
           trial_pass(trial, "cuSPARSE %s: a sparse product matches the CPU's", cusparse.library.version);
}
