/* Runs the image's own programs, and keeps the end of what they print. */
#pragma once

#include "../cuda/trial.h"

/* The end of a stream, where its error will be. */
struct tail {
    char text[65536];
    size_t length;
};

/* Appends one read from `fd`; false at its end, or if a non-blocking one has nothing to give. */
bool tail_read(struct tail *tail, int fd);

/* Copies out the line most likely to name the cause: the last that speaks of an error, else the last. */
void tail_cause(const struct tail *tail, char *line, size_t size);

/* "exited with status 1" or "was killed by signal 11 (Segmentation fault)", for a status from waitpid. */
void program_describe_end(int status, char *text, size_t size);

/* Looks `name` up as a shell would. */
bool program_find(const char *name, char path[PATH_MAX]);

/* Runs the file argv[0] with stdout and stderr going to `output`, and returns waitpid's status. The program
 * dies with its caller. */
int program_run(const char *const argv[], struct tail *output);

/* Fails the trial with how `name` ended and what it said, and explains a CUDA error found there. */
bool program_failed(struct trial *trial, const char *name, int status, const struct tail *output);
