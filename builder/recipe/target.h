/* From a recipe to what its image is for, by the tables alone: what cannot work is refused here, before any
 * download, with the nearest combination that can. */
#pragma once

#include "recipe/catalog.h"
#include "recipe/lock.h"
#include "recipe/recipe.h"

struct target_choice {
    /* Whole, but for `cudnn`, which stays null until the resolver has chosen a release. */
    struct target target;
    const struct toolkit_release *release;
    /* The prefix that the toolkit's full version must have: major.minor, or more if the recipe gave more. */
    const char *toolkit_prefix;
    /* The cuDNN to choose starts with `cudnn_prefix` (which may be ""), is `cudnn_from` or newer, and is
     * older than `cudnn_below` unless that is null. All three are null if the recipe wants none, or names an
     * archive.
     */
    const char *cudnn_prefix, *cudnn_from, *cudnn_below;
};

struct target_choices {
    struct target_choice *items;
    size_t len, cap;
};

/* At least one, newest toolkit first; exactly one if the recipe names major.minor. The resolver takes the
 * first that its sources can supply. */
bool target_choices(const struct catalog *catalog, const struct recipe *recipe, struct target_choices *out,
                    struct error *err);

/* The version of conda's `__cuda`: the higher of the toolkit and what the driver floor supports. */
const char *target_cuda(const struct catalog *catalog, const struct target *target);
/* The value of NVIDIA_REQUIRE_CUDA: it admits every driver from the floor up, on any brand of card. */
const char *target_requirement(const struct catalog *catalog, const struct target *target);
/* Sentences for the report: what minor-version compatibility loses, and where `compat` does not hold. */
struct strv target_notes(const struct catalog *catalog, const struct target *target);
