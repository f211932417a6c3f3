#include "daemon/accountd/quota_verbs.h"

#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/quantity.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"

#define FILES_MAX ((guint64)1 << 40)
#define USUAL (-1)

static const StorageArea *find_area(const AccountdCall *call, const char *name, GError **error)
{
    const Site *site = call->site;
    const StorageArea *area = *name == '/' ? site_area_of(site, name) : NULL;
    if (!area)
        area = site_find_area(site, name + (*name == '/'));
    g_autoptr(GPtrArray) names = words_new();
    for (guint i = 0; i < site->areas->len; i++)
        words_add(names, "%s", ((const StorageArea *)site->areas->pdata[i])->name);
    g_autofree char *hint = words_suggest(name, words_of(names));
    if (!area)
        error_fail(error, "there is no storage area '%s'; %s", name, hint);
    return area;
}

static const char *find_holder(AccountdCall *call, const StorageArea *area, const char *name,
                               GError **error)
{
    if (!area->holders) {
        error_fail(error, "nobody has a directory of their own in %s, so it has no quotas",
                   area->path);
        return NULL;
    }
    const json_t *row = NULL;
    if (area->holders == HOLDERS_PEOPLE)
        row = lookup_person(call, name, error);
    else
        row = lookup_project(call, name, error);
    return row ? object_text(row, "name") : NULL;
}

/* COLUMN is "bytes" or "files". */
static void set_limit(AccountdCall *call, const StorageArea *area, const char *holder,
                      const char *column, gint64 amount)
{
    gboolean is_bytes = g_str_equal(column, "bytes");
    store_run(call->store, "INSERT OR IGNORE INTO quotas (area, holder) VALUES (?, ?)",
              TEXT(area->name), TEXT(holder));
    store_run(call->store,
              is_bytes ? "UPDATE quotas SET bytes = nullif(?, -1) WHERE area = ? AND holder = ?"
                       : "UPDATE quotas SET files = nullif(?, -1) WHERE area = ? AND holder = ?",
              NUMBER(amount), TEXT(area->name), TEXT(holder));
    store_run(call->store, "DELETE FROM quotas WHERE bytes IS NULL AND files IS NULL");
    guint64 usual = is_bytes ? area->quota : area->files;
    guint64 limit = amount == USUAL ? usual : (guint64)amount;
    g_autofree char *text =
        is_bytes ? size_format(limit) : g_strdup_printf("%" G_GUINT64_FORMAT " files", limit);
    if (limit)
        words_add(call->said, "%s/%s has a quota of %s.", area->path, holder, text);
    else
        words_add(call->said, "%s/%s has no limit on %s.", area->path, holder, column);
    call_change(call, "%s", words_of(call->said)[call->said->len - 1]);
}

/* Reads TEXT, the value of the option KEY. AMOUNT becomes 0 for no limit, and USUAL for the site
 * file's. */
static gboolean read_limit(const char *key, const char *text, gint64 *amount, GError **error)
{
    gboolean is_size = !g_str_equal(key, "files");
    guint64 number = 0;
    *amount = g_ascii_strcasecmp(text, "default") == 0 ? USUAL : 0;
    if (*amount || !call_is_given(text) || text_matches(text, "^(?i:none|unlimited)\\z"))
        return TRUE;
    if (!call_check_line(key, text, error))
        return FALSE;
    if (!(is_size ? size_parse : quantity_parse_count)(text, &number, error)) {
        g_prefix_error(error, READER_TEXT("--%s '%s' ", "the %s '%s' "), key, text);
        return FALSE;
    }
    *amount = (gint64)number;
    gboolean is_in_range = is_size ? number >= SIZE_MIB : number && number <= FILES_MAX;
    if (!is_in_range)
        return error_fail(
            error,
            READER_TEXT("--%s is out of range; 'none' lifts the limit", "the %s is out of range"),
            key);
    return TRUE;
}

typedef struct {
    const char *area;
    const char *holder;
    const char *size;
    const char *files;
} QuotaSetArgs;

const RpcField quota_set_fields[] = {
    RPC_REQUIRED(QuotaSetArgs, area), RPC_REQUIRED(QuotaSetArgs, holder),
    RPC_OPTIONAL(QuotaSetArgs, size), RPC_OPTIONAL(QuotaSetArgs, files), RPC_END(QuotaSetArgs)};

