/* Input past these limits is refused. Each is far above anything real; docs/limits.md lists them for users.
 */
#pragma once

#include "base/error.h"

#define LIMIT_RECIPE_SIZE (1 * MIB)
#define LIMIT_DOCUMENT_SIZE (256 * MIB) /* locks, manifests and package metadata, all read whole */
#define LIMIT_MANIFEST_SIZE (16 * MIB)  /* an index, manifest or config from a registry */
#define LIMIT_NESTING 64
#define LIMIT_INDEX_SIZE (8 * GIB)
#define LIMIT_RECORD_SIZE (256 * KIB) /* one package in a conda index */
#define LIMIT_PATH_LENGTH 4095
#define LIMIT_NAME_LENGTH 255
#define LIMIT_PACKAGE_FILES 2000000
#define LIMIT_PACKAGE_UNPACKED (128 * GIB)
#define LIMIT_EXPANSION 1000         /* unpacked over packed size, for what unpacks to more than 1 GiB */
#define LIMIT_TAR_PADDING (16 * MIB) /* after a layer's end marker */
#define LIMIT_LAYERS 40

/* For an archive of `packed` bytes (0 for the user's own files), with what it has declared so far. */
bool limits_check_archive(uint64_t files, uint64_t unpacked, uint64_t packed, struct error *err);
