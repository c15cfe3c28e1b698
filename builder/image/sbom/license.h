/* Packages describe their licence in free text, and SPDX takes only its own expressions. */
#pragma once

#include "base/map.h"

/* `text` if it is an expression of well-known licences, else a LicenseRef. Every LicenseRef in the result is
 * put into `references`, with the text that it stands for. */
const char *license_expression(struct arena *arena, const char *text, struct map *references);
/* With "-" for each byte that an SPDX identifier cannot hold. */
const char *spdx_identifier(struct arena *arena, const char *text);
