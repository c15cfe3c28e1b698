#include "ship/job.h"

#include "fetch/reference.h"

#include <string.h>

enum {
    LONGEST_NAME = 52 /* Kubernetes adds to it, up to 63 */
};

const char *job_name(struct arena *arena, const struct job *job)
{
    const char *name = reference_name_from(arena, job->image->name);
    struct strv words = strv_split(arena, arena_copy(arena, name, MIN(strlen(name), LONGEST_NAME)), "._-/");
    return strv_join(arena, &words, "-");
}
