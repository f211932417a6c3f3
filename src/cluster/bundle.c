#include "cluster/bundle.h"

#include "cluster/membership.h"
#include "feature/alerts/alerts.h"
#include "feature/alerts/disk_health.h"
#include "feature/gpus/gpu_test_record.h"
#include "lib/base/error.h"
#include "lib/base/json_shape.h"
#include "lib/base/words.h"
#include "lib/host/linked_dirs.h"
#include "lib/rpc/client.h"
#include "lib/rpc/clock_skew.h"
#include "lib/rpc/message.h"
#include "lib/site/site_load.h"
#include "lib/state/hook_store.h"
#include "lib/state/user_directory_file.h"
#include "lib/users/user_directory_json.h"

#include <string.h>
#include <sys/stat.h>

#define BUNDLE_FORMAT 1
#define BUNDLE_FILE "link/bundle.json"
#define DIGEST_FILE "link/digest"
#define FRAME_FILE "link/frame"
#define HEARD_FILE "run/heard"

/* A key that is added to one of these tables must be optional, since earlier releases do not send
 * it. */
static const ShapeField invited_shape[] = {
    {"site", SHAPE_TEXT, SHAPE_REQUIRED},         {"head", SHAPE_TEXT, SHAPE_REQUIRED},
    {"release", SHAPE_TEXT, SHAPE_OPTIONAL},      {"stand_in", SHAPE_FLAG, SHAPE_REQUIRED},
    {"linked_dirs", SHAPE_WORDS, SHAPE_OPTIONAL}, {"members", SHAPE_ARRAY, SHAPE_REQUIRED},
    {"people", SHAPE_ARRAY, SHAPE_REQUIRED},      {0},
};

static const ShapeField member_shape[] = {
    {"key", SHAPE_TEXT, SHAPE_REQUIRED},         {"proxy_key", SHAPE_TEXT, SHAPE_OPTIONAL},
    {"scripts", SHAPE_OBJECT, SHAPE_OPTIONAL},   {"frame", SHAPE_TEXT, SHAPE_REQUIRED},
    {"census", SHAPE_OBJECT, SHAPE_REQUIRED},    {"digest", SHAPE_TEXT, SHAPE_REQUIRED},
    {"only_people", SHAPE_FLAG, SHAPE_OPTIONAL}, {0},
};

static const ShapeField adopted_user_shape[] = {
    {"name", SHAPE_TEXT, SHAPE_REQUIRED},
    {"uid", SHAPE_ID, SHAPE_REQUIRED},
    {"group", SHAPE_TEXT, SHAPE_OPTIONAL},
    {0},
};

/* An adopted user who has a group must have this too. */
static const ShapeField adopted_group_shape[] = {
    {"gid", SHAPE_ID, SHAPE_REQUIRED},
    {0},
};

void bundle_free(Bundle *bundle)
{
    g_free(bundle->site);
    g_free(bundle->head);
    g_free(bundle->release);
    g_ptr_array_unref(bundle->linked_dirs);
    g_ptr_array_unref(bundle->members);
    g_ptr_array_unref(bundle->people);
    g_free(bundle->key);
    g_free(bundle->proxy_key);
    json_decref(bundle->scripts);
    g_free(bundle->frame);
    user_directory_free(bundle->user_directory);
    json_decref(bundle->user_directory_json);
    g_free(bundle->digest);
    g_free(bundle);
}

static gboolean check_adopted_user(const json_t *entry, GError **error)
{
    if (!shape_check(entry, adopted_user_shape, error))
        return FALSE;
    if (!*object_text(entry, "group"))
        return TRUE;
    return shape_check(entry, adopted_group_shape, error);
}

static gboolean read_invited_part(Bundle *bundle, const json_t *object, GError **error)
{
    if (!shape_check(object, invited_shape, error))
        return FALSE;
    const json_t *people = json_object_get(object, "people");
    for (size_t i = 0; i < json_array_size(people); i++) {
        const json_t *entry = json_array_get(people, i);
        if (!check_adopted_user(entry, error)) {
            g_prefix_error(error, "the adopted user '%s': ", object_text(entry, "name"));
            return FALSE;
        }
    }
    adopted_user_list_from_json(people, bundle->people);
    bundle->head = shape_dup_text(object, "head");
    bundle->release = shape_dup_text(object, "release");
    bundle->is_emulated = object_flag(object, "stand_in");
    object_to_words(json_object_get(object, "linked_dirs"), bundle->linked_dirs);
    const json_t *members = json_object_get(object, "members");
    for (size_t i = 0; i < json_array_size(members); i++)
        member_list_put_json(bundle->members, json_array_get(members, i));
    return TRUE;
}

