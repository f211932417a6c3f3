#include "feature/containers/registry_login.h"

#include "lib/base/json_objects.h"
#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>
#include <unistd.h>

#define FILE_LIMIT (1 << 20)
#define DOCKER_HUB_KEY "https://index.docker.io/v1/"

void registry_login_clear(RegistryLogin *login)
{
    g_clear_pointer(&login->user, g_free);
    g_clear_pointer(&login->secret, g_free);
    g_clear_pointer(&login->source, g_free);
}

/* Returns the host and port in KEY, which may be a URL. A registry's other names become its own. */
static char *registry_of(const char *key)
{
    const char *scheme = strstr(key, "://");
    const char *start = scheme ? scheme + strlen("://") : key;
    g_autofree char *host = g_ascii_strdown(start, (gssize)strcspn(start, "/"));
    if (g_strv_contains(WORDS("docker.io", "index.docker.io", "auth.docker.io"), host))
        return g_strdup(IMAGE_NAME_DOCKER_HUB);
    return g_str_equal(host, "authn.nvidia.com") ? g_strdup("nvcr.io") : g_steal_pointer(&host);
}

/* Returns the next word of a netrc file and moves *AT past it, or returns NULL at the end. A word
 * that starts with "$(" lasts to the line's last ")". */
static char *next_word(const char **at)
{
    const char *start = *at + strspn(*at, " \t\n");
    while (*start == '#') {
        start += strcspn(start, "\n");
        start += strspn(start, " \t\n");
    }
    gsize line = strcspn(start, "\n");
    gsize length = strcspn(start, " \t\n");
    const char *close = NULL;
    if (g_str_has_prefix(start, "$("))
        close = memrchr(start, ')', line);
    else if (*start == '"')
        close = memchr(start + 1, '"', line - 1);
    if (close)
        length = close + 1 - start;
    *at = start + length;
    if (close && *start == '"')
        return g_strndup(start + 1, length - 2);
    return length ? g_strndup(start, length) : NULL;
}

/* Returns an array of objects with "machine", "login" and "password". */
static json_t *parse_netrc(const char *text)
{
    json_t *entries = json_array();
    json_t *entry = NULL;
    for (char *word; (word = next_word(&text)); g_free(word)) {
        if (g_str_equal(word, "machine")) {
            entry = json_object();
            json_array_append_new(entries, entry);
        }
        if (!entry || !g_strv_contains(WORDS("machine", "login", "password"), word))
            continue;
        g_autofree char *value = next_word(&text);
        json_object_set_new(entry, word, json_string(value ? value : ""));
    }
    return entries;
}

/* enroot lets a shell fill in a password that starts with "$". */
static char *expand_password(const char *password, const char *path, GError **error)
{
    if (*password != '$')
        return g_strdup(password);
    g_autofree char *script = g_strdup_printf("printf %%s \"%s\"", password);
    g_autofree char *value = NULL;
    run_to_end(&(Run){.argv = WORDS("/bin/bash", "-p"), .input = script}, &value, NULL);
    if (value && *value)
        return g_steal_pointer(&value);
    error_fail(error, "a password in %s starts with $, and the shell gives nothing for it", path);
    return NULL;
}

static gboolean search_netrc(const ImageName *image, RegistryLogin *login, GError **error)
{
    const char *place = g_getenv("ENROOT_CONFIG_PATH");
    g_autofree char *path =
        place ? g_build_filename(place, ".credentials", NULL)
              : g_build_filename(g_get_user_config_dir(), "enroot", ".credentials", NULL);
    if (access(path, F_OK) < 0)
        return TRUE;
    g_autofree char *text = text_read(path, FILE_LIMIT, error);
    if (!text)
        return FALSE;
    g_autoptr(json_t) entries = parse_netrc(text);
    g_autofree char *host = image_name_host(image, NULL);
    for (const char *const *wanted = WORDS(image->registry, host); *wanted; wanted++)
        for (gsize i = 0; i < json_array_size(entries); i++) {
            const json_t *entry = json_array_get(entries, i);
            g_autofree char *machine = registry_of(object_text(entry, "machine"));
            const char *user = object_text(entry, "login");
            if (!g_str_equal(machine, *wanted) || (image->user && !g_str_equal(image->user, user)))
                continue;
            if (!*user || !*object_text(entry, "password"))
                return error_fail(error,
                                  "the entry for %s in %s is incomplete; write: machine %s login "
                                  "USER password TOKEN",
                                  machine, path, host);
            login->secret = expand_password(object_text(entry, "password"), path, error);
            login->user = g_strdup(user);
            login->source = g_steal_pointer(&path);
            return login->secret != NULL;
        }
    return TRUE;
}

