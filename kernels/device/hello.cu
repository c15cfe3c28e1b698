/* The smallest kernel that proves itself. Self-contained, because the image's NVRTC and nvcc compile it too.
 */
extern "C" __global__ void hello(char *out)
{
    const char greeting[] = "Hello from the GPU";
    if (threadIdx.x < sizeof greeting)
        out[threadIdx.x] = greeting[threadIdx.x];
}
