/* What an environment held when it was made, so that replacing it cannot lose what a user has added. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

bool inventory_write(const char *folder, struct error *err);
/* The files that are new or changed since then, Python's bytecode aside. */
bool inventory_changes(struct arena *arena, const char *folder, struct strv *paths, struct error *err);
