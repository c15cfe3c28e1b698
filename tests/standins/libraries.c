/* Stands in for each of NVIDIA's libraries, of the release RUNTIME_VERSION. */
#include "../../kernels/api/libraries.h"
#include "gpu.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifndef RUNTIME_VERSION
#define RUNTIME_VERSION 13000
#endif

CUBLAS_FUNCTIONS(DECLARE)
CUDNN_FUNCTIONS(DECLARE)
CUFFT_FUNCTIONS(DECLARE)
CURAND_FUNCTIONS(DECLARE)
CUSOLVER_FUNCTIONS(DECLARE)
CUSPARSE_FUNCTIONS(DECLARE)
CUSPARSE_OLD_FUNCTIONS(DECLARE)
NVRTC_FUNCTIONS(DECLARE)
NCCL_FUNCTIONS(DECLARE)

#define GIVES_VERSION(name)                                                                                  \
    int name(int part, int *value);                                                                          \
    int name(int part, int *value)                                                                           \
    {                                                                                                        \
        *value = part + 1;                                                                                   \
        return 0;                                                                                            \
    }

GIVES_VERSION(cublasGetProperty)
GIVES_VERSION(cudnnGetProperty)
GIVES_VERSION(cufftGetProperty)
GIVES_VERSION(curandGetProperty)
GIVES_VERSION(cusolverGetProperty)
GIVES_VERSION(cusparseGetProperty)

DOES_NOTHING(cublasCreate_v2, void **handle)
DOES_NOTHING(cublasSetMathMode, void *handle, int mode)

int cublasSgemm_v2(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha, const void *a,
                   int lda, const void *b, int ldb, const void *beta, void *c, int ldc)
{
    multiply_floats(b, a, c, (size_t)n);
    return fault_in(__func__, c, sizeof(float) * n * 8);
}

int cublasHgemm(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha, const void *a,
                int lda, const void *b, int ldb, const void *beta, void *c, int ldc)
{
    float *wide = malloc(sizeof *wide * n * n);
    multiply_halves(b, a, wide, (size_t)n);
    for (int i = 0; i < n * n; i++)
        ((uint16_t *)c)[i] = half_of(wide[i]);
    free(wide);
    return fault_in(__func__, c, sizeof(uint16_t) * n * 8);
}

struct shape {
    int count, channels, height, width;
};

static int create_shape(void **shape)
{
    *shape = malloc(sizeof(struct shape));
    return 0;
}

DOES_NOTHING(cudnnCreate, void **handle)
DOES_NOTHING(cudnnCreateConvolutionDescriptor, void **convolution)
DOES_NOTHING(cudnnSetConvolution2dDescriptor, void *convolution, int pad_y, int pad_x, int stride_y,
             int stride_x, int dilation_y, int dilation_x, int mode, int type)
DOES_NOTHING(cudnnGetConvolutionForwardWorkspaceSize, void *handle, void *x, void *w, void *convolution,
             void *y, int algorithm, size_t *size)

int cudnnCreateTensorDescriptor(void **tensor)
{
    return create_shape(tensor);
}

int cudnnCreateFilterDescriptor(void **filter)
{
    return create_shape(filter);
}

int cudnnSetTensor4dDescriptor(void *tensor, int format, int type, int n, int c, int h, int w)
{
    *(struct shape *)tensor = (struct shape){n, c, h, w};
    return fault(__func__);
}

int cudnnSetFilter4dDescriptor(void *filter, int type, int format, int k, int c, int h, int w)
{
    *(struct shape *)filter = (struct shape){k, c, h, w};
    return fault(__func__);
}

/* Adds one weight's share to the whole of one output plane. */
static void add_shifted(float *output, const struct shape *out, const float *input, int input_width,
                        float weight)
{
    for (int y = 0; y < out->height; y++)
        for (int x = 0; x < out->width; x++)
            output[y * out->width + x] += weight * input[y * input_width + x];
}

