/* `tarn purge` shows what the purge will take, manages the trash, and runs the purge. */
#include "cli/accountd_command.h"
#include "feature/purge/trash.h"
#include "feature/storage/storage_context.h"
#include "lib/base/datetime.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/walk.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* This is called for each unit in the trash of a tree that the caller may write to. */
typedef void TrashCallback(int tree, const Trashed *item, const char *path, gint64 ends,
                           gpointer data);

typedef struct {
    GPtrArray *wanted; /* words: absolute paths; none for all */
    GPtrArray *found;
    gboolean discards;
    gboolean is_dry;
    int status;
} TrashRequest;

static void visit_tree(const StorageArea *area, const char *name, TrashCallback *visit,
                       gpointer data)
{
    g_autofree char *written = g_build_filename(area->path, name, NULL);
    g_autofree char *top = cli_resolve(written);
    files_autoclose int tree = access(top, W_OK) == 0 ? walk_open(AT_FDCWD, top) : -1;
    g_autoptr(GPtrArray) items = trash_list(tree);
    /* The newest items come first, so that of two with one name the newer is brought back. */
    for (guint i = items->len; i-- > 0;) {
        const Trashed *item = items->pdata[i];
        g_autofree char *path = g_build_filename(top, item->path, NULL);
        visit(tree, item, path, item->moved + (gint64)area->purge_grace, data);
    }
}

static gboolean visit_trash(TrashCallback *visit, gpointer data, GError **error)
{
    g_autoptr(Instance) instance = cli_open_shared(error);
    if (!instance)
        return FALSE;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        gboolean is_own = area->holders == HOLDERS_PEOPLE && geteuid() != 0;
        g_autoptr(GPtrArray) names =
            area->holders && !is_own ? files_list(area->path) : words_new();
        if (is_own)
            words_add(names, "%s", g_get_user_name());
        for (const char *const *name = words_of(names); *name; name++)
            visit_tree(area, *name, visit, data);
    }
    return TRUE;
}

/* Returns TRUE if the trashed PATH is WANTED or lies below it. An undo also matches a PATH that
 * holds WANTED, whereas a deletion does not. */
static gboolean is_match(const char *path, const char *wanted, gboolean discards)
{
    gsize shared = MIN(strlen(path), strlen(wanted));
    if (strncmp(path, wanted, shared) != 0)
        return FALSE;
    if (path[shared])
        return path[shared] == '/';
    return !wanted[shared] || (wanted[shared] == '/' && !discards);
}

static void handle_item(int tree, const Trashed *item, const char *path, G_GNUC_UNUSED gint64 ends,
                        gpointer data)
{
    TrashRequest *request = data;
    gboolean is_wanted = !request->wanted->len;
    for (const char *const *each = words_of(request->wanted); *each; each++) {
        if (is_match(path, *each, request->discards)) {
            is_wanted = TRUE;
            words_add(request->found, "%s", *each);
        }
    }
    if (!is_wanted)
        return;
    g_autofree char *shown = text_show(path);
    if (request->is_dry) {
        printf("Would take %s\n", shown);
        return;
    }
    g_autoptr(GError) error = NULL;
    gboolean is_done =
        request->discards ? trash_discard(tree, item, &error) : trash_undo(tree, item, &error);
    if (is_done)
        printf("%s %s\n", request->discards ? "Deleted" : "Brought back", shown);
    if (error)
        request->status = cli_fail(error);
}

