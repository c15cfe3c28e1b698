/* The kernels that every GPU runs. They keep to PTX 6.0 for sm_30, which suite.mk enforces. */
#include "hello.cu"
#include "shapes.h"

static __device__ unsigned thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* y += a * x */
extern "C" __global__ void saxpy(float a, const float *x, float *y, unsigned count)
{
    unsigned i = thread_index();
    if (i < count)
        y[i] += a * x[i];
}

/* c = a * b, all row-major and square; `n` is a multiple of TILE. */
extern "C" __global__ void matrix_multiply(const float *a, const float *b, float *c, unsigned n)
{
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];
    unsigned row = blockIdx.y * TILE + threadIdx.y;
    unsigned column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;

    for (unsigned start = 0; start < n; start += TILE) {
        a_tile[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
        b_tile[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++)
            sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

/* Each block adds up its BLOCK values as a tree in shared memory. */
extern "C" __global__ void block_sums(const unsigned *values, unsigned *sums)
{
    __shared__ unsigned partial[BLOCK];
    partial[threadIdx.x] = values[thread_index()];
    for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = partial[0];
}

/* Counts with atomics in shared memory, then merges with atomics in global memory. */
extern "C" __global__ void histogram(const unsigned *values, unsigned *bins)
{
    __shared__ unsigned local[HISTOGRAM_BINS];
    if (threadIdx.x < HISTOGRAM_BINS)
        local[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&local[values[thread_index()] % HISTOGRAM_BINS], 1);
    __syncthreads();
    if (threadIdx.x < HISTOGRAM_BINS)
        atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

extern "C" __global__ void pattern_write(unsigned *words, unsigned seed)
{
    unsigned i = thread_index();
    words[i] = PATTERN_WORD(i, seed);
}

/* Counts the words that are right, so that a kernel which never ran cannot pass. */
extern "C" __global__ void pattern_count(const unsigned *words, unsigned seed, unsigned *intact)
{
    unsigned i = thread_index();
    unsigned in_block = __syncthreads_count(words[i] == PATTERN_WORD(i, seed));
    if (threadIdx.x == 0)
        atomicAdd(intact, in_block);
}
