#include "resolve/pip/sources.h"

bool sources_resolve(const struct source_order *order, struct lock *lock, struct packages *packages,
                     struct error *err)
{
    (void)lock;
    bool has_sources = order->requirements->sources.len;
    vec_each(package, packages)
        has_sources |= package->kind == PACKAGE_PYTHON_SOURCE;
    if (has_sources)
        return error_set(err, ERROR_RECIPE, "`pip` needs a package that has no wheel");
    return pip_complete(order->problem.uv, &order->pins->packages, packages, err);
}
