#include "feature/guide/html_export.h"

#include "feature/guide/examples.h"
#include "feature/guide/markdown.h"
#include "lib/base/error.h"
#include "lib/base/share.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANIFEST ".tarn-guide"
#define MANIFEST_FORMAT 1

static void append_markup(GString *html, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void append_markup(GString *html, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(html, text);
}

static cmark_node *raw(cmark_node_type type, const char *html)
{
    cmark_node *node = cmark_node_new(type);
    cmark_node_set_on_enter(node, html);
    return node;
}

static void render_code(cmark_node *code)
{
    g_autoptr(Fence) fence = fence_read(code);
    g_autoptr(GString) html = g_string_new("<figure class=\"code\">");
    if (fence->title)
        append_markup(html, "<figcaption>%s</figcaption>", fence->title);
    g_string_append(html, "<pre tabindex=\"0\"><code>");
    g_auto(GStrv) lines = g_strsplit(fence->text, "\n", -1);
    gboolean goes_on = FALSE;
    for (char **line = lines; *line && line[1]; line++) {
        gsize prompt = fence->kind == FENCE_SESSION && !goes_on ? fence_prompt(*line, NULL) : 0;
        g_autofree char *start = g_strndup(*line, prompt);
        if (prompt)
            append_markup(html, "<span class=\"prompt\">%s</span>", start);
        gboolean is_typed = prompt || goes_on || fence->kind != FENCE_SESSION;
        append_markup(html, is_typed ? "<span class=\"typed\">%s\n</span>" : "<samp>%s\n</samp>",
                      *line + prompt);
        goes_on = is_typed && g_str_has_suffix(*line, "\\");
    }
    cmark_node_replace(
        code, raw(CMARK_NODE_CUSTOM_BLOCK, g_string_append(html, "</code></pre></figure>")->str));
    cmark_node_free(code);
}

/* Points the links below ROOT at the exported files. ENDING is the suffix of the pages' files. */
static void point_links(cmark_node *root, const char *ending)
{
    g_autoptr(GPtrArray) links = markdown_find(root, "link");
    g_ptr_array_extend_and_steal(links, markdown_find(root, "image"));
    for (guint i = 0; i < links->len; i++) {
        const char *given = cmark_node_get_url(links->pdata[i]);
        const char *anchor = NULL;
        g_autofree char *file = markdown_target(given, &anchor);
        gboolean is_page = file && g_str_has_suffix(file, ".md");
        if (is_page)
            *strrchr(file, '.') = '\0';
        g_autofree char *url =
            file ? g_strconcat(file, is_page ? ending : "", anchor, NULL)
                 : g_strdup(text_matches(given, "(?i)^(/|https?:|mailto:|ftp:|tel:)") ? given : "");
        cmark_node_set_url(links->pdata[i], url);
    }
}

/* Returns PAGE as HTML, and adds its sections to INDEX. */
static char *render_body(const json_t *page, json_t *index)
{
    g_autoptr(cmark_node) root =
        markdown_parse_titled(object_text(page, "text"), object_text(page, "title"));
    g_autoptr(json_t) sections = markdown_sections(root);
    g_autoptr(GPtrArray) headings = markdown_find(root, "heading");
    for (guint i = 0; i < headings->len; i++) {
        const json_t *section = json_array_get(sections, i);
        const char *anchor = object_text(section, "anchor");
        g_autofree char *mark = g_markup_printf_escaped("<span id=\"%s\"></span>", anchor);
        cmark_node_prepend_child(headings->pdata[i], raw(CMARK_NODE_CUSTOM_INLINE, mark));
        json_array_append_new(index,
                              json_pack("[s++ s s s s]", object_text(page, "name"), ".html#",
                                        anchor, object_text(page, "title"),
                                        object_text(section, "title"), object_text(section, "text"),
                                        object_text(json_object_get(page, "keywords"),
                                                    object_text(section, "title"))));
    }
    g_autoptr(GPtrArray) codes = markdown_find(root, "code_block");
    for (guint i = 0; i < codes->len; i++)
        render_code(codes->pdata[i]);
    g_autoptr(GPtrArray) tables = markdown_find(root, "table");
    for (guint i = 0; i < tables->len; i++) {
        cmark_node_insert_before(tables->pdata[i], raw(CMARK_NODE_CUSTOM_BLOCK,
                                                       "<div class=\"scroll\" tabindex=\"0\">"));
        cmark_node_insert_after(tables->pdata[i], raw(CMARK_NODE_CUSTOM_BLOCK, "</div>"));
    }
    point_links(root, ".html");
    return markdown_to_html(root);
}

static char *render_page(const json_t *book, size_t number, const char *home, json_t *index)
{
    const json_t *pages = json_object_get(book, "pages");
    const json_t *page = json_array_get(pages, number);
    g_autoptr(GString) menu = g_string_new(NULL);
    g_autoptr(GString) turn = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(pages); i++) {
        const char *name = object_text(json_array_get(pages, i), "name");
        const char *title = object_text(json_array_get(pages, i), "title");
        append_markup(menu, "<a href=\"%s.html\" aria-current=\"%s\">%s</a>\n", name,
                      i == number ? "page" : "false", title);
        if (i + 1 == number || i == number + 1)
            append_markup(turn, "<a href=\"%s.html\" rel=\"%s\">%s</a>\n", name,
                          i < number ? "prev" : "next", title);
    }
    if (home)
        append_markup(menu, "<a class=\"away\" href=\"%s\">Portal</a>\n", home);
    g_autofree char *title = g_markup_escape_text(object_text(page, "title"), -1);
    g_autofree char *body = render_body(page, index);
    const char *logo = *object_text(book, "logo") ? object_text(book, "logo") : "icon.svg";
    return share_fill("guide/page.html",
                      WORDS("CLUSTER", object_text(book, "name"), "TITLE", title, "LOGO", logo,
                            "MENU", menu->str, "BODY", body, "TURN", turn->str));
}