static const json_t *find_for_registry(const json_t *by_key, const char *registry)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)by_key, key, value) {
        g_autofree char *own = registry_of(key);
        if (g_str_equal(own, registry))
            return value;
    }
    return NULL;
}

/* A helper that is missing or has no login is no error: a desktop's config.json often names one,
 * and public images need none. */
static void ask_helper(const char *helper, const char *registry, RegistryLogin *login)
{
    g_autofree char *program = g_strconcat("docker-credential-", helper, NULL);
    const char *key = g_str_equal(registry, IMAGE_NAME_DOCKER_HUB) ? DOCKER_HUB_KEY : registry;
    g_autofree char *printed = NULL;
    if (!run_to_end(&(Run){.argv = WORDS(program, "get"), .input = key}, &printed, NULL))
        return;
    g_autoptr(json_t) reply = json_loads(printed, 0, NULL);
    if (!*object_text(reply, "Secret"))
        return;
    login->secret = g_strdup(object_text(reply, "Secret"));
    if (!g_str_equal(object_text(reply, "Username"), "<token>"))
        login->user = g_strdup(object_text(reply, "Username"));
}

static gboolean read_auth(const json_t *auth, RegistryLogin *login)
{
    if (*object_text(auth, "identitytoken")) {
        login->secret = g_strdup(object_text(auth, "identitytoken"));
    } else if (*object_text(auth, "auth")) {
        gsize length = 0;
        g_autofree guchar *bytes = g_base64_decode(object_text(auth, "auth"), &length);
        g_autofree char *pair = g_strndup((char *)bytes, length);
        const char *colon = pair ? strchr(pair, ':') : NULL;
        if (!colon)
            return FALSE;
        login->user = g_strndup(pair, colon - pair);
        /* `echo USER:PASSWORD | base64` encodes a line end too. */
        login->secret = g_strndup(colon + 1, strcspn(colon + 1, "\r\n"));
    } else if (*object_text(auth, "password")) {
        login->user = g_strdup(object_text(auth, "username"));
        login->secret = g_strdup(object_text(auth, "password"));
    }
    return TRUE;
}

static gboolean search_docker(const char *path, const ImageName *image, RegistryLogin *login,
                              GError **error)
{
    if (access(path, F_OK) < 0)
        return TRUE;
    g_autofree char *text = text_read(path, FILE_LIMIT, error);
    if (!text)
        return FALSE;
    json_error_t fault;
    g_autoptr(json_t) config = json_loads(*g_strstrip(text) ? text : "{}", 0, &fault);
    if (!config)
        return error_fail(error, "%s is not JSON at line %d; fix or remove it", path, fault.line);
    const char *helper = json_string_value(
        find_for_registry(json_object_get(config, "credHelpers"), image->registry));
    if (!helper)
        helper = object_text(config, "credsStore");
    if (*helper)
        ask_helper(helper, image->registry, login);
    const json_t *auth = find_for_registry(json_object_get(config, "auths"), image->registry);
    if (!login->secret && !read_auth(auth, login))
        return error_fail(error, "the \"auth\" for %s in %s is not USER:PASSWORD in base64",
                          image->registry, path);
    if (image->user && g_strcmp0(image->user, login->user) != 0)
        registry_login_clear(login);
    if (login->secret)
        login->source = g_strdup(path);
    return TRUE;
}

gboolean registry_login_find(const ImageName *image, RegistryLogin *login, GError **error)
{
    if (!search_netrc(image, login, error))
        return FALSE;
    g_autoptr(GPtrArray) paths = words_new();
    if (g_getenv("DOCKER_CONFIG"))
        words_add(paths, "%s/config.json", g_getenv("DOCKER_CONFIG"));
    else
        words_add(paths, "%s/.docker/config.json", g_get_home_dir());
    if (g_getenv("REGISTRY_AUTH_FILE"))
        words_add(paths, "%s", g_getenv("REGISTRY_AUTH_FILE"));
    words_add(paths, "%s/containers/auth.json", g_get_user_config_dir());
    words_add(paths, "%s/.apptainer/docker-config.json", g_get_home_dir());
    for (const char *const *path = words_of(paths); *path && !login->secret; path++)
        if (!search_docker(*path, image, login, error))
            return FALSE;
    if (image->user && !login->secret)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "there is no password for %s at %s; put it in " REGISTRY_LOGIN_FILE,
                             image->user, image->registry);
    return TRUE;
}