gboolean storage_set_quota(AccountdCall *call, GError **error)
{
    const QuotaSetArgs *args = call->args;
    if (!call_check_line("area", args->area, error))
        return FALSE;
    const StorageArea *area = find_area(call, args->area, error);
    if (!area)
        return FALSE;
    const char *holder = find_holder(call, area, args->holder, error);
    gint64 bytes = 0, files = 0;
    if (!holder)
        return FALSE;
    if (!read_limit("size", args->size, &bytes, error))
        return FALSE;
    if (!read_limit("files", args->files, &files, error))
        return FALSE;
    if (call_is_given(args->size))
        set_limit(call, area, holder, "bytes", bytes);
    if (call_is_given(args->files))
        set_limit(call, area, holder, "files", files);
    if (!call->changed)
        return error_fail(error, "give --size or --files: a number, none or default");
    return TRUE;
}

/* Fails unless a request of PERSON for PROJECT, which may be "", names a directory in AREA. */
static const char *find_requested_holder(AccountdCall *call, const StorageArea *area,
                                         const char *person, const char *project, GError **error)
{
    if (area->holders == HOLDERS_PEOPLE && *project) {
        error_fail(error,
                   "each directory in %1$s is one person's, so the project %2$s has no quota "
                   "there; ask for your own, or for %2$s in an area for projects",
                   area->path, project);
        return NULL;
    }
    if (area->holders == HOLDERS_PEOPLE)
        return find_holder(call, area, person, error);
    const json_t *row = lookup_project(call, project, error);
    if (!row)
        return NULL;
    if (object_flag(row, "course") == (area->holders == HOLDERS_COURSES))
        return object_text(row, "name");
    error_fail(error, "%s is %s course, so it has no directory in %s", project,
               object_flag(row, "course") ? "a" : "not a", area->path);
    return NULL;
}

/* A request only ever raises a quota. 'quota set' lowers one. */
static gboolean check_larger(AccountdCall *call, const StorageArea *area, const char *holder,
                             gint64 bytes, GError **error)
{
    const json_t *own = store_row(
        call->store, "SELECT bytes FROM quotas WHERE area = ? AND holder = ? AND bytes NOTNULL",
        TEXT(area->name), TEXT(holder));
    guint64 present = own ? (guint64)object_number(own, "bytes") : area->quota;
    if (!present)
        return error_fail(error, "%s/%s has no limit on its size, so there is no quota to raise",
                          area->path, holder);
    g_autofree char *text = size_format(present);
    if ((guint64)bytes > present)
        return TRUE;
    return error_fail(error,
                      "%s/%s has a quota of %s already; a request must name a larger total size",
                      area->path, holder, text);
}

/* Returns the caller's one project that has a directory in AREA. */
static const char *find_own_project(AccountdCall *call, const StorageArea *area, GError **error)
{
    const json_t *rows = store_rows(call->store,
                                    "SELECT DISTINCT name FROM places JOIN projects ON name = "
                                    "project WHERE person = ? AND is_course = ?",
                                    TEXT(call->caller), NUMBER(area->holders == HOLDERS_COURSES));
    if (json_array_size(rows) == 1)
        return object_text(json_array_get(rows, 0), "name");
    if (json_array_size(rows))
        error_fail(error, "several of your projects have a directory in %s; say which it is for",
                   area->path);
    else
        error_fail(error, "none of your projects has a directory in %s", area->path);
    return NULL;
}

gboolean storage_read_request(AccountdCall *call, NewRequest *draft, GError **error)
{
    if (!*draft->subject || !*draft->typed_amount)
        return error_fail(
            error,
            READER_TEXT(
                "ask like this: tarn request new quota scratch --amount '30 TB' --reason TEXT",
                "give an area such as scratch, the new size, and a reason"));
    const StorageArea *area = find_area(call, draft->subject, error);
    if (!area)
        return FALSE;
    if (!read_limit("amount", draft->typed_amount, &draft->amount, error))
        return FALSE;
    if (draft->amount <= 0)
        return error_fail(error, READER_TEXT("--amount takes a size, such as '30 TB'",
                                             "give a size with its unit, such as 30 TB"));
    draft->subject = area->name;
    if (!area->holders)
        return TRUE;
    if (area->holders != HOLDERS_PEOPLE && !draft->project) {
        draft->project = find_own_project(call, area, error);
        if (!draft->project)
            return FALSE;
    }
    const char *holder = find_requested_holder(call, area, call->caller,
                                               draft->project ? draft->project : "", error);
    if (!holder)
        return FALSE;
    return check_larger(call, area, holder, draft->amount, error);
}

