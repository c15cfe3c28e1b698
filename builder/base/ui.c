#include "base/ui.h"

#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define BAR_FULL "=============================="
#define BAR_WIDTH ((int)sizeof BAR_FULL - 1)

struct ui {
    pthread_mutex_t mutex;
    bool quiet, terminal, color, bar_shown;
    double last_progress; /* 0 while nothing is in progress */
};

static bool is_terminal(int fd)
{
    return isatty(fd) && !text_equal(getenv("TERM"), "dumb");
}

bool ui_wants_color(int fd)
{
    const char *no_color = getenv("NO_COLOR");
    return is_terminal(fd) && !(no_color && *no_color);
}

double ui_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct ui *ui_new(struct arena *arena, bool quiet)
{
    struct ui *ui = arena_make(arena, struct ui);
    pthread_mutex_init(&ui->mutex, nullptr);
    ui->quiet = quiet;
    ui->terminal = is_terminal(STDERR_FILENO);
    ui->color = ui_wants_color(STDERR_FILENO);
    return ui;
}

static void erase_bar(struct ui *ui)
{
    if (ui->bar_shown)
        fputs("\r\033[K", stderr);
    ui->bar_shown = false;
}

PRINTF_LIKE(4, 0)
static void print_line(struct ui *ui, const char *color, const char *verb, const char *format, va_list args)
{
    scoped_free char *text = memory_vprintf(format, args);
    pthread_mutex_lock(&ui->mutex);
    erase_bar(ui);
    fprintf(stderr, "%s%11s%s %s\n", ui->color ? color : "", verb, ui->color ? "\033[0m" : "", text);
    pthread_mutex_unlock(&ui->mutex);
}

void ui_step(struct ui *ui, const char *verb, const char *format, ...)
{
    if (ui->quiet)
        return;
    va_list args;
    va_start(args, format);
    print_line(ui, "\033[1;32m", verb, format, args);
    va_end(args);
}

void ui_warn(struct ui *ui, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(ui, "\033[1;33m", "warning:", format, args);
    va_end(args);
}

static void draw_progress(struct ui *ui, const char *verb, uint64_t done, uint64_t total)
{
    scoped_arena struct arena *arena = arena_new();
    const char *amount = text_size(arena, done);
    if (total)
        amount = arena_printf(arena, "%s of %s", amount, text_size(arena, total));
    if (!ui->terminal) {
        fprintf(stderr, "%11s %s\n", verb, amount);
        return;
    }
    int filled = total ? (int)(MIN(done, total) * BAR_WIDTH / total) : 0;
    fprintf(stderr, "\r%11s [%-*.*s] %s\033[K", verb, BAR_WIDTH, filled, BAR_FULL, amount);
    ui->bar_shown = true;
}

void ui_progress(struct ui *ui, const char *verb, uint64_t done, uint64_t total)
{
    if (ui->quiet)
        return;
    double now = ui_clock();
    pthread_mutex_lock(&ui->mutex);
    if (ui->last_progress == 0)
        ui->last_progress = now;
    if (now - ui->last_progress >= (ui->terminal ? 0.1 : 5)) {
        ui->last_progress = now;
        draw_progress(ui, verb, done, total);
    }
    pthread_mutex_unlock(&ui->mutex);
}

void ui_progress_end(struct ui *ui)
{
    pthread_mutex_lock(&ui->mutex);
    erase_bar(ui);
    ui->last_progress = 0;
    pthread_mutex_unlock(&ui->mutex);
}