static char *render_markdown(const json_t *page)
{
    if (!object_flag(page, "own"))
        return g_strdup(object_text(page, "text"));
    g_autoptr(cmark_node) root = markdown_parse(object_text(page, "text"));
    point_links(root, ".md");
    return markdown_to_markdown(root);
}

/* Adds a file to FILES, and takes ownership of TEXT. */
static void put(GHashTable *files, const char *name, const char *ending, char *text)
{
    g_hash_table_replace(files, g_strconcat(name, ending, NULL),
                         g_bytes_new_take(text, strlen(text)));
}

GHashTable *html_export_render(const json_t *book, const char *home)
{
    GHashTable *files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    put(files, "guide", ".js", g_strdup(share_text("web/guide.js")));
    put(files, "guide", ".css", g_strdup(share_text("web/guide.css")));
    put(files, "icon", ".svg", g_strdup(share_text("web/icon.svg")));
    const json_t *pages = json_object_get(book, "pages");
    g_autoptr(json_t) index = json_array();
    for (size_t i = 0; i < json_array_size(pages); i++) {
        const json_t *page = json_array_get(pages, i);
        put(files, object_text(page, "name"), ".html", render_page(book, i, home, index));
        put(files, object_text(page, "name"), ".md", render_markdown(page));
    }
    /* The search index is a script, since a page that is opened as a local file may fetch
     * nothing. */
    g_autofree char *listed = json_dumps(index, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_auto(GStrv) pieces = g_strsplit(listed, "<", -1);
    g_autofree char *safe = g_strjoinv("\\u003c", pieces);
    put(files, "sections", ".js", g_strconcat("window.sections = ", safe, ";\n", NULL));
    const char *name = NULL;
    const json_t *coded = NULL;
    json_object_foreach (json_object_get(book, "files"), name, coded) {
        gsize length = 0;
        guchar *bytes = g_base64_decode(json_string_value(coded), &length);
        g_hash_table_replace(files, g_strdup(name), g_bytes_new_take(bytes, length));
    }
    return files;
}

static gboolean save_manifest(const char *path, const GPtrArray *names, GError **error)
{
    g_autoptr(json_t) manifest = json_pack("{so}", "files", object_from_words(names));
    return files_save_json(path, MANIFEST_FORMAT, manifest, error);
}

gboolean html_export_write(const json_t *book, const char *directory, GError **error)
{
    g_autoptr(GHashTable) files = html_export_render(book, NULL);
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(files, NULL);
    g_autofree char *manifest = g_build_filename(directory, MANIFEST, NULL);
    g_autoptr(json_t) earlier = files_load_json(manifest, MANIFEST_FORMAT, NULL);
    g_autoptr(GPtrArray) stale = words_new();
    g_autoptr(GPtrArray) present = files_list(directory);
    for (const char *const *name = words_of(present); *name; name++) {
        gboolean is_ours = object_lists(earlier, "files", *name);
        if (!is_ours && g_hash_table_contains(files, *name))
            return error_fail(error,
                              "%s has a %s that tarn did not write; choose another directory",
                              directory, *name);
        if (is_ours && !g_hash_table_contains(files, *name))
            words_add(stale, "%s/%s", directory, *name);
    }
    for (const char *const *path = words_of(stale); *path; path++)
        unlink(*path);
    g_autoptr(GPtrArray) written = words_new();
    words_extend(written, names);
    words_sort(written);
    if (g_mkdir_with_parents(directory, 0777) < 0)
        return error_errno(error, "cannot make %s", directory);
    if (!save_manifest(manifest, written, error))
        return FALSE;
    for (const char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        gsize length = 0;
        const char *bytes = g_bytes_get_data(g_hash_table_lookup(files, *name), &length);
        if (!g_file_set_contents_full(
                path, bytes, (gssize)length,
                G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, error))
            return FALSE;
    }
    return TRUE;
}