static int undo_or_empty(char **argv)
{
    g_autoptr(GPtrArray) wanted = words_new();
    g_autoptr(GPtrArray) found = words_new();
    TrashRequest request = {wanted, found, g_str_equal(*argv, "empty"), FALSE, CLI_FINE};
    const GOptionEntry options[] = {{.long_name = "dry-run", .arg_data = &request.is_dry}, {0}};
    const char *const *paths = cli_parse(&(CliSpec){"purge", options, 0, G_MAXUINT, FALSE}, argv);
    if (cli_forward(&request.status))
        return request.status;
    /* Nobody empties a project's trash, or everyone's, without naming it. */
    const char *const *own = WORDS(geteuid() ? g_getenv("SCRATCH") : NULL);
    gboolean is_named = *paths != NULL;
    if (!is_named && request.discards) {
        if (!*own)
            return cli_usage("purge", "name the directories whose trash is to go");
        paths = own;
    }
    for (; *paths; paths++)
        g_ptr_array_add(wanted, cli_resolve(*paths));
    g_autoptr(GError) error = NULL;
    if (!visit_trash(handle_item, &request, &error))
        return cli_fail(error);
    for (const char *const *path = words_of(wanted); *path && is_named; path++) {
        if (words_contain(found, *path))
            continue;
        g_autofree char *shown = text_show(*path);
        g_autoptr(GError) absent = NULL;
        error_set(&absent,
                  READER_ENDING("%s is not in the trash", "; 'tarn purge list' shows what is", ""),
                  shown);
        request.status = cli_fail(absent);
    }
    return request.status;
}

