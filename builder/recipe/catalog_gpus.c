/* The catalog's GPUs, under all the names that people and nvidia-smi give them. */
#include "base/text.h"
#include "recipe/catalog.h"

#include <string.h>

struct product {
    const char *name; /* Null if there is no such product */
    const struct gpu_class *class;
};

/* What is left of a name without case, separators, the brand and the words that tell variants of one chip:
 * "NVIDIA A100-SXM4-80GB" and "a100" both give "a100". */
static const char *product_key(struct arena *arena, const char *name)
{
    static const char *const brands[] = {"nvidia", "geforce", "tesla", "rtx", "gtx"};
    static const char *const variants[] = {
        "ti",  "super",  "sxm*",   "pcie",       "nvl",     "[0-9]*gb",  "hbm*",        "laptop",
        "gpu", "mobile", "server", "generation", "edition", "blackwell", "workstation", nullptr};
    struct strv words = strv_split(arena, text_lower(arena, name), " -_");
    while (words.len > 1 && text_matches_any(words.items[words.len - 1], variants))
        words.items[--words.len] = nullptr;
    const char *key = strv_join(arena, &words, "");
    for (size_t i = 0; i < ARRAY_LEN(brands); i++)
        if (text_starts_with(key, brands[i]))
            key += strlen(brands[i]);
    return text_ends_with(key, "0ti") ? arena_copy(arena, key, strlen(key) - strlen("ti")) : key;
}

static struct strv class_products(struct arena *arena, const struct gpu_class *class)
{
    struct strv names = {};
    strv_add_array(arena, &names, class->products.items);
    strv_add_array(arena, &names, class->consumer.items);
    return names;
}

static struct product find_product(const struct catalog *catalog, const char *gpu)
{
    scoped_arena struct arena *scratch = arena_new();
    const char *key = product_key(scratch, gpu);
    vec_each(class, &catalog->gpus) {
        struct strv names = class_products(scratch, class);
        vec_each(name, &names)
            if (text_equal(key, product_key(scratch, *name)))
                return (struct product){*name, class};
    }
    return (struct product){};
}

/* "9.0", "9", "90", "sm_90", "sm90a" or "compute_90". */
static const char *parse_capability(const struct catalog *catalog, const char *gpu)
{
    struct arena *arena = catalog->arena;
    const char *newest = catalog->gpus.items[catalog->gpus.len - 1].capability;
    char *lower = text_lower(arena, gpu);
    bool is_sm = text_starts_with(lower, "sm") || text_starts_with(lower, "compute");
    char *number = is_sm ? lower + strspn(lower, "scompute_") : lower;
    if (text_ends_with(number, "a") || text_ends_with(number, "f"))
        number[strlen(number) - 1] = '\0';
    if (!version_is_valid(number) || version_fields(number) > 2)
        return nullptr;

    unsigned major = version_field(number, 0), minor = version_field(number, 1);
    bool is_dotted = version_fields(number) == 2;
    if (!is_dotted && (is_sm || major > version_field(newest, 0))) {
        minor = major % 10;
        major /= 10;
    }
    const char *capability = arena_printf(arena, "%u.%u", major, minor);
    bool may_be_new =
        (is_sm || is_dotted) && major < 100 && minor < 10 && version_compare(capability, newest) > 0;
    return may_be_new || catalog_gpu_class(catalog, capability) ? capability : nullptr;
}

const struct gpu_class *catalog_gpu_class(const struct catalog *catalog, const char *capability)
{
    vec_each(class, &catalog->gpus)
        if (text_equal(class->capability, capability))
            return class;
    return nullptr;
}

const char *catalog_capability(const struct catalog *catalog, const char *gpu)
{
    const char *capability = parse_capability(catalog, gpu);
    if (capability)
        return capability;
    struct product product = find_product(catalog, gpu);
    return product.name ? product.class->capability : nullptr;
}

const char *catalog_gpu_name(const struct catalog *catalog, const char *gpu)
{
    const char *capability = parse_capability(catalog, gpu);
    return capability ? capability : find_product(catalog, gpu).name;
}

struct strv catalog_capabilities(const struct catalog *catalog, const struct strv *gpus)
{
    struct strv capabilities = {};
    vec_each(gpu, gpus) {
        const char *capability = catalog_capability(catalog, *gpu);
        if (capability)
            strv_add_unique(catalog->arena, &capabilities, capability);
    }
    vec_sort(&capabilities, version_order);
    return capabilities;
}

struct strv catalog_all_products(const struct catalog *catalog)
{
    struct strv names = {};
    vec_each(class, &catalog->gpus)
        strv_add_array(catalog->arena, &names, class_products(catalog->arena, class).items);
    return names;
}

bool catalog_is_datacenter(const struct catalog *catalog, const char *gpu)
{
    struct product product = find_product(catalog, gpu);
    return !product.name || !strv_contains(&product.class->consumer, product.name);
}

const char *capability_sm(struct arena *arena, const char *capability)
{
    return arena_printf(arena, "sm_%u%u", version_field(capability, 0), version_field(capability, 1));
}
