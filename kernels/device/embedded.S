/* See embedded.h. suite.mk defines NATIVE_ARCHS and NVCC_MAJOR. */
        .macro  symbol name
        .balign 16
        .globl  \name
\name:
        .endm

        .macro  embed name, file
        symbol  \name
        .incbin "\file"
        .byte   0
        .endm

        .section .rodata
        embed   embedded_basic_native, basic.native.fatbin
        embed   embedded_basic_ptx, basic.ptx.fatbin
        embed   embedded_tensor_native, tensor.native.fatbin
        embed   embedded_tensor_ptx, tensor.ptx.fatbin
        embed   embedded_hello_source, kernels/device/hello.cu
        embed   embedded_hello_main_source, kernels/device/hello_main.cu
        embed   embedded_frameworks_source, kernels/checks/frameworks.py

        symbol  embedded_native_archs
        .int    NATIVE_ARCHS 0
        symbol  embedded_nvcc_major
        .int    NVCC_MAJOR

        .section .note.GNU-stack, "", %progbits
