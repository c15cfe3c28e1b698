#include "develop/relocate.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "convert/conda_prefix.h"
#include "format/elf.h"
#include "format/ld_cache.h"
#include "image/image.h"

#include <string.h>
#include <unistd.h>

#define OLD_LEN (sizeof CONDA_PREFIX - 1)
#define SHEBANG "#!" CONDA_PREFIX "/"
/* The prefix lands unquoted in scripts, in compilers' flags and in lists. */
#define SYNTAX " !\"#$%&'()*,:;<>?[\\]^`{|}"

enum {
    LONGEST_SHEBANG = 255
};

struct relocation {
    struct arena *arena;
    const struct tree *tree;
    const char *scratch, *prefix;
    struct map done; /* paths */
};

/* Returns how many there were. */
static size_t replace(struct bytes text, const char *prefix, struct buf *out)
{
    size_t count = 0;
    const uint8_t *at = text.data, *end = at + text.len;
    for (const uint8_t *found; (found = memmem(at, (size_t)(end - at), CONDA_PREFIX, OLD_LEN));
         at = found + OLD_LEN, count++) {
        buf_add(out, at, (size_t)(found - at));
        buf_add_text(out, prefix);
    }
    buf_add(out, at, (size_t)(end - at));
    return count;
}

/* Each placeholder left `room` bytes less the prefix as NULs at the end of its string. A string without them
 * named /opt/conda from the start, and stays. */
static void replace_in_binary(struct bytes content, const char *prefix, size_t room, struct buf *out)
{
    buf_add(out, content.data, content.len);
    char *at = out->data, *end = at + content.len;
    while ((at = memmem(at, (size_t)(end - at), CONDA_PREFIX, OLD_LEN))) {
        scoped_buf struct buf string = {};
        size_t len = strlen(at), zeros = 0;
        size_t padding =
            replace((struct bytes){(const uint8_t *)at, len}, prefix, &string) * (room - OLD_LEN);
        while (zeros < padding && at + len + zeros < end && !at[len + zeros])
            zeros++;
        if (zeros == padding) {
            memcpy(at, string.data, string.len);
            len = string.len;
        }
        at += len;
    }
}

static bool refuse(const struct node *node, const char *fault, struct error *err)
{
    error_set(err, ERROR_USAGE, "`%s` of %s must hold the folder's path, which %s", path_name(node->path),
              node->piece->name, fault);
    return error_hint(err, "choose a short and plain one with -o, or with CUDABOX_ENVS");
}

/* Python does not check all bytecode against its source. */
static void remove_bytecode(const struct relocation *self, const char *source)
{
    struct arena *arena = self->arena;
    const char *name = path_name(source), *stem = arena_copy(arena, name, strlen(name) - strlen("py"));
    const char *folder = path_join(arena, path_parent(arena, source), "__pycache__");
    struct nodes files = tree_children(arena, tree_find_link(self->tree, folder));
    vec_each(file, &files)
        if (text_starts_with(path_name((*file)->path), stem))
            unlink(path_join(arena, self->scratch, (*file)->path));
}

/* `room` is 0 for text, of which only the first `text_len` bytes are looked at. */
static bool relocate_file(struct relocation *self, const struct node *node, size_t room, size_t text_len,
                          struct error *err)
{
    if (!node_is(node, TAR_FILE) || map_get(&self->done, node->path))
        return true;
    map_put(self->arena, &self->done, node->path, node);
    if (strpbrk(self->prefix, SYNTAX))
        return refuse(node, "has a space or a sign that scripts would misread", err);
    if (room && strlen(self->prefix) > room)
        return refuse(node, "is too long for it", err);

