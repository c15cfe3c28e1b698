#include "image/sbom/sbom.h"

#include "base/text.h"
#include "base/url.h"
#include "image/sbom/inventory.h"
#include "image/sbom/license.h"

#include <string.h>

#define DOCUMENT "SPDXRef-DOCUMENT"
/* Scanners know the image and its distribution by these beginnings. */
#define IMAGE "SPDXRef-DocumentRoot-Image-cudabox"
#define OPERATING_SYSTEM "SPDXRef-OperatingSystem-base"

struct document {
    struct arena *arena;
    struct inventory inventory;
    json_t *packages, *relationships;
    struct map licenses; /* LicenseRef → text */
    struct map ids;      /* kind and name → SPDX ID */
};

/* Debian's advisories name the source package: "NAME" or "NAME (VERSION)" in the index. */
static struct strv debian_source(struct arena *arena, const struct package *package)
{
    return strv_split(arena, json_text(package->details, "upstream"), " ()");
}

static void qualify(struct arena *arena, struct strv *qualifiers, const char *key, const char *value)
{
    if (value && *value)
        strv_add(arena, qualifiers, arena_printf(arena, "%s=%s", key, url_encode(arena, value, "")));
}

static const char *package_url(const struct document *self, const struct package *package)
{
    struct arena *arena = self->arena;
    const struct inventory *inventory = &self->inventory;
    struct strv qualifiers = {};
    const char *type = "pypi";
    if (package->kind == PACKAGE_DEB) {
        const char *distribution = inventory->distribution ?: "debian";
        struct strv source = debian_source(arena, package);
        type = arena_printf(arena, "deb/%s", url_encode(arena, distribution, ""));
        qualify(arena, &qualifiers, "arch", json_text(package->details, "architecture"));
        if (inventory->release)
            qualify(arena, &qualifiers, "distro",
                    arena_printf(arena, "%s-%s", distribution, inventory->release));
        qualify(arena, &qualifiers, "upstream", strv_join(arena, &source, "@"));
    } else if (package->kind == PACKAGE_CONDA) {
        type = "conda";
        qualify(arena, &qualifiers, "build", package->build);
        qualify(arena, &qualifiers, "channel", text_after(package->source, "conda:"));
        qualify(arena, &qualifiers, "subdir", arena_copy(arena, package->path, strcspn(package->path, "/")));
        qualify(arena, &qualifiers, "type", text_ends_with(package->path, ".conda") ? "conda" : "tar.bz2");
    } else if (package->kind == PACKAGE_NVIDIA) {
        type = "generic/nvidia";
    }
    return arena_printf(arena, "pkg:%s/%s@%s%s%s", type, url_encode(arena, package->name, ""),
                        url_encode(arena, package->version, ":"), qualifiers.len ? "?" : "",
                        strv_join(arena, &qualifiers, "&"));
}

static void relate(struct document *self, const char *from, const char *type, const char *to)
{
    json_array_append_new(self->relationships, json_pack("{s:s, s:s, s:s}", "spdxElementId", from,
                                                         "relationshipType", type, "relatedSpdxElement", to));
}

/* Returns the entry, for more members to be set. */
static json_t *add_entry(struct document *self, const char *id, const char *name, const char *version,
                         const char *purpose)
{
    json_t *entry = json_pack("{s:s, s:s, s:s, s:s*, s:s, s:b}", "SPDXID", id, "name", name, "versionInfo",
                              version, "primaryPackagePurpose", purpose, "downloadLocation", "NOASSERTION",
                              "filesAnalyzed", false);
    json_array_append_new(self->packages, entry);
    return entry;
}

static const char *id_key(struct arena *arena, enum package_kind kind, const char *requirement)
{
    return arena_printf(arena, "%d %.*s", kind, (int)strcspn(requirement, " (<>=!~[;:|"), requirement);
}

static const char *package_id(const struct document *self, const struct package *package)
{
    return arena_printf(self->arena, "SPDXRef-Package-%td-%s", package - self->inventory.packages.items + 1,
                        spdx_identifier(self->arena, package->name));
}

