#include "image/squashfs/sif.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

#define PAGE ((size_t)4096)
/* As many as Apptainer makes, so that it has room to add signatures and overlays. */
#define DESCRIPTORS 48
#define FIRST_GROUP 0xf0000001
#define TYPE_PARTITION 0x4004
#define TYPE_JSON 0x4006
#define FILE_SYSTEM_SQUASHFS 1
#define PARTITION_PRIMARY 2

struct __attribute__((packed)) sif_header {
    char launch[32], magic[10], version[3], arch[3];
    uint8_t uuid[16];
    int64_t created, modified, descriptors_free, descriptors_total;
    uint64_t descriptors_offset, descriptors_size, data_offset, data_size;
};

struct __attribute__((packed)) sif_descriptor {
    uint32_t type;
    uint8_t is_used;
    uint32_t id, group, link;
    uint64_t offset, size, size_with_padding;
    int64_t created, modified, uid, gid;
    char name[128];
    /* The rest is for partitions. */
    uint32_t file_system, partition;
    char arch[3], unused[373];
};
static_assert(sizeof(struct sif_header) == 128 && sizeof(struct sif_descriptor) == 585, "as in the file");

/* What `apptainer inspect` shows. */
static const char *metadata(struct arena *arena, const struct image *image)
{
    json_auto_t *labels = json_from_map(&image->labels);
    json_object_set_new(labels, "cudabox.image-id", json_sprintf("sha256:%s", image->id.hex));
    json_auto_t *document =
        json_pack("{s:{s:{s:O}}, s:s}", "data", "attributes", "labels", labels, "type", "container");
    return json_compact(arena, document);
}

static struct sif_descriptor describe(uint32_t id, uint32_t type, uint64_t previous_end, uint64_t offset,
                                      uint64_t size)
{
    return (struct sif_descriptor){.type = type,
                                   .is_used = true,
                                   .id = id,
                                   .group = FIRST_GROUP,
                                   .offset = offset,
                                   .size = size,
                                   .size_with_padding = offset + size - previous_end,
                                   .created = TAR_CONSTANT_TIME,
                                   .modified = TAR_CONSTANT_TIME};
}

/* Version 8, which leaves the other bits to us. */
static void uuid_from_id(uint8_t uuid[16], const struct sha256 *id)
{
    for (size_t i = 0; i < 16; i++)
        uuid[i] = strtoul((char[]){id->hex[2 * i], id->hex[2 * i + 1], 0}, nullptr, 16);
    uuid[6] = 0x80 | (uuid[6] & 0x0f);
    uuid[8] = 0x80 | (uuid[8] & 0x3f);
}

struct bytes sif_head(struct arena *arena, const struct image *image, uint64_t size)
{
    const char *json = metadata(arena, image), *arch = text_equal(image->arch, "arm64") ? "04" : "02";
    size_t json_start = PAGE + DESCRIPTORS * sizeof(struct sif_descriptor);
    size_t json_end = json_start + strlen(json), root_start = roundup(json_end, PAGE);

    struct sif_descriptor objects[] = {describe(1, TYPE_JSON, json_start, json_start, json_end - json_start),
                                       describe(2, TYPE_PARTITION, json_end, root_start, size)};
    snprintf(objects[0].name, sizeof(objects[0].name), "inspect-metadata.json");
    objects[1].file_system = FILE_SYSTEM_SQUASHFS;
    objects[1].partition = PARTITION_PRIMARY;
    memcpy(objects[1].arch, arch, sizeof(objects[1].arch));

    struct sif_header header = {.launch = "#!/usr/bin/env run-singularity\n",
                                .magic = "SIF_MAGIC",
                                .version = "01",
                                .created = TAR_CONSTANT_TIME,
                                .modified = TAR_CONSTANT_TIME,
                                .descriptors_free = DESCRIPTORS - ARRAY_LEN(objects),
                                .descriptors_total = DESCRIPTORS,
                                .descriptors_offset = PAGE,
                                .descriptors_size = json_start - PAGE,
                                .data_offset = json_start,
                                .data_size = root_start + size - json_start};
    memcpy(header.arch, arch, sizeof(header.arch));
    uuid_from_id(header.uuid, &image->id);

    uint8_t *head = arena_alloc(arena, root_start);
    memcpy(head, &header, sizeof(header));
    memcpy(head + PAGE, objects, sizeof(objects));
    memcpy(head + json_start, json, json_end - json_start);
    return (struct bytes){head, root_start};
}
