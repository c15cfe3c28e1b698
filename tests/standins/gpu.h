/* A GPU played by the CPU, for the stand-in driver, runtime and libraries. The environment describes it:
 *
 *   STANDIN_GPUS        compute capabilities, such as "90,86"; CUDA_VISIBLE_DEVICES picks among them
 *   STANDIN_DRIVER, STANDIN_CUDA, STANDIN_BRAND, STANDIN_COMPUTE_MODE, STANDIN_FREE_MIB
 *   STANDIN_<name>      a fault in that function or kernel: a status to return, "wrong", "crash" or "hang"
 *   STANDIN_FAULTY_GPU  confines the faults to one GPU
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DECLARE(name, ...) int name(__VA_ARGS__);

#define DOES_NOTHING(name, ...)                                                                              \
    int name(__VA_ARGS__)                                                                                    \
    {                                                                                                        \
        return fault(#name);                                                                                 \
    }

int setting(const char *name, int otherwise);

/* Plays the fault set for `name`, and returns its status; 0 if there is none. */
int fault(const char *name);

/* The same for something that has written a result: the fault "wrong" damages its first `size` bytes. */
int fault_in(const char *name, void *result, size_t size);

int gpu_count(void);
int gpu_number(int device); /* the visible device's place in STANDIN_GPUS */
int gpu_compute_capability(int device);

/* The driver's verdict on a fat binary for device 0. The faults "native" and "jit" strike its two kinds of
 * code. */
int gpu_load(const void *code);

/* Does what the suite's kernel of that name does, over `blocks` blocks. */
int gpu_run(const char *kernel, unsigned blocks, void **arguments);

/* c = a * b, row-major and square. */
void multiply_floats(const float *a, const float *b, float *c, size_t n);
void multiply_halves(const void *a, const void *b, float *c, size_t n);
uint16_t half_of(float value);
