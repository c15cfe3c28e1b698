/* What embedded.S puts into the executable. Sources end with a NUL. */
#pragma once

/* Fat binaries. Machine code and PTX are kept apart, so that neither can stand in for the other unseen. */
extern const char embedded_basic_native[], embedded_basic_ptx[];
extern const char embedded_tensor_native[], embedded_tensor_ptx[];

extern const int embedded_native_archs[]; /* 90 for sm_90; ends with 0 */
extern const int embedded_nvcc_major;     /* of the CUDA release that made the machine code */

extern const char embedded_hello_source[], embedded_hello_main_source[], embedded_frameworks_source[];