static gboolean read_parts(Bundle *bundle, const json_t *object, BundleReader reader,
                           GError **error)
{
    if (!read_invited_part(bundle, object, error))
        return FALSE;
    if (reader == BUNDLE_FOR_INVITED)
        return TRUE;
    if (!shape_check(object, member_shape, error))
        return FALSE;
    bundle->key = shape_dup_text(object, "key");
    bundle->proxy_key = shape_dup_text(object, "proxy_key");
    bundle->scripts = json_incref(json_object_get(object, "scripts"));
    bundle->frame = shape_dup_text(object, "frame");
    bundle->digest = shape_dup_text(object, "digest");
    bundle->only_people = object_flag(object, "only_people");
    bundle->user_directory_json = json_incref(json_object_get(object, "census"));
    bundle->user_directory = user_directory_from_json(bundle->user_directory_json, error);
    return bundle->user_directory != NULL;
}

Bundle *bundle_from_json(const json_t *object, BundleReader reader, GError **error)
{
    g_autoptr(Bundle) bundle = g_new(Bundle, 1);
    *bundle = (Bundle){.is_too_new = object_number(object, "format") > BUNDLE_FORMAT,
                       .site = g_strdup(object_text(object, "site")),
                       .linked_dirs = words_new(),
                       .members = member_list_new(),
                       .people = adopted_user_list_new()};
    if (!bundle->is_too_new && !read_parts(bundle, object, reader, error)) {
        g_prefix_error(error, "cannot read the head's configuration: ");
        return NULL;
    }
    return g_steal_pointer(&bundle);
}

json_t *bundle_to_json(const Bundle *bundle)
{
    json_t *members = json_array();
    for (guint i = 0; i < bundle->members->len; i++)
        json_array_append_new(members, member_to_json(bundle->members->pdata[i]));
    return json_pack(
        "{si ss ss* ss ss? sb so* so so so ss* sO* ss* sO*}", "format", BUNDLE_FORMAT, "site",
        bundle->site, "key", bundle->key, "head", bundle->head, "release", bundle->release,
        "stand_in", bundle->is_emulated, "proxy_key", json_string(bundle->proxy_key), "linked_dirs",
        object_from_words(bundle->linked_dirs), "members", members, "people",
        adopted_user_list_to_json(bundle->people), "frame", bundle->frame, "census",
        bundle->user_directory_json, "digest", bundle->digest, "scripts", bundle->scripts);
}

char *bundle_digest(const Instance *instance)
{
    char *digest = instance_peek(instance, DIGEST_FILE);
    return digest ? digest : g_strdup("");
}

static gboolean store_digest(const Instance *instance, const char *digest, GError **error)
{
    g_autofree char *path = instance_path(instance, DIGEST_FILE);
    return files_store(path, digest, strlen(digest), 0600, error);
}

static char *digest_of(const Bundle *bundle)
{
    g_autoptr(json_t) object = bundle_to_json(bundle);
    g_autofree char *content = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, content, -1);
}

gboolean bundle_changes_only_users(const Instance *instance, const Bundle *bundle)
{
    g_autofree char *frame = instance_peek(instance, FRAME_FILE);
    return frame && *frame && g_strcmp0(frame, bundle->frame) == 0;
}

gboolean bundle_publish(const Instance *instance, const Site *site,
                        const UserDirectory *user_directory, GError **error)
{
    const Machine *machine = instance->machine;
    g_autofree char *key_file = instance_path(instance, STATE_MUNGE_KEY);
    g_autofree char *key = NULL;
    gsize length = 0;
    if (!g_file_get_contents(key_file, &key, &length, error))
        return FALSE;
    g_autoptr(Bundle) bundle = g_new(Bundle, 1);
    *bundle = (Bundle){.site = g_strdup(site->text),
                       .head = g_strdup(machine->head),
                       .release = g_strdup(machine->release),
                       .is_emulated = machine->platform == &platform_emulated,
                       .linked_dirs = linked_dirs_load(machine),
                       .members = g_ptr_array_ref(machine->members),
                       .people = g_ptr_array_ref(machine->people),
                       .key = g_base64_encode((const guchar *)key, length),
                       .proxy_key = instance_peek(instance, STATE_PROXY_KEY)};
    bundle->scripts = hook_store_to_json(instance->dir, site);
    bundle->frame = digest_of(bundle);
    bundle->user_directory_json = user_directory_to_json(user_directory);
    bundle->digest = digest_of(bundle);

    g_autoptr(json_t) object = bundle_to_json(bundle);
    g_autofree char *text = json_dumps(object, JSON_COMPACT);
    g_autofree char *path = instance_path(instance, BUNDLE_FILE);
    if (!files_store(path, text, strlen(text), 0600, error))
        return FALSE;
    return store_digest(instance, bundle->digest, error);
}

/* Nothing leaves the head unless it is listed here. */
static const struct {
    const char *key;
    BundleReader least_reader;
} released[] = {
    {"format", BUNDLE_FOR_INVITED},   {"site", BUNDLE_FOR_INVITED},
    {"head", BUNDLE_FOR_INVITED},     {"release", BUNDLE_FOR_INVITED},
    {"stand_in", BUNDLE_FOR_INVITED}, {"linked_dirs", BUNDLE_FOR_INVITED},
    {"members", BUNDLE_FOR_INVITED},  {"people", BUNDLE_FOR_INVITED},
    {"key", BUNDLE_FOR_MEMBER},       {"proxy_key", BUNDLE_FOR_MEMBER},
    {"census", BUNDLE_FOR_MEMBER},    {"frame", BUNDLE_FOR_MEMBER},
    {"digest", BUNDLE_FOR_MEMBER},    {"scripts", BUNDLE_FOR_MEMBER},
};

