/* A recipe from what the user already has. Nothing is dropped or upgraded in silence: every guess and every
 * change is a sentence in `notes` or `left_out`. */
#pragma once

#include "engine/host.h"

/* Start from `{.arena = …, .folder = …}`. */
struct import {
    struct arena *arena;
    const char *folder; /* where the recipe will stand: paths are written relative to it */

    /* The recipe's keys; null or empty for those that it will not have. `cudnn` is "" for the newest. */
    const char *name, *arch, *driver, *toolkit, *cudnn, *flavor, *base, *as_of;
    struct strv gpus, components, channels, conda, pip;
    struct map env;

    struct strv included; /* the requirement files that have been read, so that each is read only once */
    struct strv notes;    /* what was inferred, and from what */
    struct strv left_out; /* what could not be carried over as it was, and why */
};

/* A file that is being read, as text_file.h gives it. */
struct source_file {
    const char *path, *text;
};

/* An environment.yml, the output of `conda env export` or `conda list`, or a requirements.txt. */
bool import_file(struct import *import, const char *path, struct error *err);
bool import_text(struct import *import, const struct source_file *file, struct error *err);
/* Whether `argument` looks like an image's name and tag. */
bool import_is_tag(const char *argument);
/* One of NVIDIA's: nvidia/cuda:12.4.1-cudnn-devel-ubuntu22.04. */
bool import_tag(struct import *import, const char *reference, struct error *err);
void import_host(struct import *import, const struct host *host);

/* The day in UTC on which git last recorded a change to the file, or null. */
const char *import_git_date(struct arena *arena, const char *path);
/* The recipe. It belongs to the arena. */
json_t *import_recipe(const struct import *import);
