#include "ship/job.h"

#include "base/text.h"
#include "fetch/reference.h"

#include <stdlib.h>
#include <string.h>

#define DRIVER_LABEL "nvidia.com/cuda.driver-version."
#define COMPUTE_LABEL "nvidia.com/gpu.compute."

static const char *rule(struct arena *arena, const char *label, const char *relation, long value)
{
    return arena_printf(arena, "                  - {key: %s, operator: %s, values: [\"%ld\"]}\n", label,
                        relation, value);
}

static long minor_of(const char *version)
{
    const char *dot = strchr(version, '.');
    return dot ? strtol(dot + 1, nullptr, 10) : 0;
}

/* A node must meet every rule of any one item. */
static struct strv driver_choices(struct arena *arena, const char *floor)
{
    long major = strtol(floor, nullptr, 10), minor = minor_of(floor);
    struct strv choices = {};
    strv_add(arena, &choices, rule(arena, DRIVER_LABEL "major", "Gt", minor ? major : major - 1));
    if (minor)
        strv_add(arena, &choices,
                 arena_printf(arena, "%s%s", rule(arena, DRIVER_LABEL "major", "In", major),
                              rule(arena, DRIVER_LABEL "minor", "Gt", minor - 1)));
    return choices;
}

static struct strv gpu_choices(struct arena *arena, const struct strv *capabilities)
{
    struct strv choices = {};
    vec_each(capability, capabilities)
        strv_add(arena, &choices,
                 arena_printf(arena, "%s%s",
                              rule(arena, COMPUTE_LABEL "major", "In", strtol(*capability, nullptr, 10)),
                              rule(arena, COMPUTE_LABEL "minor", "In", minor_of(*capability))));
    if (!choices.len)
        strv_add(arena, &choices, "");
    return choices;
}

static void add_affinity(struct arena *arena, const struct job *job, struct buf *yaml)
{
    buf_add_text(yaml, "      affinity:\n"
                       "        nodeAffinity:\n"
                       "          requiredDuringSchedulingIgnoredDuringExecution:\n"
                       "            nodeSelectorTerms:\n");
    struct strv drivers = driver_choices(arena, job->target->driver),
                gpus = gpu_choices(arena, &job->target->gpus);
    vec_each(gpu, &gpus)
        vec_each(driver, &drivers)
            buf_printf(yaml, "              - matchExpressions:\n%s%s", *driver, *gpu);
    buf_printf(yaml,
               "        podAntiAffinity:\n"
               "          requiredDuringSchedulingIgnoredDuringExecution:\n"
               "            - topologyKey: kubernetes.io/hostname\n"
               "              labelSelector: {matchLabels: {job-name: \"%s\"}}\n",
               job_name(arena, job));
}

/* Kubernetes replaces $(NAME) in a command, and makes one $ of two. Null if a word is not UTF-8. */
static const char *command_list(struct arena *arena, const struct strv *words)
{
    json_auto_t *list = json_array();
    vec_each(word, words) {
        scoped_buf struct buf literal = {};
        for (const char *at = *word; *at; at++)
            buf_printf(&literal, "%s%c", *at == '$' ? "$" : "", *at);
        json_array_append_new(list, json_string(buf_to_text(&literal, arena)));
    }
    return json_array_size(list) == words->len ? json_compact(arena, list) : nullptr;
}

static void add_container(struct buf *yaml, const char *list, const char *name, const char *image,
                          const char *command)
{
    buf_printf(yaml,
               "      %s:\n"
               "        - name: %s\n"
               "          image: \"%s\"\n"
               "          command: %s\n"
               "          resources: {limits: {nvidia.com/gpu: 1}}\n"
               "          volumeMounts: [{name: shm, mountPath: /dev/shm}]\n",
               list, name, image, command);
}

static bool find_in_registry(struct arena *arena, const struct job *job, struct reference *out,
                             struct error *err)
{
    vec_each(place, &job->places)
        if (text_starts_with(*place, REFERENCE_SCHEME))
            return reference_parse(arena, *place, out, err);
    error_set(err, ERROR_USAGE,
              "Kubernetes takes images from a registry, and this one is not known to be in any");
    return error_hint(err, "push it to docker://HOST/NAME first, or name it with --image docker://REF");
}

bool job_for_kubernetes(struct arena *arena, const struct job *job, const char **out, struct error *err)
{
    struct reference reference;
    if (!find_in_registry(arena, job, &reference, err))
        return false;
    const char *command = command_list(arena, &job->command);
    if (!command)
        return error_set(err, ERROR_USAGE, "Kubernetes takes only commands in UTF-8");
    scoped_buf struct buf yaml = {};
    buf_printf(&yaml,
               "apiVersion: batch/v1\n"
               "kind: Job\n"
               "metadata: {name: \"%s\"}\n"
               "spec:\n"
               "  completions: %u\n"
               "  parallelism: %u\n"
               "  backoffLimit: 0\n"
               "  template:\n"
               "    spec:\n"
               "      restartPolicy: Never\n"
               "      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]\n"
               "      volumes: [{name: shm, emptyDir: {medium: Memory}}]\n",
               job_name(arena, job), job->nodes, job->nodes);
    add_affinity(arena, job, &yaml);
    const char *image = reference_format(arena, &reference);
    add_container(&yaml, job->command.len ? "initContainers" : "containers", "check", image,
                  "[cudabox-check]");
    if (job->command.len)
        add_container(&yaml, "containers", "main", image, command);
    *out = buf_to_text(&yaml, arena);
    return true;
}
