/* Every check. Each ends by passing, failing or skipping its trial; runner/plan.c says when and where it
 * runs. */
#pragma once

#include "../cuda/trial.h"

/* survey.c */
bool check_driver(struct trial *trial); /* fills in trial->machine */
bool check_device(struct trial *trial);

/* floor.c */
bool check_floor(struct trial *trial);

/* launch.c */
bool check_driver_api(struct trial *trial);
bool check_runtime(struct trial *trial);
bool check_hello(struct trial *trial);
bool check_native(struct trial *trial);
bool check_ptx(struct trial *trial);

/* compute.c */
bool check_vector(struct trial *trial);
bool check_matrix(struct trial *trial);
bool check_shared_memory(struct trial *trial);
bool check_atomics(struct trial *trial);
bool check_streams(struct trial *trial);
bool check_tensor_cores(struct trial *trial);

/* memory.c */
bool check_pinned(struct trial *trial);
bool check_memory(struct trial *trial);
bool check_bandwidth(struct trial *trial);
bool check_peer(struct trial *trial);

/* A file each. */
bool check_cublas(struct trial *trial);
bool check_cudnn(struct trial *trial);
bool check_cufft(struct trial *trial);
bool check_curand(struct trial *trial);
bool check_cusolver(struct trial *trial);
bool check_cusparse(struct trial *trial);
bool check_nvrtc(struct trial *trial);
bool check_nccl(struct trial *trial);
bool check_nvcc(struct trial *trial);

/* frameworks.c */
bool check_pytorch(struct trial *trial);
bool check_cupy(struct trial *trial);
bool check_jax(struct trial *trial);
bool check_tensorflow(struct trial *trial);