    scoped_arena struct arena *arena = arena_new();
    scoped_buf struct buf moved = {};
    struct bytes content;
    if (!piece_read_file(arena, node->piece, node->entry, &content, err))
        return false;
    if (room) {
        replace_in_binary(content, self->prefix, room, &moved);
    } else {
        text_len = MIN(text_len, content.len);
        replace((struct bytes){content.data, text_len}, self->prefix, &moved);
        buf_add(&moved, content.data + text_len, content.len - text_len);
    }
    if (text_starts_with((const char *)content.data, SHEBANG) && strcspn(moved.data, "\n") > LONGEST_SHEBANG)
        return refuse(node, "is too long for a script's first line", err);
    if (text_ends_with(node->path, ".py"))
        remove_bytecode(self, node->path);
    return file_write(path_join(arena, self->scratch, node->path), buf_bytes(&moved),
                      node_file(node)->header.mode, err);
}

static bool relocate_package(struct relocation *self, const char *record_path, struct error *err)
{
    struct bytes text;
    json_t *record, *room;
    const char *path;
    if (!tree_read_file(self->tree, record_path, &text, err) ||
        !json_parse(self->arena, text, record_path, &record, err))
        return false;
    json_object_foreach(json_object_get(record, CONDA_PREFIX_FILES), path, room) {
        const struct node *node = tree_find_link(self->tree, path_join(self->arena, IMAGE_CONDA, path));
        if (!relocate_file(self, node, (size_t)json_integer_value(room), SIZE_MAX, err))
            return false;
    }
    return true;
}

/* No record lists the launchers and wheels' scripts. */
static bool relocate_script(struct relocation *self, const struct node *node, struct error *err)
{
    char start[sizeof SHEBANG] = "";
    scoped_fd int fd = -1;
    if (!node_is(node, TAR_FILE))
        return true;
    return file_open(path_join(self->arena, self->scratch, node->path), &fd, err) &&
           (read(fd, start, strlen(SHEBANG)) < 0 || !text_equal(start, SHEBANG) ||
            relocate_file(self, node, 0, strlen(SHEBANG), err));
}

/* libgcc_s has no version in its name, and goes with libstdc++. */
static bool host_has_as_good(const struct relocation *self, const struct map *libraries, const char *name)
{
    if (text_equal(name, "libgcc_s.so.1"))
        name = "libstdc++.so.6";
    const struct node *ours = tree_find(self->tree, path_join(self->arena, IMAGE_CONDA "/lib", name));
    const char *theirs = map_get(libraries, name);
    theirs = theirs ? file_real_path(self->arena, theirs) : nullptr;
    return ours && theirs && strverscmp(path_name(theirs), path_name(ours->path)) >= 0;
}

/* /usr/local/lib has links to the libraries that the toolkit needs. On LD_LIBRARY_PATH, an older one would
 * break the host's own programs. */
static void prefer_host_libraries(const struct relocation *self)
{
    scoped_error struct error none = {};
    struct bytes cache;
    if (!file_read(self->arena, "/etc/ld.so.cache", LIMIT_DOCUMENT_SIZE, &cache, &none))
        return;
    struct map libraries = ld_cache_decode(self->arena, cache, elf_machine(HOST_ARCH));
    struct nodes links = tree_children(self->arena, tree_find(self->tree, "usr/local/lib"));
    vec_each(link, &links)
        if (node_is(*link, TAR_SYMLINK) && host_has_as_good(self, &libraries, path_name((*link)->path)))
            unlink(path_join(self->arena, self->scratch, (*link)->path));
}

bool relocate(const struct tree *tree, const char *scratch, const char *folder, struct error *err)
{
    scoped_arena struct arena *arena = arena_new();
    struct relocation self = {arena, tree, scratch, path_join(arena, folder, IMAGE_CONDA)};
    struct nodes records = tree_children(arena, tree_find(tree, IMAGE_CONDA "/conda-meta"));
    vec_each(record, &records)
        if (text_ends_with((*record)->path, ".json") && !relocate_package(&self, (*record)->path, err))
            return false;
    struct nodes programs = tree_children(arena, tree_find(tree, IMAGE_CONDA "/bin"));
    vec_each(program, &programs)
        if (!relocate_script(&self, *program, err))
            return false;
    prefer_host_libraries(&self);
    return true;
}
