/* Runfiles: makeself's shell scripts with an archive behind them. The script is read, and never run. */
#pragma once

#include "base/stream.h"

/* Looks at the first bytes without taking them. */
bool runfile_detect(struct reader *file, bool *is_runfile, struct error *err);
/* Reads the script, so that `file` stands at the archive, and gives the archive's size. */
bool runfile_skip_script(struct reader *file, uint64_t *size, struct error *err);
