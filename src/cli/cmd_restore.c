/* `tarn restore` gets a user's files back from a backup, and lists the backups. */
#include "cli/accountd_command.h"
#include "cli/backup_listing.h"
#include "lib/archive/unpack.h"
#include "lib/base/datetime.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/walk.h"
#include "lib/base/words.h"
#include "lib/host/subtrees.h"
#include "lib/rpc/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *path;       /* as the backup has it */
    char *linked_top; /* where its first part leads, if that is a link */
    const char *to;
    gint64 at;
    Unpacking unpacking;
} RestoreRequest;

static int print_backups(gboolean as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_open_shared(&error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(json_t) reply = rpc_storaged(instance, "backups", NULL, &error);
    if (!reply)
        return cli_fail(error);
    g_autoptr(json_t) rows = json_array();
    const json_t *backups = json_object_get(reply, "backups");
    for (size_t i = 0; i < json_array_size(backups); i++) {
        const json_t *backup = json_array_get(backups, i);
        g_autofree char *time =
            (as_json ? datetime_format_iso : datetime_format)(object_number(backup, "time"));
        json_array_append_new(rows, json_pack("{ss ss ss#}", "time", time, "area",
                                              object_text(backup, "area"), "id",
                                              object_text(backup, "id"), 8));
    }
    if (as_json)
        cli_print_json(rows);
    else
        accountd_command_print_table(rows, "time area id");
    return CLI_FINE;
}

int restore_list(char **argv, const char *command)
{
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {{.long_name = "json", .arg_data = &as_json}, {0}};
    cli_parse(&(CliSpec){.name = command, .options = options}, argv);
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    return print_backups(as_json);
}

static la_ssize_t read_frame(G_GNUC_UNUSED ArchiveReader *reader, void *call, const void **data)
{
    return (la_ssize_t)rpc_stream_read(call, data);
}

/* Unpacks READER into the directory TOP, which is made first if the user named it with --to. */
static gboolean unpack_into(ArchiveReader *reader, const char *top, RestoreRequest *request,
                            GError **error)
{
    if (request->to && g_mkdir_with_parents(top, 0700) < 0)
        return walk_fail(error, "make", top);
    files_autoclose int fd = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return walk_fail(error, "make", top);
    return unpack_archive(reader, fd, &request->unpacking, error);
}

/* Unpacks the files that the head sends, and returns its reply. Nothing is made before the head has
 * agreed. */
static json_t *receive(const Instance *instance, const StorageArea *area, RestoreRequest *request,
                       GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(request->path, "/", FALSE);
    RpcStream *call = rpc_stream_start(
        instance, "restore", json_pack("{ss sI}", "path", escaped, "at", (json_int_t)request->at),
        error);
    if (!call)
        return NULL;
    g_autoptr(ArchiveReader) reader = unpack_reader_new();
    if (archive_read_open(reader, call, NULL, read_frame, NULL) != ARCHIVE_OK)
        return rpc_stream_finish(call, error);
    g_autoptr(GPtrArray) parts = words_split(request->path + strlen(area->path), "/");
    const char *top = area->path;
    request->unpacking.above = parts->len - 1;
    if (request->to) {
        top = request->to;
        request->unpacking.strip = parts->len - 1;
    } else if (request->linked_top) {
        top = request->linked_top;
        request->unpacking.strip = 1;
    }
    g_autoptr(GError) failure = NULL;
    if (unpack_into(reader, top, request, &failure))
        return rpc_stream_finish(call, error);
    /* An archive that breaks off has its cause at the head. */
    if (g_error_matches(failure, UNPACK_ERROR, UNPACK_ERROR_DAMAGED))
        json_decref(rpc_stream_finish(call, error));
    else
        rpc_stream_abandon(call);
    if (!*error)
        error_fail(error, "%s", failure->message);
    return NULL;
}

/* If a home is a link, the backup has its files under the link's name. Returns TRUE if REQUEST's
 * path is in such a home, and rewrites the path to that name. */
static gboolean find_linked(const StorageArea *area, RestoreRequest *request)
{
    g_autoptr(GPtrArray) links = subtrees_links(area);
    g_autofree char *top = realpath(area->path, NULL);
    for (guint i = 0; i < links->len; i++) {
        const LinkedDirectory *link = links->pdata[i];
        g_autofree char *own = g_build_filename(top, link->name, NULL);
        gboolean is_itself = g_str_equal(request->path, own);
        if (!link->target || !(is_itself || files_is_within(request->path, link->target)))
            continue;
        g_autofree char *before = request->path;
        request->path = g_strconcat(area->path, "/", link->name,
                                    is_itself ? "" : before + strlen(link->target), NULL);
        request->linked_top = g_strdup(link->target);
        return TRUE;
    }
    return FALSE;
}

static const StorageArea *find_area(const Site *site, RestoreRequest *request, GError **error)
{
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        if (area->backup && find_linked(area, request))
            return area;
    }
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        g_autofree char *real = realpath(area->path, NULL);
        gsize length = real ? strlen(real) : 0;
        if (!length || strncmp(request->path, real, length) != 0 || request->path[length] != '/')
            continue;
        g_autofree char *before = request->path;
        request->path = g_strconcat(area->path, before + length, NULL);
        if (area->backup)
            return area;
        error_fail(error, "%s has no backups%s", area->path,
                   area->purge_after
                       ? READER_ENDING("; ", "'tarn purge undo' brings back what the purge took",
                                       "the page Storage brings back what the purge took")
                       : "");
        return NULL;
    }
    error_fail(error, "name a file or directory inside a storage area, such as your home");
    return NULL;
}

