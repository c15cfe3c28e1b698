/* The part of `cudabox run` that happens where the command runs, which the agent shares. */
#pragma once

#include "cli/command.h"
#include "image/image.h"

// clang-format off
#define LAUNCH_OPTIONS \
    {"engine", 0, "ENGINE", "auto, nvidia, builtin, podman, docker, enroot or apptainer"}, \
    {"gpus", 0, "LIST", "indexes or UUIDs, all or none (default: all that there are)"}, \
    {"mount", 0, "FROM:TO[:ro]", "also give the command this file or folder"}, \
    {"env", 'e', "NAME[=VALUE]", "set a variable, or pass on the one of that name"}, \
    {"at", 0, "PATH", "where the current folder appears (default: at its own path)"}, \
    {"read-only", 0, nullptr, "allow no writes to the image's folders, as clusters often do"}, \
    {"privileged", 0, nullptr, "keep root's capabilities, which profilers may need"}
// clang-format on

/* Runs the command of `args` on this host, and sets their status. */
bool launch_here(struct context *ctx, struct arguments *args, const struct image *image, struct error *err);
/* Where a folder of the host appears in an image, by default. */
const char *launch_place_for(const char *folder);
