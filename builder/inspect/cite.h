/* The paragraph that a paper gives its software environment. */
#pragma once

#include "inspect/contents.h"

/* `contents` must have a lock. `recipe` may be null. */
const char *cite_paragraph(struct arena *arena, const struct contents *contents, const struct recipe *recipe);
