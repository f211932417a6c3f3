/* `tarn guide` shows, searches and exports the cluster's user guide. */
#include "cli/cli.h"
#include "feature/guide/guide.h"
#include "feature/guide/guide_search.h"
#include "feature/guide/html_export.h"
#include "feature/guide/markdown.h"
#include "feature/guide/terminal_text.h"
#include "lib/base/error.h"
#include "lib/base/run.h"
#include "lib/base/words.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define WIDTH_USUAL 80
#define WIDTH_MOST 110
#define MATCHES_SHOWN 10

/* Sets *BOOK to the guide of the rehearsal, or sets ERROR. Returns FALSE, and sets neither, if
 * commands do not go to a rehearsal. */
static gboolean fetch_rehearsed(json_t **book, GError **error)
{
    files_autoclose int answer = memfd_create("guide", MFD_CLOEXEC);
    int status = CLI_FINE;
    if (!cli_ask_rehearsal_into(answer, WORDS("guide", "--json"), &status))
        return FALSE;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", answer);
    *book = json_load_file(path, 0, NULL);
    if (!*book)
        error_set(error, "the rehearsal's head gave no guide");
    return TRUE;
}

static json_t *open_book(const char *site_file, const char *reader, GError **error)
{
    json_t *book = NULL;
    if (site_file)
        return guide_of_file(site_file, error);
    if (fetch_rehearsed(&book, error))
        return book;
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (!instance) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        error_fail(error, "%s\nWithout one, name its site file with --site.", cause->message);
        return NULL;
    }
    g_autoptr(Site) site = guide_site(instance, error);
    if (!site)
        return NULL;
    g_autoptr(GPtrArray) notes = words_new();
    book = guide_of_cluster(instance, site, reader, notes, error);
    for (const char *const *note = words_of(notes); *note; note++)
        fprintf(stderr, "tarn: %s\n", *note);
    return book;
}

/* Prints a page, through the pager if it has more lines than the terminal. */
static int show(const char *markdown)
{
    struct winsize size = {0};
    gboolean is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col;
    g_autofree char *text = terminal_text_render(
        markdown, is_terminal ? MIN(size.ws_col, WIDTH_MOST) : WIDTH_USUAL,
        is_terminal && !g_getenv("NO_COLOR") && g_strcmp0(g_getenv("TERM"), "dumb"));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *less = g_find_program_in_path("less");
    const char *pager = g_getenv("PAGER") ? g_getenv("PAGER") : less ? "less" : "";
    if (!is_terminal || !*pager || g_strv_length(lines) < size.ws_row)
        return fputs(text, stdout) < 0;
    files_autoclose int input = memfd_create("page", MFD_CLOEXEC);
    dprintf(input, "%s", text);
    lseek(input, 0, SEEK_SET);
    dup2(input, STDIN_FILENO);
    g_setenv("LESS", "FRX", FALSE);
    return run_replace(WORDS("sh", "-c", pager), NULL);
}

static int list_topics(const json_t *book)
{
    const json_t *pages = json_object_get(book, "pages");
    printf("The guide to %s. 'tarn guide TOPIC' shows a page, and 'tarn guide WORD' searches.\n\n",
           object_text(book, "name"));
    for (size_t i = 0; i < json_array_size(pages); i++)
        printf("  %-15s %s\n", object_text(json_array_get(pages, i), "name"),
               object_text(json_array_get(pages, i), "title"));
    return CLI_FINE;
}

static int search(const json_t *book, const char *query)
{
    g_autoptr(json_t) found = guide_search(book, query);
    size_t count = json_array_size(found);
    for (size_t i = 0; i < MIN(count, MATCHES_SHOWN); i++)
        printf("tarn guide %-15s %s\n", object_text(json_array_get(found, i), "name"),
               object_text(json_array_get(found, i), "title"));
    if (count)
        return CLI_FINE;
    g_autoptr(GPtrArray) names = words_new();
    const json_t *pages = json_object_get(book, "pages");
    for (size_t i = 0; i < json_array_size(pages); i++)
        words_add(names, "%s", object_text(json_array_get(pages, i), "name"));
    g_autofree char *folded = g_utf8_casefold(query, -1);
    g_autofree char *hint = words_suggest(folded, words_of(names));
    fprintf(stderr, "tarn: the guide has no such topic or words; %s\n", hint);
    return CLI_FAILED;
}

static int look_up(const json_t *book, const char *const *words)
{
    g_autofree char *joined = g_strjoinv(" ", (char **)words);
    g_autofree char *query = g_utf8_make_valid(joined, -1);
    const json_t *page = guide_find(book, query);
    return page ? show(object_text(page, "text")) : search(book, query);
}

int cmd_guide(char **argv)
{
    g_autofree char *out = NULL;
    g_autofree char *site_file = NULL;
    g_autofree char *user = NULL;
    g_autofree char *timeout = NULL;
    gboolean tests = FALSE;
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        {.long_name = "out", .arg = G_OPTION_ARG_FILENAME, .arg_data = &out},
        {.long_name = "site", .arg = G_OPTION_ARG_FILENAME, .arg_data = &site_file},
        {.long_name = "test", .arg_data = &tests},
        {.long_name = "user", .arg = G_OPTION_ARG_FILENAME, .arg_data = &user},
        {.long_name = "timeout", .arg = G_OPTION_ARG_FILENAME, .arg_data = &timeout},
        {.long_name = "json", .arg_data = &as_json},
        {0},
    };
    const char *const *words = cli_parse(&(CliSpec){"guide", options, 0, G_MAXUINT, FALSE}, argv);
    if (tests && (out || site_file))
        return cli_usage("guide",
                         "--test tries the running cluster's guide, and writes nothing; to "
                         "try a site file, start it with 'tarn rehearse start'");
    if (tests)
        return guide_test(words, user, timeout, as_json);
    if (user || timeout)
        return cli_usage("guide", "--user and --timeout go with --test");
    if ((*words != NULL) + (out != NULL) + as_json > 1)
        return cli_usage("guide", "give only one of a topic, --out and --json");
    g_autoptr(GError) error = NULL;
    /* An exported guide is for others to read, so it is not made for the caller. */
    const char *reader = out || geteuid() == 0 ? NULL : g_get_user_name();
    g_autoptr(json_t) book = open_book(site_file, reader, &error);
    if (!book)
        return cli_fail(error);
    if (out && !html_export_write(book, out, &error))
        return cli_fail(error);
    if (out)
        printf("The guide to %s is in %s. Open index.html, or read index.md.\n",
               object_text(book, "name"), out);
    else if (as_json)
        cli_print_json(book);
    else
        return *words ? look_up(book, words) : list_topics(book);
    return CLI_FINE;
}
