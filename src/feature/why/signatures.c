#include "feature/why/signatures.h"

#include "lib/base/reader.h"
#include "lib/base/share.h"
#include "lib/base/words.h"

#include <libfyaml.h>
#include <string.h>

#define SIGNATURES "why/signatures.yaml"
#define LINE_CLASSES "why/lines.yaml"

/* These are the labels of srun --label, PyTorch's ranks, Open MPI and Ray, before a line. */
#define LABELS                                                                                     \
    "(?: *\\d+: |\\[[a-z]+\\d+\\]: ?|\\[\\d+,\\d+\\]<std\\w+>: ?|\\(\\S+ pid=\\d+[^)\\n]*\\) )*+"

/* The files are compiled in, so a fault in them is a fault of the program. */
static struct fy_document *load(const char *name)
{
    const struct fy_parse_cfg options = {.flags = FYPCF_RESOLVE_DOCUMENT};
    struct fy_document *document = fy_document_build_from_string(&options, share_text(name), FY_NT);
    if (!document)
        g_error("share/%s is not YAML", name);
    return document;
}

/* In PATTERN, a ^ that starts an alternative at the top level passes over a line's labels. */
static GRegex *compile(const char *pattern, gboolean skips_labels)
{
    g_autoptr(GString) whole = g_string_new(pattern);
    if (skips_labels) {
        g_string_replace(whole, "|^", "|^" LABELS, 0);
        if (*pattern == '^')
            g_string_insert(whole, 1, LABELS);
    }
    g_autoptr(GError) error = NULL;
    GRegex *regex = g_regex_new(
        whole->str, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF | G_REGEX_OPTIMIZE, 0,
        &error);
    if (!regex)
        g_error("share/why: %s", error->message);
    return regex;
}

static struct fy_node *child(struct fy_node *map, const char *key)
{
    return fy_node_mapping_lookup_value_by_simple_key(map, key, FY_NT);
}

static char *text_of(struct fy_node *map, const char *key)
{
    struct fy_node *value = child(map, key);
    return value ? g_strdup(fy_node_get_scalar0(value)) : NULL;
}

static gboolean flag_of(struct fy_node *map, const char *key)
{
    g_autofree char *text = text_of(map, key);
    if (text && !g_str_equal(text, "true"))
        g_error("share/" SIGNATURES ": %s can only be true", key);
    return text != NULL;
}

static GRegex *regex_of(struct fy_node *map, const char *key)
{
    g_autofree char *text = text_of(map, key);
    return text ? compile(text, FALSE) : NULL;
}

static Signature *read_signature(struct fy_node *map)
{
    const char *const *keys =
        WORDS("name", "kind", "advice", "portal_advice", "portal_next", "if", "patterns", "unless",
              "script", "if_completed", "lasts", "is_symptom", "names_own_file");
    void *at = NULL;
    for (struct fy_node_pair *pair; (pair = fy_node_mapping_iterate(map, &at));)
        if (!g_strv_contains(keys, fy_node_get_scalar0(fy_node_pair_key(pair))))
            g_error("share/" SIGNATURES ": no key is called %s",
                    fy_node_get_scalar0(fy_node_pair_key(pair)));
    gboolean is_reworded = reader_is_in_portal() && child(map, "portal_advice");
    Signature *signature = g_new(Signature, 1);
    *signature = (Signature){.name = text_of(map, "name"),
                             .kind = text_of(map, "kind"),
                             .advice = text_of(map, is_reworded ? "portal_advice" : "advice"),
                             .next = text_of(map, "portal_next"),
                             .condition = text_of(map, "if"),
                             .patterns = g_ptr_array_new(),
                             .unless = regex_of(map, "unless"),
                             .script = regex_of(map, "script"),
                             .if_completed = flag_of(map, "if_completed"),
                             .lasts = flag_of(map, "lasts"),
                             .is_symptom = flag_of(map, "is_symptom"),
                             .names_own_file = flag_of(map, "names_own_file")};
    at = NULL;
    for (struct fy_node *item; (item = fy_node_sequence_iterate(child(map, "patterns"), &at));)
        g_ptr_array_add(signature->patterns, compile(fy_node_get_scalar0(item), TRUE));
    if (!signature->name || !signature->kind || !signature->advice || !signature->patterns->len)
        g_error("share/" SIGNATURES ": each needs a name, a kind, advice and a list of patterns");
    return signature;
}

static gpointer read_signatures(G_GNUC_UNUSED gpointer data)
{
    struct fy_document *document = load(SIGNATURES);
    GPtrArray *signatures = g_ptr_array_new();
    void *at = NULL;
    for (struct fy_node *map; (map = fy_node_sequence_iterate(fy_document_root(document), &at));)
        g_ptr_array_add(signatures, read_signature(map));
    fy_document_destroy(document);
    return signatures;
}

const GPtrArray *signatures_all(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, read_signatures, NULL);
}

static gpointer read_line_classes(G_GNUC_UNUSED gpointer data)
{
    struct fy_document *document = load(LINE_CLASSES);
    GHashTable *classes = g_hash_table_new(g_str_hash, g_str_equal);
    void *at = NULL;
    for (struct fy_node_pair *pair;
         (pair = fy_node_mapping_iterate(fy_document_root(document), &at));) {
        g_autoptr(GPtrArray) patterns = words_new();
        void *inner = NULL;
        /* The (?-i) keeps one pattern's (?i) from the patterns after it. */
        for (struct fy_node *item;
             (item = fy_node_sequence_iterate(fy_node_pair_value(pair), &inner));)
            words_add(patterns, "%s(?-i)", fy_node_get_scalar0(item));
        g_autofree char *any = words_join(patterns, "|");
        g_hash_table_insert(classes, g_strdup(fy_node_get_scalar0(fy_node_pair_key(pair))),
                            compile(any, TRUE));
    }
    fy_document_destroy(document);
    return classes;
}

const GRegex *signatures_line_class(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    const GRegex *regex = g_hash_table_lookup(g_once(&once, read_line_classes, NULL), name);
    if (!regex)
        g_error("share/" LINE_CLASSES " has no class %s", name);
    return regex;
}
