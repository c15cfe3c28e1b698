/* The language of NVIDIA_REQUIRE_* variables, as in "cuda>=12.4 brand=tesla,driver>=535,driver<536".
 *
 * A space is OR and a comma is AND, which binds tighter. Versions compare field by field, with missing fields
 * as 0. As in NVIDIA's own evaluator, a bad clause counts only if it is reached. */
#pragma once

/* What the clauses are about. An empty string is a fact that is not known. */
struct host_facts {
    const char *cuda, *driver, *arch, *brand;
};

enum verdict {
    VERDICT_UNMET,
    VERDICT_UNKNOWN, /* it turns on a fact that is not known */
    VERDICT_MET,
    VERDICT_INVALID,
};

enum verdict requirement_evaluate(const char *expression, const struct host_facts *host);
