#include "remote/sync.h"

#include "base/path.h"
#include "base/text.h"
#include "remote/ledger.h"
#include "remote/listing.h"
#include "remote/transfer.h"

#include <string.h>
#include <unistd.h>

struct sync {
    struct context *ctx;
    struct wire *wire;
    const char *host, *folder;
    const char *copy;  /* the folder on the server */
    const char *token; /* tells it from an earlier one at that path */
    struct listing_rules rules;
    struct ledger ledger;
    struct listing there;
};

struct items {
    const struct item **items;
    size_t len, cap;
};

bool sync_open(struct context *ctx, struct wire *wire, const char *host, const char *folder,
               const struct strv *wanted, struct sync **out, struct error *err)
{
    struct arena *arena = ctx->arena;
    char machine[256] = "";
    gethostname(machine, sizeof machine - 1);
    struct sha256 id = sha256_of(text_bytes(arena_printf(arena, "%s:%s", machine, folder)));
    scoped_buf struct buf request = {};
    pack_text(&request, arena_printf(arena, "%.100s-%.12s", path_name(folder), id.hex));
    struct unpack answer;
    if (!wire_send(wire, MESSAGE_OPEN, buf_bytes(&request), err) ||
        !wire_expect(wire, MESSAGE_DONE, &answer, err))
        return false;

    struct sync *sync = *out = arena_make(arena, struct sync);
    *sync = (struct sync){ctx, wire, host, folder, .rules = listing_rules_for(arena, folder, wanted)};
    sync->copy = unpack_copy(arena, &answer);
    sync->token = arena_printf(arena, "%s %s", id.hex, unpack_copy(arena, &answer));
    return true;
}

static bool list_there(struct sync *sync, struct error *err)
{
    scoped_buf struct buf rules = {};
    listing_rules_pack(&rules, &sync->rules);
    struct unpack answer;
    return wire_send(sync->wire, MESSAGE_LIST, buf_bytes(&rules), err) &&
           wire_expect(sync->wire, MESSAGE_DONE, &answer, err) &&
           listing_unpack(sync->ctx->arena, &answer, &sync->there, err);
}

/* Folders first, then the oldest file, so that the copies' times keep the originals' order. */
static int by_age(const void *a, const void *b)
{
    const struct item *first = *(const struct item *const *)a, *second = *(const struct item *const *)b;
    bool is_folder = first->stamp == STAMP_FOLDER;
    if (is_folder != (second->stamp == STAMP_FOLDER))
        return is_folder ? -1 : 1;
    if (is_folder || first->time == second->time)
        return strcmp(first->path, second->path);
    return first->time < second->time ? -1 : 1;
}

static uint64_t total_size(const struct items *items)
{
    uint64_t total = 0;
    vec_each(item, items)
        total += (*item)->size;
    return total;
}

static void announce(const struct sync *sync, const char *verb, const struct items *items,
                     const char *direction)
{
    struct arena *arena = sync->ctx->arena;
    size_t files = 0;
    vec_each(item, items)
        files += (*item)->stamp != STAMP_FOLDER;
    /* Folders come first, so the last is a file if any is. */
    const char *what =
        files == 1 ? items->items[items->len - 1]->path : arena_printf(arena, "%zu files", files);
    if (files)
        ui_step(sync->ctx->ui, verb, "%s (%s) %s %s", text_printable(arena, what),
                text_size(arena, total_size(items)), direction, sync->host);
}

static bool keep_both(struct sync *sync, struct arrival *arrival, struct error *err)
{
    struct arena *arena = sync->ctx->arena;
    const char *suffix = arena_printf(arena, ".from-%s", sync->host);
    for (int n = 2; stamp_at(arena_printf(arena, "%s%s", arrival->place, suffix)); n++)
        suffix = arena_printf(arena, ".from-%s.%d", sync->host, n);
    uint64_t stamp;
    if (!arrival_put(arrival, arena_printf(arena, "%s%s", arrival->place, suffix), &stamp, err))
        return false;
    const char *shown = text_printable(arena, arrival->path);
    ui_warn(sync->ctx->ui, "`%s` changed both here and on %s; yours is untouched, and the other is `%s%s`",
            shown, sync->host, shown, suffix);
    return true;
}

