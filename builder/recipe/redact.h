/* Keeps the credentials that users type into URLs out of locks, images and logs. */
#pragma once

#include "base/arena.h"

/* `text` with every URL in it stripped of "user:password@", of conda's "/t/TOKEN" and of a query that signs
 * or authorises. The "git@" of an ssh URL and a reference to a variable are no secrets, and stay. */
const char *redact(struct arena *arena, const char *text);
