#include "cli/backup_listing.h"

#include "cli/accountd_command.h"
#include "lib/base/datetime.h"
#include "lib/base/size.h"
#include "lib/base/text.h"

#include <stdio.h>
#include <sys/stat.h>

static void complete_entry(json_t *entry, const char *directory)
{
    g_autofree char *name = g_uri_unescape_string(object_text(entry, "name"), "/");
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *encoded = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *shown = text_show(name ? name : "");
    struct stat status;
    json_object_update_new(entry, json_pack("{ss ss sb}", "name", shown, "path", encoded, "exists",
                                            lstat(path, &status) == 0));
}

static json_t *make_row(const json_t *entry)
{
    gboolean is_folder = g_str_equal(object_text(entry, "kind"), "folder");
    g_autofree char *size = size_round(object_number(entry, "size"));
    g_autofree char *changed = datetime_format(object_number(entry, "modified"));
    return json_pack("{ss+ ss ss ss}", "name", object_text(entry, "name"), is_folder ? "/" : "",
                     "size", is_folder ? "" : size, "changed", changed, "now",
                     object_flag(entry, "exists") ? "" : "deleted");
}

void backup_listing_print(json_t *listing, const char *directory, gboolean as_json)
{
    json_t *entries = json_object_get(listing, "entries");
    g_autoptr(json_t) rows = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        complete_entry(json_array_get(entries, i), directory);
        json_array_append_new(rows, make_row(json_array_get(entries, i)));
    }
    if (as_json) {
        cli_print_json(listing);
        return;
    }
    g_autofree char *made = datetime_format(object_number(listing, "made"));
    printf("In the backup of %s:\n", made);
    accountd_command_print_table(rows, "name size changed now");
    gint64 more = object_number(listing, "total") - (gint64)json_array_size(entries);
    if (more > 0)
        printf("It has %" G_GINT64_FORMAT " more entries.\n", more);
}
