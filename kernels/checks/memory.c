/* Does data survive in the GPU's memory and on its way there, and how fast does it move? */
#include "../cuda/kernel.h"
#include "../cuda/numbers.h"
#include "../device/shapes.h"
#include "checks.h"

#include <math.h>
#include <string.h>

#define PINNED_SIZE (4 * MIB)
#define PATTERN_SIZE (512 * MIB)
#define HOST_COPY_SIZE (64 * MIB)
#define DEVICE_COPY_SIZE (256 * MIB) /* well past any L2 cache */
#define PEER_COPY_SIZE (32 * MIB)

bool check_pinned(struct trial *trial)
{
    const size_t count = PINNED_SIZE / sizeof(uint32_t);
    const uint32_t *words = random_words(trial, count, 1);
    void *out = nullptr;
    void *back = nullptr;
    void *device = nullptr;
    void *stream = nullptr;
    if (!runtime_open(trial) || !runtime_alloc_pinned(trial, &out, PINNED_SIZE) ||
        !runtime_alloc_pinned(trial, &back, PINNED_SIZE) || !runtime_alloc(trial, &device, PINNED_SIZE) ||
        !runtime_stream(trial, &stream))
        return false;

    memcpy(out, words, PINNED_SIZE);
    memset(back, 0, PINNED_SIZE);
    return CUDA(trial, cudaMemcpyAsync, device, out, PINNED_SIZE, cudaMemcpyHostToDevice, stream) &&
           CUDA(trial, cudaMemcpyAsync, back, device, PINNED_SIZE, cudaMemcpyDeviceToHost, stream) &&
           CUDA(trial, cudaStreamSynchronize, stream) &&
           expect_words(trial, "the copy", back, words, count) &&
           trial_pass(trial, "%zu MiB of pinned memory went to the GPU and back intact", PINNED_SIZE / MIB);
}

static bool pattern_holds(struct trial *trial, void *words, unsigned count, unsigned seed)
{
    void *counter = nullptr;
    unsigned intact = 0;
    struct launch write = {.kernel = "pattern_write",
                           .grid = {.x = count / BLOCK},
                           .block = {.x = BLOCK},
                           .arguments = (void *[]){&words, &seed}};
    struct launch read = write;
    read.kernel = "pattern_count";
    read.arguments = (void *[]){&words, &seed, &counter};
    if (!runtime_alloc(trial, &counter, sizeof intact) || !kernel_launch(trial, write) ||
        !kernel_launch(trial, read) || !runtime_download(trial, &intact, counter, sizeof intact))
        return false;
    if (intact == count)
        return true;
    trial_fail(trial, "wrong answer: only %u of %u words held their pattern", intact, count);
    return trial_hint(trial, "stop using this GPU, and read its error counts with `nvidia-smi -q -d ECC`");
}

bool check_memory(struct trial *trial)
{
    /* A seed and then its complement, so that every bit holds both values. */
    static const unsigned seeds[] = {0, 0xffffffff, 0x55555555, 0xaaaaaaaa};
    if (!runtime_open(trial))
        return false;

    size_t size = runtime_modest_size(trial, PATTERN_SIZE);
    void *words = nullptr;
    if (!runtime_alloc(trial, &words, size))
        return false;
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        if (!pattern_holds(trial, words, (unsigned)(size / sizeof(uint32_t)), seeds[i]))
            return false;
    return trial_pass(trial, "%zu MiB held %zu patterns", size / MIB, COUNT_OF(seeds));
}

struct copy {
    void *to;
    const void *from;
    size_t size;
    int direction;
};

static bool queue_copy(struct trial *trial, const void *job)
{
    const struct copy *copy = job;
    return CUDA(trial, cudaMemcpyAsync, copy->to, copy->from, copy->size, copy->direction, nullptr);
}

static bool measure_copy(struct trial *trial, const char *name, struct copy copy)
{
    double seconds = 0;
    if (!runtime_time(trial, queue_copy, &copy, &seconds))
        return false;

    struct rate rate = {name, "GB/s", (double)copy.size / seconds / 1e9, gpu_peak_pcie(trial->gpu)};
    if (copy.direction == cudaMemcpyDeviceToDevice) {
        rate.value *= 2; /* the memory both reads and writes each byte */
        rate.peak = gpu_peak_memory(trial->gpu);
    } else if (rate.value > rate.peak) {
        rate.peak = 0; /* the link to the host is not PCIe, as on a GH200 */
    }
    trial_rate(trial, rate);
    return true;
}