/* Marks each path as used. Setting a file's date, even to what it is, counts as a change. */
static int keep(char **argv)
{
    int status = CLI_FINE;
    const char *const *paths = cli_parse(&(CliSpec){"purge", NULL, 1, G_MAXUINT, FALSE}, argv);
    for (; *paths; paths++) {
        g_autoptr(GError) error = NULL;
        const struct timespec read_now[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
        if (utimensat(AT_FDCWD, *paths, read_now, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        if (utimensat(AT_FDCWD, *paths, NULL, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        walk_fail(&error, "keep", *paths);
        status = cli_fail(error);
    }
    return status;
}

static json_t *ask_head(gint64 until, GError **error)
{
    g_autoptr(Instance) instance = cli_open_shared(error);
    if (!instance)
        return NULL;
    json_t *reply =
        rpc_storaged(instance, "purge", json_pack("{sI}", "until", (json_int_t)until), error);
    const json_t *notes = json_object_get(reply, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        fprintf(stderr, "note: %s\n", json_string_value(json_array_get(notes, i)));
    return reply;
}

static char *path_of(const json_t *unit)
{
    return storage_context_path_of_key(object_text(unit, "tree"), object_text(unit, "key"));
}

static json_t *describe(const char *path, const char *state, gint64 moment, const json_t *unit)
{
    g_autofree char *shown = text_show(path);
    g_autofree char *iso = datetime_format_iso(moment);
    g_autofree char *day = datetime_format(moment);
    g_autofree char *size = unit ? size_round(object_number(unit, "bytes")) : NULL;
    json_t *warned = unit ? json_boolean(object_number(unit, "warned")) : NULL;
    g_autofree char *encoded = g_uri_escape_string(path, "/", FALSE);
    return json_pack("{ss ss ss ss ss ss* sO* sO* so*}", "path", shown, "encoded_path", encoded,
                     "state", state, "at", iso, "when", day, "size", size, "bytes",
                     json_object_get(unit, "bytes"), "files", json_object_get(unit, "files"),
                     "warned", warned);
}

static void list_trashed(G_GNUC_UNUSED int tree, G_GNUC_UNUSED const Trashed *item,
                         const char *path, gint64 ends, gpointer data)
{
    json_array_append_new(data, describe(path, "in the trash until", ends, NULL));
}

/* Tells the head that the caller has been shown what is due. Output that goes to a program or a
 * file may never be read, so it does not count. */
static gboolean report_seen(GError **error)
{
    if (!isatty(STDOUT_FILENO) || geteuid() == 0)
        return TRUE;
    g_autoptr(Instance) instance = cli_open_shared(error);
    if (!instance)
        return FALSE;
    g_autoptr(json_t) reply = rpc_accountd(instance, "purge seen", NULL, error);
    return reply != NULL;
}

/* A login shell runs this after it has printed the purge's notice. */
static int seen(char **argv)
{
    cli_parse(&(CliSpec){.name = "purge"}, argv);
    g_autoptr(GError) error = NULL;
    return report_seen(&error) ? CLI_FINE : cli_fail(error);
}

static void print_list(const json_t *rows)
{
    if (!json_array_size(rows)) {
        puts("Nothing is about to be purged, and the trash is empty.");
        return;
    }
    accountd_command_print_table(rows, geteuid() ? "state when size path"
                                                 : "state when warned size path");
    /* If the head does not hear of it, the data only stays for longer. */
    report_seen(NULL);
}

static int list(char **argv)
{
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {{.long_name = "json", .arg_data = &as_json}, {0}};
    cli_parse(&(CliSpec){.name = "purge", .options = options}, argv);
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = ask_head(0, &error);
    if (!reply)
        return cli_fail(error);
    g_autoptr(json_t) rows = json_array();
    const json_t *units = json_object_get(reply, "units");
    for (size_t i = 0; i < json_array_size(units); i++) {
        const json_t *unit = json_array_get(units, i);
        g_autofree char *path = path_of(unit);
        json_array_append_new(rows, describe(path, "due", object_number(unit, "due"), unit));
    }
    if (!visit_trash(list_trashed, rows, &error))
        return cli_fail(error);
    if (as_json)
        cli_print_json(rows);
    else
        print_list(rows);
    return CLI_FINE;
}

static int print_forecast(gint64 as_of, gboolean as_json, gboolean is_exact)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = ask_head(as_of, &error);
    g_autoptr(json_t) rows = json_array();
    if (!reply)
        return cli_fail(error);
    const json_t *units = json_object_get(reply, "units");
    for (size_t i = 0; i < json_array_size(units); i++) {
        const json_t *unit = json_array_get(units, i);
        g_autofree char *path = path_of(unit);
        g_autofree char *shown = text_show(path);
        if (object_number(unit, "due") > (as_of ? as_of : object_number(reply, "now")))
            continue;
        if (as_json)
            json_array_append_new(rows, describe(path, "due", object_number(unit, "due"), unit));
        else
            printf("%s%c", is_exact ? path : shown, is_exact ? '\0' : '\n');
    }
    if (as_json)
        cli_print_json(rows);
    return CLI_FINE;
}

int cmd_purge(char **argv)
{
    char **rest = cli_skip_common_options(argv + 1);
    if (*rest && g_strv_contains(WORDS("undo", "empty"), *rest))
        return undo_or_empty(rest);
    if (g_strcmp0(*rest, "list") == 0)
        return list(rest);
    if (g_strcmp0(*rest, "keep") == 0)
        return keep(rest);
    if (g_strcmp0(*rest, "seen") == 0)
        return seen(rest);
    gboolean is_dry = FALSE, as_json = FALSE, is_exact = FALSE;
    g_autofree char *written = NULL;
    const GOptionEntry options[] = {
        {.long_name = "dry-run", .arg_data = &is_dry},
        {.long_name = "json", .arg_data = &as_json},
        {.long_name = "null", .short_name = '0', .arg_data = &is_exact},
        {.long_name = "as-of", .arg = G_OPTION_ARG_FILENAME, .arg_data = &written},
        {0},
    };
    cli_parse(&(CliSpec){.name = "purge", .options = options}, argv);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autoptr(GError) error = NULL;
    gint64 as_of = 0;
    int status = CLI_FINE;
    if (written && !datetime_read_moment("--as-of", written, FALSE, now, &as_of, &error))
        return cli_fail(error);
    if (!is_dry && (as_json || is_exact))
        return cli_usage("purge", "--json and --null go with --dry-run");
    if (cli_forward(&status))
        return status;
    if (is_dry)
        return print_forecast(written ? MAX(as_of, 1) : 0, as_json, is_exact);
    g_autoptr(Instance) instance = cli_open_shared(NULL);
    if (written && !(instance && instance->machine->platform->may_purge_as_of))
        return cli_usage("purge", "--as-of goes with --dry-run; only a rehearsal can act on it");
    return cli_run_task(TASK_PURGE, as_of);
}
