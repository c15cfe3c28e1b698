/* What an image holds and what it weighs. */
#pragma once

#include "inspect/contents.h"

/* Layers from the bottom up, and packages from the largest down. It belongs to the arena. */
json_t *summary_make(struct arena *arena, const struct contents *contents);
/* For people, on stdout. */
void summary_print(struct arena *arena, const json_t *summary);