static gboolean check_free(const RestoreRequest *request, GError **error)
{
    g_autofree char *name = g_path_get_basename(request->path);
    g_autofree char *path =
        request->to ? g_build_filename(request->to, name, NULL) : g_strdup(request->path);
    g_autofree char *shown = text_show(path);
    g_autofree char *real = realpath(path, NULL);
    gboolean is_linked_top = real && g_strcmp0(real, request->linked_top) == 0;
    struct statx status;
    if (request->unpacking.mode == UNPACK_REPLACE || !walk_look(AT_FDCWD, path, &status))
        return TRUE;
    if (S_ISDIR(status.stx_mode) || is_linked_top)
        return TRUE;
    return error_fail(
        error,
        READER_ENDING("%s exists. ",
                      "Put the old one elsewhere with --to DIR, or replace it with --overwrite",
                      "Restore the old one into another folder, or have it replace this one"),
        shown);
}

/* Points to the EARLIER backup that has files which this one lacks. Returns TRUE if there is such a
 * backup. */
static gboolean report_earlier(const RestoreRequest *request, const json_t *earlier)
{
    if (!earlier)
        return FALSE;
    guint64 files = object_number(earlier, "files");
    g_autofree char *made = datetime_format(object_number(earlier, "made"));
    g_autofree char *exact = datetime_format_iso(object_number(earlier, "made"));
    g_autofree char *path = g_shell_quote(request->path);
    g_autofree char *to = request->to ? g_shell_quote(request->to) : NULL;
    printf(READER_ENDING("The earlier backup of %s has %" G_GUINT64_FORMAT
                         " file%s that this one lacks.",
                         " To restore from it:\n  tarn restore %s --at %s%s%s\n", "\n"),
           made, files, words_plural(files), path, exact, to ? " --to " : "", to ? to : "");
    return TRUE;
}

/* Names what could not be restored. Returns TRUE if there was anything. */
static gboolean report_losses(const RestoreRequest *request, const json_t *reply)
{
    g_auto(CopyLosses) losses = {object_number(reply, "lost"), words_new()};
    object_to_words(json_object_get(reply, "losses"), losses.lines);
    copy_losses_merge(&losses, &request->unpacking.losses);
    g_autofree char *list = copy_losses_describe(&losses, COPY_LOSSES_NAMED);
    fflush(stdout);
    if (losses.count)
        fprintf(stderr, "tarn: the restore is incomplete. All is back but this:\n%s\n", list);
    return losses.count > 0;
}

