/* cudabox-check: proves that CUDA works here, with the libraries that are here. See docs/gpu-checks.md. */
#include "report.h"
#include "schedule.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum exit_code {
    EXIT_PASSED = 0,
    EXIT_BROKEN = 1,
    EXIT_USAGE = 2,
    EXIT_CHECK_FAILED = 3,
    EXIT_NO_GPU = 4,
};

enum {
    DEFAULT_TIMEOUT = 120,
};

struct output {
    const char *path; /* Null if not wanted */
    FILE *file;
};

struct options {
    struct output json, junit;
    uint64_t selection;
    double timeout;
    bool help;
};

static void print_checks(FILE *file)
{
    for (size_t i = 0; check_at(i); i++)
        fprintf(file, "%s%s", i % 8 ? " " : "\n  ", check_at(i)->name);
    fputc('\n', file);
}

static void print_help(void)
{
    printf("usage: cudabox-check [--json FILE] [--junit FILE] [--only CHECK,...] [--timeout SECONDS]\n\n"
           "Runs kernels and CUDA's libraries on the visible GPUs, and compares their answers with the "
           "CPU's.\n\n"
           "  --json FILE        also write the report as JSON; with -, to stdout, and the table to stderr\n"
           "  --junit FILE       the same, as JUnit XML\n"
           "  --only CHECK,...   run only these checks, after `driver`\n"
           "  --timeout SECONDS  fail a check that takes longer (default %d)\n\n"
           "Exit status: 0 passed, 1 the report was not written, 2 bad usage, 3 a check failed, 4 no GPU.\n\n"
           "Checks:",
           DEFAULT_TIMEOUT);
    print_checks(stdout);
}

static bool complain(const char *format, ...) PRINTF_LIKE(1, 2);
static bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("cudabox-check: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

static bool select_checks(char *names, uint64_t *selection)
{
    for (const char *name = strtok_r(names, ", ", &names); name; name = strtok_r(nullptr, ", ", &names)) {
        size_t i = 0;
        while (check_at(i) && strcasecmp(check_at(i)->name, name) != 0)
            i++;
        if (!check_at(i)) {
            fprintf(stderr, "cudabox-check: there is no check `%s`; the checks are:", name);
            print_checks(stderr);
            return false;
        }
        *selection |= (uint64_t)1 << i;
    }
    return *selection || complain("--only needs the name of a check");
}

static bool parse_timeout(const char *text, double *seconds)
{
    char *end = nullptr;
    *seconds = strtod(text, &end);
    return (*seconds > 0 && !*end) || complain("--timeout needs a number of seconds above 0, not `%s`", text);
}

static bool parse_option(int option, struct options *options)
{
    switch (option) {
    case 'j':
        options->json.path = optarg;
        return true;
    case 'u':
        options->junit.path = optarg;
        return true;
    case 'o':
        return select_checks(optarg, &options->selection);
    case 't':
        return parse_timeout(optarg, &options->timeout);
    case 'h':
        options->help = true;
        return true;
    default:
        return complain("see `cudabox-check --help`");
    }
}

static bool parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        {"json", required_argument, nullptr, 'j'}, {"junit", required_argument, nullptr, 'u'},
        {"only", required_argument, nullptr, 'o'}, {"timeout", required_argument, nullptr, 't'},
        {"help", no_argument, nullptr, 'h'},       {},
    };
    for (int option = 0; (option = getopt_long(argc, argv, "h", known, nullptr)) != -1;)
        if (!parse_option(option, options))
            return false;

    if (optind < argc)
        return complain("unexpected argument `%s`; see `cudabox-check --help`", argv[optind]);
    if (options->json.path && options->junit.path && strcmp(options->json.path, options->junit.path) == 0)
        return complain("--json and --junit cannot both write to `%s`", options->json.path);
    if (!options->selection)
        options->selection = UINT64_MAX;
    return true;
}

/* Before any check runs, so that a wrong path costs no time and no stale report outlives this run. */
static bool output_open(struct output *output)
{
    if (!output->path)
        return true;
    output->file = strcmp(output->path, "-") == 0 ? stdout : fopen(output->path, "we");
    return output->file || complain("cannot write `%s`: %s", output->path, strerror(errno));
}

static bool output_close(const struct output *output)
{
    if (!output->file)
        return true;
    bool intact = !ferror(output->file);
    return (fclose(output->file) == 0 && intact) ||
           complain("cannot write `%s`: %s", output->path, strerror(errno));
}

static enum exit_code run(struct plan *plan, const struct options *options)
{
    double start = seconds_now();
    struct table table =
        table_open(options->json.file == stdout || options->junit.file == stdout ? stderr : stdout);
    schedule_run(plan, options->timeout, &table);
    plan_extend(plan, options->selection);
    schedule_run(plan, options->timeout, &table);
    double seconds = seconds_now() - start;
    table_close(&table, plan, seconds);

    const char *image_id = getenv("CUDABOX_IMAGE_ID");
    if (options->json.file)
        report_json(options->json.file, plan, image_id, seconds);
    if (options->junit.file)
        report_junit(options->junit.file, plan, image_id, seconds);
    bool json_written = output_close(&options->json);
    if (!output_close(&options->junit) || !json_written)
        return EXIT_BROKEN;

    if (plan->machine.no_gpu)
        return EXIT_NO_GPU;
    return plan_count(plan, STATUS_FAILED) ? EXIT_CHECK_FAILED : EXIT_PASSED;
}

static void stop(int signal_number)
{
    _exit(128 + signal_number);
}

static void prepare_signals(void)
{
    signal(SIGCHLD, SIG_DFL); /* if it were inherited as ignored, workers' statuses would be lost */
    if (getpid() == 1) {      /* a container's first process gets only the signals that it handles */
        signal(SIGINT, stop);
        signal(SIGTERM, stop);
    }
}

int main(int argc, char **argv)
{
    struct options options = {.timeout = DEFAULT_TIMEOUT};
    if (!parse_options(argc, argv, &options))
        return EXIT_USAGE;
    if (options.help) {
        print_help();
        return EXIT_PASSED;
    }
    // NOLINTBEGIN(clang-analyzer-unix.Stream): returning from main closes them
    if (!output_open(&options.json) || !output_open(&options.junit))
        return EXIT_USAGE;

    struct plan *plan = plan_create();
    if (!plan) {
        complain("out of memory");
        return EXIT_BROKEN;
    }
    // NOLINTEND(clang-analyzer-unix.Stream)
    prepare_signals();
    return (int)run(plan, &options);
}
