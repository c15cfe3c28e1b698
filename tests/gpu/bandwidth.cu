/* The best copy rates in GB/s, as JSON, measured with the wall clock and nothing of the suite's. */
#include <algorithm>
#include <chrono>
#include <cstdio>

static double rate(void *to, const void *from, size_t size, int copies)
{
    double best = 0;
    for (int batch = 0; batch < 8; batch++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < copies; i++)
            cudaMemcpyAsync(to, from, size, cudaMemcpyDefault);
        cudaDeviceSynchronize();
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        best = std::max(best, (double)size * copies / taken.count() / 1e9);
    }
    return best;
}

int main()
{
    const size_t host_size = 64 << 20, device_size = 256 << 20;
    void *host, *first, *second;
    if (cudaMallocHost(&host, host_size) || cudaMalloc(&first, device_size) ||
        cudaMalloc(&second, device_size))
        return 1;
    printf("{\"host to device\": %.1f, ", rate(first, host, host_size, 4));
    printf("\"on the device\": %.1f, ", 2 * rate(second, first, device_size, 50));
    printf("\"device to host\": %.1f}\n", rate(host, second, host_size, 4));
    return cudaGetLastError();
}
