#include "cluster/bundle.h"

#include "base/error.h"
#include "base/words.h"
#include "cluster/alerts.h"
#include "cluster/population.h"
#include "cluster/record.h"
#include "cluster/roster.h"
#include "host/linked_dirs.h"
#include "site/load.h"

#include <string.h>
#include <sys/stat.h>

#define BUNDLE_FORMAT 1
#define BUNDLE_FILE "link/bundle.json"
#define DIGEST_FILE "link/digest"
#define FRAME_FILE "link/frame"
#define HEARD_FILE "run/heard"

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

static char *digest_of(const json_t *bundle)
{
    g_autofree char *content = json_dumps(bundle, JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, content, -1);
}

gboolean bundle_keeps_frame(const Instance *instance, const json_t *bundle)
{
    g_autofree char *frame = instance_peek(instance, FRAME_FILE);
    return frame && *frame && g_str_equal(frame, object_text(bundle, "frame"));
}

gboolean bundle_publish(const Instance *instance, const Site *site, json_t *census, GError **error)
{
    const Target *target = instance->target;
    g_autofree char *key_file = instance_path(instance, TARGET_MUNGE_KEY);
    g_autofree char *key = NULL;
    gsize length = 0;
    if (!g_file_get_contents(key_file, &key, &length, error))
        return FALSE;
    g_autofree char *encoded = g_base64_encode((const guchar *)key, length);
    g_autoptr(json_t) bundle = json_pack("{si ss ss ss ss? sb}", "format", BUNDLE_FORMAT, "site",
                                         site->text, "key", encoded, "head", target->head,
                                         "release", target->release, "stand_in", target->stand_in);
    g_autofree char *proxy_key = instance_peek(instance, TARGET_PROXY_KEY);
    json_object_set_new(bundle, "proxy_key", json_string(proxy_key));
    g_autoptr(GPtrArray) linked = linked_dirs_load(target);
    json_object_set_new(bundle, "linked_dirs", object_from_words(linked));
    record_put_roster(bundle, target);
    g_autofree char *frame = digest_of(bundle);
    json_object_update_new(bundle, json_pack("{ss sO}", "frame", frame, "census", census));
    g_autofree char *digest = digest_of(bundle);

    json_object_set_new(bundle, "digest", json_string(digest));
    g_autofree char *text = json_dumps(bundle, JSON_COMPACT);
    g_autofree char *path = instance_path(instance, BUNDLE_FILE);
    return files_store(path, text, strlen(text), 0600, error) &&
           store_digest(instance, digest, error);
}

json_t *bundle_load(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, BUNDLE_FILE);
    return files_load_json(path, BUNDLE_FORMAT, error);
}

static gboolean note_heard(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, HEARD_FILE);
    return files_write(path, "", 0644, error);
}

Site *bundle_read(const json_t *bundle, Target *target, GError **error)
{
    const char *text = object_text(bundle, "site");
    g_autoptr(Findings) findings = findings_new("the head's site file");
    g_autoptr(Site) site = site_parse(text, strlen(text), findings);
    if (!site || object_number(bundle, "format") > BUNDLE_FORMAT) {
        g_autofree char *report = findings_format(findings);
        error_fail(error,
                   "this machine's tarn (" TARN_VERSION
                   ") cannot read the head's configuration; install the head's version here\n%s",
                   report);
        return NULL;
    }
    g_free(target->head);
    g_free(target->release);
    target->head = g_strdup(object_text(bundle, "head"));
    target->release = g_strdup(object_text(bundle, "release"));
    target->stand_in = object_flag(bundle, "stand_in");
    record_take_roster(bundle, target);
    return g_steal_pointer(&site);
}

gboolean bundle_store(Instance *instance, const json_t *bundle, GError **error)
{
    g_autoptr(Site) site = bundle_read(bundle, instance->target, error);
    if (!site)
        return FALSE;
    gsize length = 0;
    g_autofree guchar *key = g_base64_decode(object_text(bundle, "key"), &length);
    g_autofree char *key_file = instance_path(instance, TARGET_MUNGE_KEY);
    g_autofree char *frame_file = instance_path(instance, FRAME_FILE);
    g_autofree char *proxy_file = instance_path(instance, TARGET_PROXY_KEY);
    const char *proxy_key = object_text(bundle, "proxy_key");
    g_autoptr(GPtrArray) linked = words_new();
    object_to_words(json_object_get(bundle, "linked_dirs"), linked);
    /* The digest comes last, so that the next fetch finishes a store that was cut short. */
    return files_store(key_file, key, length, 0600, error) &&
           (!*proxy_key || files_update(proxy_file, proxy_key, 0600, NULL, error)) &&
           instance_save_site(instance, site, error) && instance_save_target(instance, error) &&
           linked_dirs_save(instance->dir, linked, error) &&
           population_save(instance, json_object_get(bundle, "census"), error) &&
           files_write(frame_file, object_text(bundle, "frame"), 0600, error) &&
           store_digest(instance, object_text(bundle, "digest"), error) &&
           note_heard(instance, error);
}

gboolean bundle_fetch(Instance *instance, gboolean *changed, GPtrArray *notes, GError **error)
{
    const Target *target = instance->target;
    g_autofree char *digest = bundle_digest(instance);
    json_t *args = roster_describe_self(target);
    json_object_set_new(args, "disks", alerts_own_disks(instance, NULL));
    json_object_set_new(args, "digest", json_string(digest));
    g_autoptr(json_t) reply =
        link_ask_member(instance, target->members->pdata[0], "fetch", args, LINK_QUICK, error);
    if (!reply)
        return FALSE;
    g_autoptr(GPtrArray) faults = faults_new();
    link_check_skew(-object_number(reply, "skew"), faults);
    faults_note(faults, notes);
    const json_t *bundle = json_object_get(reply, "bundle");
    *changed = bundle != NULL;
    return bundle ? bundle_store(instance, bundle, error) : note_heard(instance, error);
}

gint64 bundle_age(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, HEARD_FILE);
    return files_age(path);
}
