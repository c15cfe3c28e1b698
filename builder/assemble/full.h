/* A full base: a distribution with dpkg and apt, whose packages' scripts have run. */
#pragma once

#include "assemble/stack.h"
#include "engine/sandbox.h"
#include "fetch/fetch.h"
#include "recipe/lock.h"

/* Lays the lock's Debian packages on an empty stack. `converted` has a piece for each package of the lock.
 * The essential ones go first, in layers that all images on this base share. */
bool full_lay(struct stack *stack, struct fetcher *fetcher, const struct lock *lock,
              const struct pieces *converted, struct error *err);

/* Mounts that make apt work in a step: with one user ID, and from this host's mirrors. None for a tree with
 * no apt. */
bool full_apt_mounts(struct fetcher *fetcher, const struct tree *tree, struct mounts *out, struct error *err);
