/* Keeps the credentials that users type into URLs out of locks, images and logs. */
#pragma once

#include "base/arena.h"

/* `text` with every URL in it stripped of "user:password@", of conda's "/t/TOKEN" and of its query. The
 * "git@" of an ssh URL is no secret, and stays. */
const char *redact(struct arena *arena, const char *text);
