/* What the user reads on stderr while a command works. Results go to stdout, not here. Any thread may call.
 */
#pragma once

#include "base/arena.h"

struct ui;

/* `quiet` leaves only warnings. */
struct ui *ui_new(struct arena *arena, bool quiet);

/* ui_step(ui, "Locked", "%zu packages", count) */
void ui_step(struct ui *ui, const char *verb, const char *format, ...) PRINTF_LIKE(3, 4);
/* For what the user should act on. A healthy run prints none. */
void ui_warn(struct ui *ui, const char *format, ...) PRINTF_LIKE(2, 3);
/* Progress in bytes: a bar on a terminal, and elsewhere a plain line every few seconds. Cheap to call often.
 * `total` is 0 if unknown. */
void ui_progress(struct ui *ui, const char *verb, uint64_t done, uint64_t total);
/* Removes the bar, before anything else writes to the terminal. */
void ui_progress_end(struct ui *ui);

/* Whether to colour what goes to this descriptor: a terminal, and no NO_COLOR. */
bool ui_wants_color(int fd);
/* Seconds on a clock that never goes back. */
double ui_clock(void);
