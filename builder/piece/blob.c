#include "piece/blob.h"

#include "piece/index.h"

#include <string.h>
#include <unistd.h>

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct tar_entry *)a)->path, ((const struct tar_entry *)b)->path);
}

void directories_sort(struct directories *directories)
{
    vec_sort(directories, compare_paths);
}

static struct buf encode_directories(const struct directories *directories)
{
    struct buf headers = {};
    vec_each(directory, directories)
        tar_header_encode(&headers, directory);
    return headers;
}

struct sha256 directories_digest(const struct directories *directories)
{
    scoped_buf struct buf headers = encode_directories(directories);
    return sha256_of(buf_bytes(&headers));
}

bool blob_write_head(struct writer *encoder, const struct directories *directories, struct error *err)
{
    scoped_buf struct buf headers = encode_directories(directories);
    return writer_write(encoder, headers.data, headers.len, err) && writer_finish(encoder, err);
}

bool blob_write_end(struct writer *encoder, struct error *err)
{
    return tar_write_end(encoder, err) && writer_finish(encoder, err);
}

static uint64_t written(const struct new_file *file)
{
    return (uint64_t)lseek(file->fd, 0, SEEK_CUR);
}

bool blob_concatenate(struct context *ctx, struct new_file *file, enum codec codec,
                      const struct directories *directories, const struct pieces *pieces,
                      struct piece *layout, struct error *err)
{
    scoped_writer struct writer *encoder = codec_encoder(codec, ctx->pool, file->writer);
    if (!blob_write_head(encoder, directories, err))
        return false;
    layout->body_offset = written(file);
    vec_each(piece, pieces) {
        scoped_fd int fd = -1;
        if (!file_open((*piece)->blob, &fd, err) ||
            !new_file_append(file, fd, (*piece)->body_offset, (*piece)->body_size, err))
            return false;
    }
    layout->body_size = written(file) - layout->body_offset;
    if (!blob_write_end(encoder, err))
        return false;
    layout->blob_size = written(file);
    return true;
}

bool blob_commit(struct context *ctx, struct new_file *file, struct piece *piece, struct error *err)
{
    piece->blob = cache_path(ctx->cache, "blobs", piece->digest.hex);
    return new_file_commit_as(file, piece->blob, err) &&
           cache_vouch(ctx->cache, piece->blob, &piece->digest, err) && index_store(ctx, piece, err);
}
