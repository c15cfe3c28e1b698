/* What can run on this host: the report of `cudabox probe`. */
#pragma once

#include "base/json.h"

/* host_to_json's keys, with `problem`, `toolkits`, the default `engine` and `engines`. It belongs to the
 * arena. */
json_t *survey_host(struct arena *arena);