static int report(const RestoreRequest *request, const json_t *reply)
{
    const Unpacking *done = &request->unpacking;
    g_autofree char *size = size_round(done->bytes);
    g_autofree char *made = datetime_format(object_number(reply, "made"));
    printf("Restored %" G_GUINT64_FORMAT " file%s, %s, from the backup of %s.\n", done->files,
           words_plural(done->files), size, made);
    if (done->kept)
        printf("Left %" G_GUINT64_FORMAT " as they are now%s.\n", done->kept,
               done->mode == UNPACK_REPLACE
                   ? ""
                   : READER_TEXT("; --to DIR or --overwrite gets the old ones",
                                 "; to get the old ones, restore into another folder, or have them "
                                 "replace these"));
    if (object_number(reply, "withheld"))
        printf("Left out %" G_GINT64_FORMAT " that you could not have read.\n",
               object_number(reply, "withheld"));
    gboolean has_earlier = report_earlier(request, json_object_get(reply, "earlier"));
    gboolean is_fruitless = !done->files && (has_earlier || (done->kept && !done->directories));
    if (is_fruitless && !has_earlier)
        puts(READER_TEXT(
            "For an older state, give --at; 'tarn restore --list' shows when backups were made.",
            "For an older state, choose an earlier backup."));
    gboolean has_losses = report_losses(request, reply);
    return has_losses || is_fruitless ? CLI_FAILED : CLI_FINE;
}

static json_t *fetch(RestoreRequest *request, GError **error)
{
    g_autoptr(Instance) instance = cli_open_shared(error);
    if (!instance)
        return NULL;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    const StorageArea *area = find_area(site, request, error);
    if (!area)
        return NULL;
    if (!check_free(request, error))
        return NULL;
    return receive(instance, area, request, error);
}

static int restore(RestoreRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = fetch(request, &error);
    g_autofree char *shown = text_show(request->path);
    g_prefix_error(&error, "cannot restore %s: ", shown);
    return reply ? report(request, reply) : cli_fail(error);
}

static json_t *fetch_listing(RestoreRequest *request, GError **error)
{
    g_autoptr(Instance) instance = cli_open_shared(error);
    g_autoptr(Site) site = instance ? instance_load_site(instance, error) : NULL;
    if (!site || !find_area(site, request, error))
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(request->path, "/", FALSE);
    return rpc_storaged(instance, "backup directory",
                        json_pack("{ss sI}", "path", escaped, "at", (json_int_t)request->at),
                        error);
}

static int list_directory(RestoreRequest *request, gboolean as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) listing = fetch_listing(request, &error);
    g_autofree char *shown = text_show(request->path);
    g_prefix_error(&error, "cannot list the backup of %s: ", shown);
    if (!listing)
        return cli_fail(error);
    backup_listing_print(listing, request->path, as_json);
    return CLI_FINE;
}

int cmd_restore(char **argv)
{
    gboolean overwrites = FALSE, lists = FALSE, as_json = FALSE;
    g_autofree char *at = NULL;
    g_autofree char *to = NULL;
    const GOptionEntry options[] = {
        {.long_name = "at", .arg = G_OPTION_ARG_FILENAME, .arg_data = &at},
        {.long_name = "to", .arg = G_OPTION_ARG_FILENAME, .arg_data = &to},
        {.long_name = "overwrite", .arg_data = &overwrites},
        {.long_name = "list", .arg_data = &lists},
        {.long_name = "json", .arg_data = &as_json},
        {0},
    };
    const char *given = cli_parse(&(CliSpec){"restore", options, 0, 1, FALSE}, argv)[0];
    if ((!lists && (!given || as_json)) || (lists && (to || overwrites)) || (given && !*given) ||
        (to && !*to))
        return cli_usage("restore", "name one path, or give --list, which --json goes with");
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autoptr(GError) error = NULL;
    RestoreRequest request = {
        .to = to,
        .at = G_MAXINT64,
        .unpacking = {.mode = overwrites ? UNPACK_REPLACE : UNPACK_MISSING, .makes_holes = TRUE}};
    int status = CLI_FINE;
    if (at && !datetime_read_moment(READER_TEXT("--at", "the backup's date"), at, TRUE, now,
                                    &request.at, &error))
        return cli_fail(error);
    if (cli_forward(&status))
        return status;
    if (!given)
        return print_backups(as_json);
    request.path = cli_resolve(given);
    status = lists ? list_directory(&request, as_json) : restore(&request);
    g_free(request.path);
    g_free(request.linked_top);
    unpacking_clear(&request.unpacking);
    return status;
}