json_t *bundle_load_for(const Instance *instance, BundleReader reader, GError **error)
{
    g_autofree char *path = instance_path(instance, BUNDLE_FILE);
    g_autoptr(json_t) stored = files_load_json(path, BUNDLE_FORMAT, error);
    if (!stored)
        return NULL;
    json_t *bundle = json_object();
    for (guint i = 0; i < G_N_ELEMENTS(released); i++) {
        json_t *value = json_object_get(stored, released[i].key);
        if (value && reader >= released[i].least_reader)
            json_object_set(bundle, released[i].key, value);
    }
    return bundle;
}

static gboolean note_heard(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, HEARD_FILE);
    return files_write(path, "", 0644, error);
}

Site *bundle_read(const Bundle *bundle, Machine *machine, GError **error)
{
    g_autoptr(Findings) findings = findings_new("the head's site file");
    g_autoptr(Site) site = site_parse(bundle->site, strlen(bundle->site), findings);
    if (!site || bundle->is_too_new) {
        g_autofree char *report = findings_format(findings);
        error_fail(error,
                   "this machine's tarn (" TARN_VERSION
                   ") cannot read the head's configuration; install the head's version here\n%s",
                   report);
        return NULL;
    }
    g_free(machine->head);
    g_free(machine->release);
    machine->head = g_strdup(bundle->head);
    machine->release = g_strdup(bundle->release ? bundle->release : "");
    machine->platform = platform_choose(machine->owner, bundle->is_emulated);
    g_ptr_array_unref(machine->members);
    g_ptr_array_unref(machine->people);
    machine->members = g_ptr_array_ref(bundle->members);
    machine->people = g_ptr_array_ref(bundle->people);
    return g_steal_pointer(&site);
}

gboolean bundle_store(Instance *instance, const Bundle *bundle, GError **error)
{
    g_autoptr(Site) site = bundle_read(bundle, instance->machine, error);
    if (!site)
        return FALSE;
    gsize length = 0;
    g_autofree guchar *key = g_base64_decode(bundle->key, &length);
    g_autofree char *key_file = instance_path(instance, STATE_MUNGE_KEY);
    g_autofree char *frame_file = instance_path(instance, FRAME_FILE);
    g_autofree char *proxy_file = instance_path(instance, STATE_PROXY_KEY);
    const char *proxy_key = bundle->proxy_key ? bundle->proxy_key : "";
    /* The digest comes last, so that the next fetch finishes a store that was cut short. */
    if (!files_store(key_file, key, length, 0600, error))
        return FALSE;
    if (*proxy_key && !files_update(proxy_file, proxy_key, 0600, NULL, error))
        return FALSE;
    /* The old site's scripts stay until the next bundle, since a job may be about to run one. */
    hook_store_prune(instance->dir);
    hook_store_from_json(site, bundle->scripts);
    if (!instance_save_site(instance, site, error))
        return FALSE;
    if (!instance_save_machine(instance, error))
        return FALSE;
    if (!linked_dirs_save(instance->dir, bundle->linked_dirs, error))
        return FALSE;
    if (!user_directory_save_json(instance, bundle->user_directory_json, error))
        return FALSE;
    if (!files_write(frame_file, bundle->frame, 0600, error))
        return FALSE;
    if (!store_digest(instance, bundle->digest, error))
        return FALSE;
    return note_heard(instance, error);
}

gboolean bundle_fetch(Instance *instance, gboolean *changed, GPtrArray *notes, GError **error)
{
    const Machine *machine = instance->machine;
    g_autofree char *digest = bundle_digest(instance);
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    json_t *args = membership_describe_self(instance, site);
    json_object_set_new(args, "disks", alerts_own_disks(instance, NULL));
    json_object_set_new(args, "disk_health", disk_health_describe_own(instance));
    json_object_set_new(args, "gpu_warnings", gpu_test_record_warnings(instance));
    json_object_set_new(args, "digest", json_string(digest));
    g_autoptr(json_t) reply =
        rpc_member(instance, machine->members->pdata[0], "fetch", args, RPC_QUICK, error);
    if (!reply)
        return FALSE;
    g_autoptr(GPtrArray) faults = faults_new();
    clock_skew_check(-object_number(reply, "skew"), faults);
    faults_note(faults, notes);
    const json_t *sent = json_object_get(reply, "bundle");
    *changed = sent != NULL;
    if (!sent)
        return note_heard(instance, error);
    g_autoptr(Bundle) bundle = bundle_from_json(sent, BUNDLE_FOR_MEMBER, error);
    if (!bundle)
        return FALSE;
    return bundle_store(instance, bundle, error);
}

gint64 bundle_age(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, HEARD_FILE);
    return files_age(path);
}
