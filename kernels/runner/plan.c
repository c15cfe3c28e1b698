#include "plan.h"

#include "../checks/checks.h"

#include <sys/mman.h>

static const struct check checks[] = {
    {"driver", check_driver, SCOPE_HOST, COMPANY_NONE, false},
    {"floor", check_floor, SCOPE_HOST, COMPANY_NONE, false},
    {"device", check_device, SCOPE_GPU, COMPANY_IN_TURN, false},
    {"driver-api", check_driver_api, SCOPE_GPU, COMPANY_IN_TURN, false},
    {"runtime", check_runtime, SCOPE_GPU, COMPANY_IN_TURN, false},
    {"hello", check_hello, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"native", check_native, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"ptx", check_ptx, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"vector", check_vector, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"matrix", check_matrix, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"shared-memory", check_shared_memory, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"atomics", check_atomics, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"streams", check_streams, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"tensor-cores", check_tensor_cores, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"pinned", check_pinned, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"memory", check_memory, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"bandwidth", check_bandwidth, SCOPE_GPU, COMPANY_IN_TURN, true},
    {"peer", check_peer, SCOPE_HOST, COMPANY_NONE, true},
    {"cublas", check_cublas, SCOPE_MODEL, COMPANY_NONE, true},
    {"cudnn", check_cudnn, SCOPE_MODEL, COMPANY_PARALLEL, true},
    {"cufft", check_cufft, SCOPE_MODEL, COMPANY_PARALLEL, true},
    {"curand", check_curand, SCOPE_MODEL, COMPANY_PARALLEL, true},
    {"cusolver", check_cusolver, SCOPE_MODEL, COMPANY_PARALLEL, true},
    {"cusparse", check_cusparse, SCOPE_MODEL, COMPANY_PARALLEL, true},
    {"nvrtc", check_nvrtc, SCOPE_MODEL, COMPANY_PARALLEL, false},
    {"nccl", check_nccl, SCOPE_HOST, COMPANY_PARALLEL, true},
    {"nvcc", check_nvcc, SCOPE_MODEL, COMPANY_PARALLEL, false},
    {"pytorch", check_pytorch, SCOPE_MODEL, COMPANY_PARALLEL, false},
    {"cupy", check_cupy, SCOPE_MODEL, COMPANY_PARALLEL, false},
    {"jax", check_jax, SCOPE_MODEL, COMPANY_PARALLEL, false},
    {"tensorflow", check_tensorflow, SCOPE_MODEL, COMPANY_PARALLEL, false},
};

static_assert(COUNT_OF(checks) <= 64, "a selection has a bit for each check");

const struct check *check_at(size_t index)
{
    return index < COUNT_OF(checks) ? &checks[index] : nullptr;
}

static const struct entry *prerequisite(const struct plan *plan, const struct check *check, int gpu)
{
    for (const struct entry *entry = plan->entries; entry < plan->entries + plan->count; entry++)
        if (check->needs_runtime && entry->check->run == check_runtime && (gpu < 0 || entry->gpu == gpu))
            return entry;
    return nullptr;
}

static void add(struct plan *plan, const struct check *check, int gpu)
{
    struct entry *entry = &plan->entries[plan->count];
    entry->needs = prerequisite(plan, check, gpu);
    entry->check = check;
    entry->gpu = gpu;
    plan->count++;
}

struct plan *plan_create(void)
{
    size_t size = sizeof(struct plan) + COUNT_OF(checks) * MAX_GPUS * sizeof(struct entry);
    struct plan *plan = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (plan == MAP_FAILED)
        return nullptr;
    add(plan, &checks[0], -1);
    return plan;
}

static bool first_of_its_model(const struct machine *machine, int gpu)
{
    for (int earlier = 0; earlier < gpu; earlier++)
        if (gpu_arch(&machine->gpus[earlier]) == gpu_arch(&machine->gpus[gpu]))
            return false;
    return true;
}

/* Adds checks[first] to checks[end - 1], all of one scope, GPU by GPU. */
static void add_group(struct plan *plan, size_t first, size_t end, uint64_t selection)
{
    enum scope scope = checks[first].scope;
    for (int gpu = 0; gpu < (scope == SCOPE_HOST ? 1 : plan->machine.gpu_count); gpu++) {
        if (scope == SCOPE_MODEL && !first_of_its_model(&plan->machine, gpu))
            continue;
        for (size_t i = first; i < end; i++)
            if ((selection >> i) & 1)
                add(plan, &checks[i], scope == SCOPE_HOST ? -1 : gpu);
    }
}

static void add_all_skipped(struct plan *plan, uint64_t selection)
{
    for (size_t i = 1; i < COUNT_OF(checks); i++) {
        if (!((selection >> i) & 1))
            continue;
        struct entry *entry = &plan->entries[plan->count];
        add(plan, &checks[i], -1);
        trial_skip(&(struct trial){.result = &entry->result},
                   plan->machine.no_gpu ? "no GPU" : "the driver check failed");
        entry->progress = ENTRY_DONE;
    }
}

void plan_extend(struct plan *plan, uint64_t selection)
{
    if (plan->entries[0].result.status != STATUS_PASSED) {
        add_all_skipped(plan, selection);
        return;
    }
    for (size_t first = 1, end = 1; first < COUNT_OF(checks); first = end) {
        while (end < COUNT_OF(checks) && checks[end].scope == checks[first].scope &&
               checks[end].company == checks[first].company)
            end++;
        add_group(plan, first, end, selection);
    }
}

size_t plan_count(const struct plan *plan, enum status status)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        count += plan->entries[i].result.status == status;
    return count;
}