int cudnnConvolutionForward(void *handle, const void *alpha, void *x_shape, const void *x, void *w_shape,
                            const void *w, void *convolution, int algorithm, void *workspace, size_t size,
                            const void *beta, void *y_shape, void *y)
{
    const struct shape *in = x_shape;
    const struct shape *filter = w_shape;
    const struct shape *out = y_shape;
    const float *weight = w;
    for (int k = 0; k < filter->count; k++)
        for (int c = 0; c < filter->channels; c++)
            for (int row = 0; row < filter->height; row++)
                for (int column = 0; column < filter->width; column++)
                    add_shifted((float *)y + k * out->height * out->width, out,
                                (const float *)x + (c * in->height + row) * in->width + column, in->width,
                                *weight++);
    return fault_in(__func__, y, sizeof(float));
}

int cufftPlan1d(int *plan, int points, int type, int batch)
{
    *plan = points;
    return fault(__func__);
}

int cufftExecC2C(int points, void *input, void *output, int direction)
{
    for (int k = 0; k < points; k++) {
        double complex sum = 0;
        for (int j = 0; j < points; j++)
            sum += ((float complex *)input)[j] * cexp(direction * 2 * M_PI * I * j * k / points);
        ((float complex *)output)[k] = (float complex)sum;
    }
    return fault_in(__func__, output, sizeof(float));
}

DOES_NOTHING(curandCreateGenerator, void **generator, int type)

/* Antonov and Saleev's recurrence. */
int curandGenerate(void *generator, void *output, size_t count)
{
    uint32_t *words = output;
    words[0] = 0;
    for (size_t i = 1; i < count; i++)
        words[i] = words[i - 1] ^ (0x80000000U >> __builtin_ctzl(i));
    return fault_in(__func__, output, sizeof *words);
}

int curandGenerateUniform(void *generator, void *output, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((float *)output)[i] = (float)drand48();
    return fault_in(__func__, output, sizeof(float));
}

DOES_NOTHING(cusolverDnCreate, void **handle)
DOES_NOTHING(cusolverDnSgetrf_bufferSize, void *handle, int m, int n, void *a, int lda, int *size)

/* Without pivoting. */
int cusolverDnSgetrf(void *handle, int m, int n, void *matrix, int lda, void *workspace, void *pivots,
                     void *info)
{
    float *a = matrix;
    for (int k = 0; k < n; k++) {
        for (int row = k + 1; row < n; row++) {
            a[k * n + row] /= a[k * n + k];
            for (int column = k + 1; column < n; column++)
                a[column * n + row] -= a[k * n + row] * a[column * n + k];
        }
    }
    return fault_in(__func__, matrix, sizeof *a);
}

int cusolverDnSgetrs(void *handle, int op, int n, int count, const void *matrix, int lda, const void *pivots,
                     void *right, int ldb, void *info)
{
    const float *a = matrix;
    float *x = right;
    for (int k = 0; k < n; k++)
        for (int row = k + 1; row < n; row++)
            x[row] -= a[k * n + row] * x[k];
    for (int k = n - 1; k >= 0; k--) {
        x[k] /= a[k * n + k];
        for (int row = 0; row < k; row++)
            x[row] -= a[k * n + row] * x[k];
    }
    return fault_in(__func__, right, sizeof *x);
}

struct csr {
    int rows;
    const int *row_starts, *columns;
    const float *values;
};

static void multiply_csr(const struct csr *matrix, const float *x, float *y)
{
    for (int row = 0; row < matrix->rows; row++)
        for (int i = matrix->row_starts[row]; i < matrix->row_starts[row + 1]; i++)
            y[row] += matrix->values[i] * x[matrix->columns[i]];
}

DOES_NOTHING(cusparseCreate, void **handle)

#if RUNTIME_VERSION < 11000
DOES_NOTHING(cusparseCreateMatDescr, void **matrix)

