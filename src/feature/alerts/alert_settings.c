#include "feature/alerts/alert_settings.h"

#include "lib/base/text.h"
#include "lib/mail/mail.h"
#include "lib/render/nginx_conf.h"
#include "lib/rpc/client.h"

#include <unistd.h>

#define SETTINGS_FILE "run/mail/settings.json"
#define FETCH_TIMEOUT 10
/* A secret's file can change while the site file stays the same. */
#define REFRESH_SECONDS 3600
#define DIGEST_LENGTH 16

static const char *const secret_files[] = {STATE_MAIL_PASSWORD, STATE_WEBHOOK};

static char *digest_site_file(const Instance *instance)
{
    g_autofree char *text = instance_peek(instance, "site.yaml");
    return text_digest(text ? text : "", DIGEST_LENGTH);
}

json_t *alert_settings_save(const Instance *instance, const Site *site)
{
    json_t *settings = mail_settings(site);
    /* The members' copies have no link, since a member reports only that the head is down. */
    if (instance->machine->portal_port) {
        g_autofree char *url = render_portal_url(site, instance->machine);
        json_object_set_new(settings, "portal", json_string(url));
    }
    g_autofree char *path = instance_path(instance, SETTINGS_FILE);
    g_autofree char *text = json_dumps(settings, JSON_COMPACT);
    /* On a full disk the older copy stays, and the caller still has the settings. */
    files_update(path, text, 0600, NULL, NULL);
    return settings;
}

json_t *alert_settings_load(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, SETTINGS_FILE);
    return json_load_file(path, 0, NULL);
}

json_t *alert_settings_export(const Instance *instance, GError **error)
{
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    json_t *secrets = json_object();
    for (guint i = 0; i < G_N_ELEMENTS(secret_files); i++) {
        g_autofree char *secret = instance_peek(instance, secret_files[i]);
        if (secret)
            json_object_set_new(secrets, secret_files[i], object_from_bytes(secret));
    }
    g_autofree char *digest = digest_site_file(instance);
    json_t *settings = mail_settings(site);
    json_object_set_new(settings, "site_digest", json_string(digest));
    return json_pack("{so so}", "settings", settings, "secrets", secrets);
}

gboolean alert_settings_are_stale(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, SETTINGS_FILE);
    g_autoptr(json_t) settings = alert_settings_load(instance);
    g_autofree char *digest = digest_site_file(instance);
    return files_age(path) > REFRESH_SECONDS ||
           !g_str_equal(object_text(settings, "site_digest"), digest);
}

gboolean alert_settings_fetch(const Instance *instance, GError **error)
{
    g_autoptr(json_t) reply = rpc_member(instance, instance->machine->members->pdata[0],
                                         "mail-settings", NULL, FETCH_TIMEOUT, error);
    if (!reply)
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(secret_files); i++) {
        const char *secret = object_text(json_object_get(reply, "secrets"), secret_files[i]);
        g_autofree char *path = instance_path(instance, secret_files[i]);
        g_autofree char *line = g_strconcat(secret, "\n", NULL);
        if (!*secret)
            unlink(path);
        else if (!files_update(path, line, 0600, NULL, error))
            return FALSE;
    }
    g_autofree char *path = instance_path(instance, SETTINGS_FILE);
    g_autofree char *text = json_dumps(object_child(reply, "settings"), JSON_COMPACT);
    return files_write(path, text, 0600, error);
}
