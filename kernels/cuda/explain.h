/* CUDA's common errors, each with its fix. Both functions set the trial's hint if they know the error, and
 * say whether they did. */
#pragma once

#include "trial.h"

/* By the number that the driver gives it. Runtimes before CUDA 10.1 number errors differently. */
bool explain_code(struct trial *trial, int code);

/* By the runtime's name or message for it, anywhere in `text`. */
bool explain_text(struct trial *trial, const char *text);
