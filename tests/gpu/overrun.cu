/* Something to debug: given an argument, the kernel writes one element past its array. */
__global__ void squares(int *out)
{
    int square = threadIdx.x * threadIdx.x;
    out[threadIdx.x] = square; /* line 5 */
}

int main(int argc, char **)
{
    int *out;
    if (cudaMalloc(&out, 32 * sizeof *out))
        return 1;
    /* clang-format off */
    squares<<<1, argc > 1 ? 33 : 32>>>(out);
    /* clang-format on */
    return cudaDeviceSynchronize();
}
