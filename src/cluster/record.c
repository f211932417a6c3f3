#include "cluster/record.h"

#include "base/files.h"
#include "base/words.h"

#define RECORD_FORMAT 1

typedef enum {
    FIELD_TEXT,
    FIELD_FLAG,
    FIELD_NUMBER,
    FIELD_WORDS,
} FieldKind;

#define FIELD(kind, name)                                                                          \
    {                                                                                              \
        kind, #name, offsetof(Target, name)                                                        \
    }

/* The names are part of the stored format. */
static const struct {
    FieldKind kind;
    const char *name;
    size_t offset;
} fields[] = {
    FIELD(FIELD_TEXT, root),
    FIELD(FIELD_TEXT, head),
    FIELD(FIELD_FLAG, is_head),
    FIELD(FIELD_TEXT, node),
    FIELD(FIELD_TEXT, job_dirs),
    FIELD(FIELD_TEXT, owner),
    FIELD(FIELD_FLAG, is_self_described),
    FIELD(FIELD_NUMBER, controller_port),
    FIELD(FIELD_NUMBER, node_port),
    FIELD(FIELD_NUMBER, accounting_port),
    FIELD(FIELD_FLAG, loopback_only),
    FIELD(FIELD_FLAG, name_is_loopback),
    FIELD(FIELD_NUMBER, cgroups),
    FIELD(FIELD_FLAG, binds_cores),
    FIELD(FIELD_WORDS, gpu_files),
    FIELD(FIELD_FLAG, stand_in),
    FIELD(FIELD_WORDS, live),
};

static json_t *field_to_json(FieldKind kind, const void *field)
{
    if (kind == FIELD_TEXT)
        return *(char *const *)field ? json_string(*(char *const *)field) : json_null();
    if (kind == FIELD_FLAG)
        return json_boolean(*(const gboolean *)field);
    if (kind == FIELD_NUMBER)
        return json_integer(*(const guint *)field);
    json_t *list = json_array();
    for (const char *const *word = words_of(*(GPtrArray *const *)field); *word; word++)
        json_array_append_new(list, json_string(*word));
    return list;
}

static void field_from_json(FieldKind kind, void *field, const json_t *value)
{
    if (kind == FIELD_TEXT)
        *(char **)field = g_strdup(json_string_value(value));
    else if (kind == FIELD_FLAG)
        *(gboolean *)field = json_is_true(value);
    else if (kind == FIELD_NUMBER)
        *(guint *)field = json_integer_value(value);
    for (size_t i = 0; kind == FIELD_WORDS && i < json_array_size(value); i++)
        g_ptr_array_add(*(GPtrArray **)field,
                        g_strdup(json_string_value(json_array_get(value, i))));
}

gboolean record_save(const char *path, const Target *target, GError **error)
{
    g_autoptr(json_t) record = json_object();
    for (guint i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(record, fields[i].name,
                            field_to_json(fields[i].kind, (const char *)target + fields[i].offset));
    json_t *people = json_array();
    for (guint i = 0; i < target->people->len; i++) {
        const Person *person = target->people->pdata[i];
        json_array_append_new(people,
                              json_pack("{ss sI ss}", "name", person->name, "uid",
                                        (json_int_t)person->uid, "project", person->project));
    }
    json_object_set_new(record, "people", people);
    json_t *members = json_array();
    for (guint i = 0; i < target->members->len; i++) {
        const Member *member = target->members->pdata[i];
        json_array_append_new(members, json_pack("[ss]", member->name, member->address));
    }
    json_object_set_new(record, "members", members);
    return files_save_json(path, RECORD_FORMAT, record, error);
}

Target *record_load(const char *path, GError **error)
{
    g_autoptr(json_t) record = files_load_json(path, RECORD_FORMAT, error);
    if (!record)
        return NULL;
    Target *target = target_new();
    for (guint i = 0; i < G_N_ELEMENTS(fields); i++)
        field_from_json(fields[i].kind, (char *)target + fields[i].offset,
                        json_object_get(record, fields[i].name));
    const json_t *people = json_object_get(record, "people");
    for (size_t i = 0; i < json_array_size(people); i++) {
        const char *name = NULL;
        const char *project = NULL;
        json_int_t uid = 0;
        if (json_unpack(json_array_get(people, i), "{ss sI ss}", "name", &name, "uid", &uid,
                        "project", &project) == 0)
            person_list_add(target->people, name, uid, project);
    }
    const json_t *members = json_object_get(record, "members");
    for (size_t i = 0; i < json_array_size(members); i++) {
        const char *name = NULL;
        const char *address = NULL;
        if (json_unpack(json_array_get(members, i), "[ss]", &name, &address) == 0)
            member_list_put(target->members, name, address, "");
    }
    return target;
}
