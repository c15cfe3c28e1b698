/* What the parts of import/ share. */
#pragma once

#include "import/import.h"

/* For when nothing tells: the oldest branch that clusters commonly run. */
#define ASSUMED_DRIVER "535"

/* Both take a format. */
#define import_note(import, ...) import_say(import, &(import)->notes, __VA_ARGS__)
#define import_leave_out(import, ...) import_say(import, &(import)->left_out, __VA_ARGS__)
void import_say(struct import *import, struct strv *sentences, const char *format, ...) PRINTF_LIKE(3, 4);

/* tidy.c */
/* Undoes the harmless marks of pasting, and refuses the others. */
bool import_tidy(struct import *import, struct source_file *file, struct error *err);
/* Fails with the line at `offset` and a caret. */
bool import_refuse(struct import *import, const struct source_file *file, size_t offset, const char *problem,
                   struct error *err);
/* "name=12.4" for "name=v12.4". */
const char *import_without_v(struct arena *arena, const char *spec);

/* conda.c */
bool import_environment(struct import *import, const struct source_file *file, struct error *err);
bool import_conda_list(struct import *import, const struct source_file *file, struct error *err);
/* Leaves out what only another system can install, and settles the channels. */
void import_finish_conda(struct import *import);

/* pip.c */
/* A path that `file` names, as the recipe must name it. */
const char *import_rebase(struct import *import, const struct source_file *file, const char *path);
bool import_requirements(struct import *import, const struct source_file *file, struct error *err);
/* What `pip list` prints. */
bool import_pip_table(struct import *import, const struct source_file *file, struct error *err);
/* One line of a requirements file or of a `pip:` list, which `file` has at `offset`. */
bool import_requirement(struct import *import, const struct source_file *file, size_t offset,
                        const char *line, struct error *err);

/* infer.c: the toolkit, cuDNN, driver, Python and compiler that the packages imply. */
void import_infer(struct import *import);
void import_need_nvcc(struct import *import, const char *reason);
/* The branch of the toolkit's paired driver, or null. */
const char *import_paired_driver(struct arena *arena, const char *toolkit);
