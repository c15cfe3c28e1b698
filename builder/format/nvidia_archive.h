/* NVIDIA's downloads, seen as one layout: runfiles from 7.5 on, redistributable archives, cuDNN's archives,
 * and a tar of an installed toolkit. */
#pragma once

#include "format/members.h"

/* Visits each file and link by its path in a toolkit that has bin/, include/, lib/ and nvvm/. Nsight's files
 * are under nsight-compute/ and nsight-systems/. The driver and the samples that a runfile holds are passed
 * over. */
bool nvidia_archive_read(struct reader *file, member_visitor *visit, void *state, struct error *err);

/* "12.4.127" if `entry` is that release of `library`, such as "libcudart". Else null. */
const char *nvidia_library_version(const struct tar_entry *entry, const char *library);