static bool take(struct sync *sync, struct arrival *arrival, struct error *err)
{
    struct pairing *pairing = ledger_entry(&sync->ledger, arrival->path);
    /* A folder that came from the server gives way, if the removals have emptied it. */
    if (pairing->was_fetched && !S_ISDIR(arrival->mode))
        transfer_remove(sync->folder, arrival->path, STAMP_FOLDER);
    uint64_t here = stamp_at(arrival->place);
    if (here == STAMP_MISSING || (here == pairing->here && here != STAMP_FOLDER)) {
        pairing->was_fetched |= here == STAMP_MISSING && pairing->here == STAMP_MISSING;
        if (!arrival_put(arrival, arrival->place, &pairing->here, err))
            return false;
    } else if (arrival_is_there(arrival)) {
        pairing->here = here;
    } else {
        if (!keep_both(sync, arrival, err))
            return false;
        *pairing = (struct pairing){.here = STAMP_UNKNOWN};
    }
    pairing->there = arrival->stamp;
    return true;
}

static bool fetch_items(struct sync *sync, const struct items *items, struct error *err)
{
    struct arena *arena = sync->ctx->arena;
    struct strv paths = {};
    vec_each(item, items)
        strv_add(arena, &paths, (*item)->path);
    scoped_buf struct buf request = {};
    pack_texts(&request, &paths);
    if (!wire_send(sync->wire, MESSAGE_GET, buf_bytes(&request), err))
        return false;

    uint64_t done = 0, total = total_size(items);
    vec_each(item, items) {
        scoped_arrival struct arrival arrival = {};
        struct unpack header;
        if (!wire_expect(sync->wire, MESSAGE_FILE, &header, err) ||
            !transfer_receive(arena, sync->wire, &header, sync->folder, &arrival, err) ||
            (arrival.stamp != STAMP_MISSING && !take(sync, &arrival, err)))
            return false;
        ui_progress(sync->ctx->ui, "Fetching", done += (*item)->size, total);
    }
    announce(sync, "Fetched", items, "from");
    return true;
}

static bool is_left_out(const struct listing *listing, const char *path)
{
    for (size_t len = strcspn(path, "/");; len += 1 + strcspn(path + len + 1, "/")) {
        if (map_get_slice(&listing->left_out, path, len))
            return true;
        if (!path[len])
            return false;
    }
}

/* The paths that one side had and no longer has, what is inside a folder first. */
static struct strv vanished_from(const struct sync *sync, const struct listing *side)
{
    struct strv paths = {}, reversed = {};
    map_each(entry, &sync->ledger.pairings)
        if (!map_get(&side->items, entry->key) && !is_left_out(side, entry->key))
            strv_add(sync->ctx->arena, &paths, entry->key);
    strv_sort(&paths);
    while (paths.len)
        strv_add(sync->ctx->arena, &reversed, paths.items[--paths.len]);
    return reversed;
}

static bool fetch_changes(struct sync *sync, bool after_command, struct error *err)
{
    if (!list_there(sync, err))
        return false;
    /* Only a command's deletions are repeated here. Between runs it may be a scratch file system's purge. */
    struct strv gone = vanished_from(sync, &sync->there);
    vec_each(path, &gone) {
        struct pairing *pairing = ledger_entry(&sync->ledger, *path);
        if (after_command && pairing->was_fetched)
            transfer_remove(sync->folder, *path, pairing->here);
        *pairing = (struct pairing){};
    }

    struct items changed = {};
    map_each(entry, &sync->there.items) {
        const struct item *item = entry->value;
        if (item->stamp != ledger_entry(&sync->ledger, item->path)->there)
            vec_push(sync->ctx->arena, &changed, item);
    }
    vec_sort(&changed, by_age);
    return !changed.len || fetch_items(sync, &changed, err);
}

static bool send_removals(struct sync *sync, const struct listing *here, struct error *err)
{
    struct strv gone = vanished_from(sync, here);
    vec_each(path, &gone) {
        struct pairing *pairing = ledger_entry(&sync->ledger, *path);
        if (pairing->there == STAMP_MISSING)
            continue;
        scoped_buf struct buf request = {};
        pack_text(&request, *path);
        pack_number(&request, pairing->there);
        if (!wire_send(sync->wire, MESSAGE_REMOVE, buf_bytes(&request), err))
            return false;
        /* A folder stays there if it holds ignored files, and must not come back for that. */
        if (pairing->there != STAMP_FOLDER)
            *pairing = (struct pairing){};
        pairing->here = STAMP_MISSING;
    }
    return true;
}