/* The checks run again, since the quota or the site may have changed while the request waited. */
gboolean storage_grant(AccountdCall *call, const json_t *request, GError **error)
{
    const StorageArea *area = find_area(call, object_text(request, "subject"), error);
    if (!area)
        return FALSE;
    if (!area->holders) {
        words_add(call->notes, "tarn sets no quotas in %s; that is yours to do", area->path);
        return TRUE;
    }
    gint64 bytes = object_number(request, "amount");
    const char *holder = find_requested_holder(call, area, object_text(request, "person"),
                                               object_text(request, "project"), error);
    if (!holder || !check_larger(call, area, holder, bytes, error)) {
        g_prefix_error(error, "that request can only be denied or closed: ");
        return FALSE;
    }
    set_limit(call, area, holder, "bytes", bytes);
    return TRUE;
}

/* Mails the person NAME. If NAME is a project, it mails the leaders, or the members if there is no
 * leader. */
static void write_to_holder(AccountdCall *call, const char *name, gboolean is_project,
                            const char *template, const char *const *pairs)
{
    const json_t *rows =
        store_rows(call->store,
                   is_project ? "SELECT email FROM memberships JOIN people ON name = "
                                "person WHERE project = ?1 AND NOT "
                                "is_disabled AND is_leader = (SELECT max(is_leader) FROM "
                                "memberships WHERE project = ?1)"
                              : "SELECT email FROM people WHERE name = ?",
                   TEXT(name));
    for (size_t i = 0; i < json_array_size(rows); i++)
        mail_compose_write(call, object_text(json_array_get(rows, i), "email"), template, pairs);
}

typedef struct {
    RpcArray rows;
} QuotaWarnArgs;

const RpcField quota_warn_fields[] = {RPC_REQUIRED(QuotaWarnArgs, rows), RPC_END(QuotaWarnArgs)};

/* This describes a directory that is near its quota. */
typedef struct {
    const char *path;
    const char *area;
    const char *name;
    gboolean project;
    const char *figures;
    gboolean tells;
} NearQuota;

static const RpcField near_quota_fields[] = {RPC_REQUIRED(NearQuota, path),
                                             RPC_REQUIRED(NearQuota, area),
                                             RPC_REQUIRED(NearQuota, name),
                                             RPC_REQUIRED(NearQuota, project),
                                             RPC_REQUIRED(NearQuota, figures),
                                             RPC_REQUIRED(NearQuota, tells),
                                             RPC_END(NearQuota)};

gboolean storage_warn(AccountdCall *call, GError **error)
{
    const QuotaWarnArgs *args = call->args;
    g_autoptr(GPtrArray) rows = call_unpack_records(args->rows, near_quota_fields, error);
    if (!rows)
        return FALSE;
    for (guint i = 0; i < rows->len; i++) {
        const NearQuota *row = rows->pdata[i];
        if (!row->tells)
            continue;
        if (store_run(call->store, "INSERT OR IGNORE INTO alerts VALUES ('quota ' || ?)",
                      TEXT(row->path)))
            write_to_holder(call, row->name, row->project, "quota",
                            WORDS("PATH", row->path, "FIGURES", row->figures, "AREA", row->area));
    }
    g_autofree char *current = json_dumps(args->rows.items, JSON_COMPACT);
    store_run(call->store,
              "DELETE FROM alerts WHERE what LIKE 'quota %' AND what NOT IN (SELECT 'quota ' || "
              "json_extract(value, '$.path') FROM json_each(?))",
              TEXT(current));
    return TRUE;
}

typedef struct {
    const char *name;
    gboolean project;
    const char *path;
    const char *list;
    const char *day;
} PurgeTellArgs;

const RpcField purge_tell_fields[] = {
    RPC_REQUIRED(PurgeTellArgs, name), RPC_REQUIRED(PurgeTellArgs, project),
    RPC_REQUIRED(PurgeTellArgs, path), RPC_REQUIRED(PurgeTellArgs, list),
    RPC_REQUIRED(PurgeTellArgs, day),  RPC_END(PurgeTellArgs)};

gboolean storage_tell_of_purge(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const PurgeTellArgs *args = call->args;
    write_to_holder(call, args->name, args->project, "purged",
                    WORDS("PATH", args->path, "LIST", args->list, "DAY", args->day));
    return TRUE;
}