static void add_package(struct document *self, const struct package *package)
{
    struct arena *arena = self->arena;
    const char *id = package_id(self, package), *license = json_text(package->details, "license");
    json_t *entry = add_entry(self, id, package->name, package->version, nullptr);
    json_object_set_new(entry, "licenseDeclared",
                        json_string(license_expression(arena, license, &self->licenses)));
    if (*package->path) {
        json_object_set_new(entry, "packageFileName", json_string(package->path));
        json_object_set_new(
            entry, "checksums",
            json_pack("[{s:s, s:s}]", "algorithm", "SHA256", "checksumValue", package->sha256.hex));
        map_put(arena, &self->ids, id_key(arena, package->kind, package->name), id);
    }
    if (package->kind == PACKAGE_DEB) {
        struct strv source = debian_source(arena, package);
        json_object_set_new(entry, "sourceInfo",
                            json_sprintf("built package from: %s %s",
                                         source.len ? source.items[0] : package->name,
                                         source.len > 1 ? source.items[1] : package->version));
    }
    json_object_set_new(entry, "externalRefs",
                        json_pack("[{s:s, s:s, s:s}]", "referenceCategory", "PACKAGE-MANAGER",
                                  "referenceType", "purl", "referenceLocator", package_url(self, package)));
    relate(self, package->kind == PACKAGE_DEB && self->inventory.release ? OPERATING_SYSTEM : IMAGE,
           "CONTAINS", id);
}

static void add_dependencies(struct document *self, const struct package *package)
{
    struct strv requirements = json_strings(self->arena, package->details, "depends"), ids = {};
    vec_each(requirement, &requirements) {
        const char *id = map_get(&self->ids, id_key(self->arena, package->kind, *requirement));
        if (id)
            strv_add_unique(self->arena, &ids, id);
    }
    vec_each(id, &ids)
        relate(self, package_id(self, package), "DEPENDS_ON", *id);
}

static json_t *extracted_licenses(const struct document *self)
{
    json_t *licenses = json_array();
    map_each(license, &self->licenses)
        json_array_append_new(licenses, json_pack("{s:s, s:s, s:s}", "licenseId", license->key, "name",
                                                  license->value, "extractedText", license->value));
    return licenses;
}

bool sbom_write(struct context *ctx, const struct image *image, enum codec codec, const char *path,
                struct error *err)
{
    (void)codec;
    struct arena *arena = ctx->arena;
    struct document self = {arena, .packages = json_keep(arena, json_array()),
                            .relationships = json_keep(arena, json_array())};
    const struct inventory *inventory = &self.inventory;
    if (!inventory_take(ctx, image, &self.inventory, err))
        return false;

    json_t *root =
        add_entry(&self, IMAGE, image->name, arena_printf(arena, "sha256:%s", image->id.hex), "CONTAINER");
    json_object_set_new(root, "summary",
                        json_sprintf("CUDA %s for driver %s and later, on %s", inventory->target.toolkit,
                                     inventory->target.driver, inventory->target.base));
    relate(&self, DOCUMENT, "DESCRIBES", IMAGE);
    if (inventory->release) {
        add_entry(&self, OPERATING_SYSTEM, inventory->distribution ?: "linux", inventory->release,
                  "OPERATING_SYSTEM");
        relate(&self, IMAGE, "CONTAINS", OPERATING_SYSTEM);
    }
    vec_each(package, &inventory->packages)
        add_package(&self, package);
    vec_each(package, &inventory->packages)
        add_dependencies(&self, package);

    /* The time is that of every generated file, so that the document is reproducible. */
    json_auto_t *document =
        json_pack("{s:s, s:s, s:s, s:s, s:s+, s:{s:s, s:[s]}, s:O, s:O, s:o}", "spdxVersion", "SPDX-2.3",
                  "dataLicense", "CC0-1.0", "SPDXID", DOCUMENT, "name", image->name, "documentNamespace",
                  "urn:cudabox:sha256:", image->id.hex, "creationInfo", "created", IMAGE_CREATED, "creators",
                  "Tool: cudabox-" CUDABOX_VERSION, "packages", self.packages, "relationships",
                  self.relationships, "hasExtractedLicensingInfos", extracted_licenses(&self));
    return json_write_file(path, document, err);
}