/* The ledger learns of a batch only once the server has it. */
static bool send_batch(struct sync *sync, const struct item *const *items, size_t count, struct error *err)
{
    uint64_t *sent = arena_array(sync->ctx->arena, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        if (!transfer_send(sync->wire, sync->folder, items[i]->path, &sent[i], err))
            return false;
    struct unpack stamps;
    if (!wire_send(sync->wire, MESSAGE_SETTLE, (struct bytes){}, err) ||
        !wire_expect(sync->wire, MESSAGE_DONE, &stamps, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct pairing *pairing = ledger_entry(&sync->ledger, items[i]->path);
        if (sent[i] != STAMP_MISSING)
            *pairing = (struct pairing){sent[i], unpack_number(&stamps)};
    }
    return !stamps.broken || wire_garbled(err);
}

/* With `held_back`, it does not send what the server's .gitignore files still hide, and counts those. */
static bool send_changes(struct sync *sync, size_t *held_back, struct error *err)
{
    struct listing here;
    if (!listing_scan(sync->ctx->arena, sync->folder, &sync->rules, &here, err) ||
        !send_removals(sync, &here, err))
        return false;
    struct items changed = {};
    map_each(entry, &here.items) {
        const struct item *item = entry->value;
        if (item->stamp == ledger_entry(&sync->ledger, item->path)->here)
            continue;
        if (held_back && is_left_out(&sync->there, item->path))
            ++*held_back;
        else
            vec_push(sync->ctx->arena, &changed, item);
    }
    vec_sort(&changed, by_age);
    announce(sync, "Sending", &changed, "to");

    uint64_t done = 0, total = total_size(&changed);
    for (size_t first = 0, next = 0; first < changed.len; first = next) {
        for (uint64_t start = done; next < changed.len && done - start < 64 * MIB; next++)
            done += changed.items[next]->size;
        if (!send_batch(sync, changed.items + first, next - first, err))
            return false;
        ui_progress(sync->ctx->ui, "Sending", done, total);
    }
    return true;
}

/* What was done is recorded even if the rest failed. */
static bool finish(struct sync *sync, bool done, struct error *err)
{
    scoped_error struct error second = {};
    ui_progress_end(sync->ctx->ui);
    return ledger_close(&sync->ledger, done ? err : &second) && done;
}

/* Where a path has just ceased to be ignored, the server may have a file of its own, which must be seen
 * first. */
static bool exchange(struct sync *sync, struct error *err)
{
    size_t held_back = 0;
    return fetch_changes(sync, false, err) && send_changes(sync, &held_back, err) &&
           (!held_back || (fetch_changes(sync, false, err) && send_changes(sync, nullptr, err)));
}

bool sync_send(struct sync *sync, struct error *err)
{
    return ledger_open(sync->ctx->arena, sync->token, &sync->ledger, err) &&
           finish(sync, exchange(sync, err), err);
}

static void mention_ignored(const struct sync *sync, const struct map *before)
{
    struct strv made = {};
    map_each(entry, &sync->there.left_out)
        if (!map_get(before, entry->key) && made.len < 5 && !text_equal(path_name(entry->key), "__pycache__"))
            strv_add(sync->ctx->arena, &made, text_printable(sync->ctx->arena, entry->key));
    if (made.len)
        ui_step(sync->ctx->ui, "Ignored", "%s, left in %s:%s; `--sync PATTERN` fetches such files",
                strv_join(sync->ctx->arena, &made, ", "), sync->host, sync->copy);
}

bool sync_fetch(struct sync *sync, struct error *err)
{
    struct map ignored_before = sync->there.left_out;
    if (!ledger_open(sync->ctx->arena, sync->token, &sync->ledger, err) ||
        !finish(sync, fetch_changes(sync, true, err), err))
        return error_context(err, "fetching the command's files, which are in %s:%s", sync->host, sync->copy);
    mention_ignored(sync, &ignored_before);
    return true;
}
