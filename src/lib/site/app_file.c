#include "lib/site/app_file.h"

#include "lib/base/words.h"
#include "lib/site/yaml_fields.h"

#define APP_VERSION 1
#define LINE_MAX_LENGTH 200
#define APP_FIELDS_MAX 20

static const char *read_line(const Value *value, const char *fallback, Findings *findings)
{
    const char *text = field_line(value, "TensorBoard", LINE_MAX_LENGTH, findings);
    return text ? text : fallback;
}

static json_t *read_fields(const Value *value, Findings *findings)
{
    /* A name in lower case cannot be one of the shell's or Slurm's variables. */
    static const TextFormat format = {"a name of small letters", "logdir",
                                      "^[a-z][a-z0-9_]{0,39}\\z"};
    json_t *fields = json_array();
    guint count = field_entries(value, "'fields'", APP_FIELDS_MAX, findings);
    for (guint i = 0; i < count; i++) {
        g_autofree char *name = field_formatted(value->keys->pdata[i], &format, findings);
        g_auto(Section) section = section_open(value->items->pdata[i], NULL, "a field", findings);
        const char *label = read_line(section_get(&section, "label"), name, findings);
        const char *initial = read_line(section_get(&section, "default"), "", findings);
        gboolean is_folder = field_flag(section_get(&section, "folder"), findings);
        json_array_append_new(fields, json_pack("{ss ss ss sb}", "name", name, "label", label,
                                                "default", initial, "folder", is_folder));
    }
    return fields;
}

static json_t *read_app(const Value *root, Findings *findings)
{
    static const TextFormat module = {"a module's name", "tensorboard",
                                      "^\\w[\\w./+-]{0,99}(\\|\\w[\\w./+-]{0,99}){0,9}\\z"};
    g_auto(Section) section = section_open(root, NULL, "an app's file", findings);
    const Value *version = section_get(&section, "version");
    if (field_count(version, 1, G_MAXINT, findings).value > APP_VERSION)
        findings_add(findings, version->place, "write 'version: 1', or use a newer tarn",
                     "this tarn does not know version %s", version->text);
    /* A message about an unknown key lists the keys in the order in which they are read. */
    const char *title = read_line(section_need(&section, "title", "TensorBoard"), "", findings);
    const char *about = read_line(section_get(&section, "about"), "", findings);
    g_autoptr(GPtrArray) modules = words_new();
    field_formatted_list(section_get(&section, "modules"), &module, modules, findings);
    Amount port = field_count(section_get(&section, "port"), 1025, G_MAXUINT16, findings);
    Amount gpus = field_count(section_get(&section, "gpus"), 0, 64, findings);
    json_t *fields = read_fields(section_get(&section, "fields"), findings);
    const char *example = "tensorboard --port 6006";
    const char *run = field_text(section_need(&section, "run", example), example, findings);
    return json_pack("{ss ss so si si so ss?}", "title", title, "about", about, "modules",
                     object_from_words(modules), "port", (int)port.value, "gpus", (int)gpus.value,
                     "fields", fields, "run", run);
}

json_t *app_parse(const char *bytes, gsize length, const char *path, GError **error)
{
    g_autoptr(Findings) findings = findings_new(path);
    g_autoptr(Document) document = document_parse(bytes, length, findings);
    if (document && document->root->kind == VALUE_EMPTY)
        findings_add(findings, (Place){0}, "give it a 'title', and a command to 'run'",
                     "the app's file is empty");
    g_autoptr(json_t) app = NULL;
    if (document && !findings->count)
        app = read_app(document->root, findings);
    if (!findings->count)
        return g_steal_pointer(&app);
    findings_fail(findings, "the app's file", error);
    return NULL;
}
