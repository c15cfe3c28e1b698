/* The kernel for tensor cores. It keeps to PTX 6.3 for sm_70, which suite.mk enforces. */
#include "shapes.h"

#include <mma.h>

namespace wmma = nvcuda::wmma;

/* c = a * b, all row-major and square. Each block is one warp and makes one tile of c. */
extern "C" __global__ void tensor_multiply(const half *a, const half *b, float *c, unsigned n)
{
    wmma::fragment<wmma::matrix_a, TILE, TILE, TILE, half, wmma::row_major> a_tile;
    wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, half, wmma::row_major> b_tile;
    wmma::fragment<wmma::accumulator, TILE, TILE, TILE, float> sum;
    unsigned row = blockIdx.y * TILE;
    unsigned column = blockIdx.x * TILE;

    wmma::fill_fragment(sum, 0.0F);
    for (unsigned k = 0; k < n; k += TILE) {
        wmma::load_matrix_sync(a_tile, a + row * n + k, n);
        wmma::load_matrix_sync(b_tile, b + k * n + column, n);
        wmma::mma_sync(sum, a_tile, b_tile, sum);
    }
    wmma::store_matrix_sync(c + row * n + column, sum, n, wmma::mem_row_major);
}
