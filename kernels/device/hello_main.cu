/* What the nvcc check builds, after hello.cu: an ordinary program, launched the ordinary way. */
#include <stdio.h>

int main()
{
    char text[32] = "";
    char *out = NULL;
    cudaError_t status = cudaMalloc(&out, sizeof text);
    if (status == cudaSuccess) {
        hello<<<1, sizeof text>>>(out);
        status = cudaGetLastError();
    }
    if (status == cudaSuccess)
        status = cudaMemcpy(text, out, sizeof text - 1, cudaMemcpyDeviceToHost);
    puts(status == cudaSuccess ? text : cudaGetErrorString(status));
    return status != cudaSuccess;
}
