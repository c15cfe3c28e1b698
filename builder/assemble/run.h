/* The recipe's `files` and `run`. They go together because a file enters the image just before the first step
 * that sees it, so that changing it reruns no earlier step. */
#pragma once

#include "assemble/assemble.h"
#include "assemble/stack.h"

/* How many layers to set aside for them. Steps beyond those that fit share the last. */
size_t run_layers_wanted(const struct recipe *recipe);
/* Steps get the environment and the working folder of `image`. */
bool run_lay(struct stack *stack, const struct assemble_order *order, const struct image *image,
             size_t most_layers, struct error *err);
