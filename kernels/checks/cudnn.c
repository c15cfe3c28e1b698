/* cuDNN: a real convolution, because most of the library loads only when one runs. */
#include "../api/libraries.h"
#include "../cuda/numbers.h"
#include "../cuda/runtime.h"
#include "checks.h"

enum {
    CUDNN_CONSTANTS(API_CONSTANT)
};

struct cudnn {
    struct library library;
    CUDNN_FUNCTIONS(API_POINTER)
};

static const struct library_spec spec = {
    .stem = "libcudnn",
    .functions = CUDNN_FUNCTIONS(API_NAME),
    .status_name = "cudnnGetErrorString",
    .get_property = "cudnnGetProperty",
};

/* The image has no padding and the stride is 1. */
enum {
    CHANNELS = 8,
    FILTERS = 16,
    IMAGE_SIDE = 32,
    FILTER_SIDE = 3,
    OUTPUT_SIDE = IMAGE_SIDE - FILTER_SIDE + 1,
    IMAGE_COUNT = CHANNELS * IMAGE_SIDE * IMAGE_SIDE,
    WEIGHT_COUNT = FILTERS * CHANNELS * FILTER_SIDE * FILTER_SIDE,
    OUTPUT_COUNT = FILTERS * OUTPUT_SIDE * OUTPUT_SIDE,
};

struct descriptors {
    void *image, *filter, *convolution, *output;
};

static float convolve_at(const float *image, const float *weights, int index)
{
    int filter = index / (OUTPUT_SIDE * OUTPUT_SIDE);
    int top = index / OUTPUT_SIDE % OUTPUT_SIDE;
    int left = index % OUTPUT_SIDE;
    float sum = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int y = 0; y < FILTER_SIDE; y++)
            for (int x = 0; x < FILTER_SIDE; x++)
                sum += image[(channel * IMAGE_SIDE + top + y) * IMAGE_SIDE + left + x] *
                       weights[((filter * CHANNELS + channel) * FILTER_SIDE + y) * FILTER_SIDE + x];
    return sum;
}

static bool describe_tensor(const struct cudnn *cudnn, void **tensor, int channels, int side)
{
    return CALL(cudnn, cudnnCreateTensorDescriptor, tensor) &&
           CALL(cudnn, cudnnSetTensor4dDescriptor, *tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, channels,
                side, side);
}

static bool describe(const struct cudnn *cudnn, struct descriptors *of)
{
    return describe_tensor(cudnn, &of->image, CHANNELS, IMAGE_SIDE) &&
           describe_tensor(cudnn, &of->output, FILTERS, OUTPUT_SIDE) &&
           CALL(cudnn, cudnnCreateFilterDescriptor, &of->filter) &&
           CALL(cudnn, cudnnSetFilter4dDescriptor, of->filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, FILTERS,
                CHANNELS, FILTER_SIDE, FILTER_SIDE) &&
           CALL(cudnn, cudnnCreateConvolutionDescriptor, &of->convolution) &&
           CALL(cudnn, cudnnSetConvolution2dDescriptor, of->convolution, 0, 0, 1, 1, 1, 1,
                CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
}

static bool convolve(struct trial *trial, const struct cudnn *cudnn, const void *image, const void *weights,
                     void *output)
{
    const int algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
    const float one = 1;
    const float zero = 0;
    struct descriptors of = {};
    void *handle = nullptr;
    void *workspace = nullptr;
    size_t size = 0;
    return CALL(cudnn, cudnnCreate, &handle) && describe(cudnn, &of) &&
           CALL(cudnn, cudnnGetConvolutionForwardWorkspaceSize, handle, of.image, of.filter, of.convolution,
                of.output, algorithm, &size) &&
           (size == 0 || runtime_alloc(trial, &workspace, size)) &&
           CALL(cudnn, cudnnConvolutionForward, handle, &one, of.image, image, of.filter, weights,
                of.convolution, algorithm, workspace, size, &zero, of.output, output);
}

bool check_cudnn(struct trial *trial)
{
    const float *image = random_units(trial, IMAGE_COUNT, 1);
    const float *weights = random_units(trial, WEIGHT_COUNT, 2);
    float want[OUTPUT_COUNT];
    for (int i = 0; i < OUTPUT_COUNT; i++)
        want[i] = convolve_at(image, weights, i);

    struct cudnn cudnn = {};
    void *device_image = nullptr;
    void *device_weights = nullptr;
    void *device_output = nullptr;
    return library_open(trial, &spec, &cudnn.library) && runtime_open(trial) &&
           runtime_upload(trial, &device_image, image, IMAGE_COUNT * sizeof *image) &&
           runtime_upload(trial, &device_weights, weights, WEIGHT_COUNT * sizeof *weights) &&
           runtime_alloc(trial, &device_output, sizeof want) &&
           convolve(trial, &cudnn, device_image, device_weights, device_output) &&
           runtime_expect_floats(trial, "the convolution", device_output, want, OUTPUT_COUNT, 1e-3F) &&
           trial_pass(trial, "cuDNN %s: a convolution matches the CPU's", cudnn.library.version);
}
