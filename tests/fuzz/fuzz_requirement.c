/* The suite is a program of its own, so its parser is compiled in here. */
#include "../../kernels/checks/requirement.c" /* NOLINT(bugprone-suspicious-include) */

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *expression = strndup((const char *)data, size);
    enum verdict verdict =
        requirement_evaluate(expression, &(struct host_facts){"12.2", "535.104.05", "9.0", "tesla"});
    requirement_evaluate(expression, &(struct host_facts){"12.2", "", "9.0", ""});
    free(expression);
    if (verdict == VERDICT_UNKNOWN) /* every fact was known */
        abort();
    return 0;
}