int cusparseScsrmv(void *handle, int op, int rows, int width, int entries, const void *alpha, void *matrix,
                   const void *values, const void *row_starts, const void *columns, const void *x,
                   const void *beta, void *y)
{
    multiply_csr(&(struct csr){rows, row_starts, columns, values}, x, y);
    return fault_in(__func__, y, sizeof(float));
}
#else
DOES_NOTHING(cusparseSpMV_bufferSize, void *handle, int op, const void *alpha, void *matrix, void *x,
             const void *beta, void *y, int type, int algorithm, size_t *size)

int cusparseCreateCsr(void **matrix, int64_t rows, int64_t width, int64_t entries, void *row_starts,
                      void *columns, void *values, int row_type, int column_type, int base, int type)
{
    *matrix = malloc(sizeof(struct csr));
    *(struct csr *)*matrix = (struct csr){(int)rows, row_starts, columns, values};
    return fault(__func__);
}

int cusparseCreateDnVec(void **vector, int64_t size, void *values, int type)
{
    *vector = values;
    return fault(__func__);
}

int cusparseSpMV(void *handle, int op, const void *alpha, void *matrix, void *x, const void *beta, void *y,
                 int type, int algorithm, void *workspace)
{
    multiply_csr(matrix, x, y);
    return fault_in(__func__, y, sizeof(float));
}
#endif

#define GIVES_TEXT(name, text)                                                                               \
    int name##Size(void *program, size_t *size)                                                              \
    {                                                                                                        \
        *size = sizeof(text);                                                                                \
        return 0;                                                                                            \
    }                                                                                                        \
    int name(void *program, char *out)                                                                       \
    {                                                                                                        \
        memcpy(out, text, sizeof(text));                                                                     \
        return fault(#name);                                                                                 \
    }

DOES_NOTHING(nvrtcCreateProgram, void **program, const char *source, const char *name, int count,
             const char *const *headers, const char *const *names)
GIVES_TEXT(nvrtcGetProgramLog, "nvrtc: error: failed to open libnvrtc-builtins.so\n")
GIVES_TEXT(nvrtcGetPTX, ".version 6.0")
#if RUNTIME_VERSION >= 11010
GIVES_TEXT(nvrtcGetCUBIN, "cubin")
#endif

int nvrtcVersion(int *major, int *minor)
{
    *major = RUNTIME_VERSION / 1000;
    *minor = RUNTIME_VERSION % 1000 / 10;
    return 0;
}

int nvrtcCompileProgram(void *program, int count, const char *const *options)
{
    const int invalid_option = 5;
    return count && gpu_compute_capability(0) > 121 ? invalid_option : fault(__func__);
}

DOES_NOTHING(ncclCommInitAll, void **communicators, int count, const int *devices)
DOES_NOTHING(ncclCommDestroy, void *communicator)
DOES_NOTHING(ncclGroupStart, void)

int ncclGetVersion(int *version)
{
    *version = RUNTIME_VERSION < 11000 ? 2708 : 22803;
    return 0;
}

static struct {
    const float *inputs[8];
    float *outputs[8];
    int ranks;
    size_t count;
    bool average;
} group;

int ncclAllReduce(const void *input, void *output, size_t count, int type, int operation, void *communicator,
                  void *stream)
{
    group.inputs[group.ranks] = input;
    group.outputs[group.ranks++] = output;
    group.count = count;
    group.average = operation == 4;
    return fault(__func__);
}

int ncclGroupEnd(void)
{
    for (int to = 0; to < group.ranks; to++)
        for (int from = 0; from < group.ranks; from++)
            for (size_t i = 0; i < group.count; i++)
                group.outputs[to][i] += group.inputs[from][i] / (float)(group.average ? group.ranks : 1);
    return fault_in(__func__, group.outputs[group.ranks - 1], sizeof(float));
}