bool check_bandwidth(struct trial *trial)
{
    if (!runtime_open(trial))
        return false;

    size_t host_size = runtime_modest_size(trial, HOST_COPY_SIZE);
    size_t device_size = runtime_modest_size(trial, DEVICE_COPY_SIZE);
    const uint32_t *words = random_words(trial, host_size / sizeof *words, 1);
    void *host = nullptr;
    void *first = nullptr;
    void *second = nullptr;
    if (!runtime_alloc_pinned(trial, &host, host_size) || !runtime_alloc(trial, &first, device_size) ||
        !runtime_alloc(trial, &second, device_size))
        return false;

    memcpy(host, words, host_size);
    if (!measure_copy(trial, "host to device",
                      (struct copy){first, host, host_size, cudaMemcpyHostToDevice}) ||
        !measure_copy(trial, "on the device",
                      (struct copy){second, first, device_size, cudaMemcpyDeviceToDevice}))
        return false;
    memset(host, 0, host_size);
    return measure_copy(trial, "device to host",
                        (struct copy){host, second, host_size, cudaMemcpyDeviceToHost}) &&
           expect_words(trial, "the copy", host, words, host_size / sizeof *words) &&
           trial_pass(trial, "copies of %zu MiB with the host and %zu MiB on the device", host_size / MIB,
                      device_size / MIB);
}

struct peers {
    size_t size;
    const uint32_t *words;
    uint32_t *received;
    void *source[MAX_GPUS], *target[MAX_GPUS];
    int from, to;
    int direct_pairs;
    double slowest; /* seconds */
};

static bool queue_peer_copy(struct trial *trial, const void *job)
{
    const struct peers *peers = job;
    return CUDA(trial, cudaMemcpyPeer, peers->target[peers->to], peers->to, peers->source[peers->from],
                peers->from, peers->size);
}

static bool copy_between_peers(struct trial *trial, struct peers *peers)
{
    int direct = 0;
    double seconds = 0;
    if (!CUDA(trial, cudaSetDevice, peers->to) ||
        !CUDA(trial, cudaMemset, peers->target[peers->to], 0, peers->size) ||
        !CUDA(trial, cudaDeviceSynchronize, ) || !CUDA(trial, cudaSetDevice, peers->from) ||
        !CUDA(trial, cudaDeviceCanAccessPeer, &direct, peers->from, peers->to) ||
        (direct && !CUDA(trial, cudaDeviceEnablePeerAccess, peers->to, 0)) ||
        !runtime_time(trial, queue_peer_copy, peers, &seconds) ||
        (direct && !CUDA(trial, cudaDeviceDisablePeerAccess, peers->to)) ||
        !CUDA(trial, cudaSetDevice, peers->to) ||
        !runtime_download(trial, peers->received, peers->target[peers->to], peers->size))
        return false;

    if (memcmp(peers->received, peers->words, peers->size) != 0) {
        trial_fail(trial, "wrong answer: a copy from GPU %d to GPU %d arrived damaged", peers->from,
                   peers->to);
        return trial_hint(
            trial, "the usual cause is the host's IOMMU or PCIe ACS, which an administrator can turn off");
    }
    peers->direct_pairs += direct;
    peers->slowest = fmax(peers->slowest, seconds);
    return true;
}

bool check_peer(struct trial *trial)
{
    int count = trial->machine->gpu_count;
    if (count < 2)
        return trial_skip(trial, "only one GPU is visible");
    if (!runtime_open(trial))
        return false;

    struct peers peers = {.size = runtime_modest_size(trial, PEER_COPY_SIZE)};
    peers.words = random_words(trial, peers.size / sizeof *peers.words, 1);
    peers.received = trial_alloc(trial, peers.size);
    for (int i = 0; i < count; i++)
        if (!CUDA(trial, cudaSetDevice, i) ||
            !runtime_upload(trial, &peers.source[i], peers.words, peers.size) ||
            !runtime_alloc(trial, &peers.target[i], peers.size))
            return false;

    for (peers.from = 0; peers.from < count; peers.from++)
        for (peers.to = 0; peers.to < count; peers.to++)
            if (peers.from != peers.to && !copy_between_peers(trial, &peers))
                return false;

    trial_rate(trial, (struct rate){"slowest pair", "GB/s", (double)peers.size / peers.slowest / 1e9, 0});
    return trial_pass(trial, "%d copies between GPUs arrived intact, %d of them directly",
                      count * (count - 1), peers.direct_pairs);
}
