/* Calls that the gate, the desk or tarn's own commands answer. They see the user as their caller.
 */
#include "base/text.h"
#include "base/words.h"
#include "cluster/deskcall.h"
#include "cluster/gatecall.h"
#include "people/classlist.h"
#include "session/parts.h"

#include <string.h>

#define LONG_TIMEOUT 3000

json_t *relay_to_gate(Call *call, GError **error)
{
    g_autoptr(json_t) request = gatecall_request(call->route->detail, json_incref(call->args));
    return gatecall_send(session_instance(call)->dir, request, error);
}

json_t *relay_roster(Call *call, GError **error)
{
    g_autofree char *text =
        text_decode((const char *)call->body->data, call->body->len, "the roster", error);
    json_t *rows = text ? classlist_parse(text, error) : NULL;
    return json_object_set_new(call->args, "rows", rows) == 0 ? relay_to_gate(call, error) : NULL;
}

static json_t *tell(const Call *call, const char *const *argv, GError **error)
{
    g_autofree char *printed = NULL;
    return errand_run(session_instance(call),
                      &(Errand){.argv = argv, .timeout = LONG_TIMEOUT, .output = &printed}, error)
               ? json_pack("{s[o]}", "said", object_from_bytes(g_strchomp(printed)))
               : NULL;
}

json_t *relay_to_tarn(Call *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split(call->route->detail, " ");
    if (words_contain(argv, "--json")) {
        json_t *result =
            errand_ask(session_instance(call),
                       &(Errand){.argv = words_of(argv), .timeout = LONG_TIMEOUT}, error);
        return result ? json_pack("{so}", "result", result) : NULL;
    }
    char *path = paths_of(call, "path", error);
    if (path)
        g_ptr_array_add(argv, path);
    return path ? tell(call, words_of(argv), error) : NULL;
}

static void add_options(GPtrArray *argv, const Call *call, const char *const *names)
{
    for (; *names; names++)
        if (*http_arg(call, *names))
            words_add(argv, "--%s=%s", *names, http_arg(call, *names));
}

json_t *relay_usage(Call *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split(call->route->detail, " ");
    add_options(argv, call, WORDS("project", "user", "from", "until"));
    g_autofree char *csv = NULL;
    Errand errand = {.argv = words_of(argv), .timeout = LONG_TIMEOUT, .output = &csv};
    if (words_contain(argv, "--json"))
        return errand_ask(session_instance(call), &errand, error);
    if (errand_run(session_instance(call), &errand, error)) {
        http_send(call, 200, "text/csv; charset=utf-8", csv, strlen(csv));
        http_attach(call, "usage.csv");
    }
    return NULL;
}

json_t *relay_restore(Call *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split("tarn restore", " ");
    add_options(argv, call, WORDS("at"));
    g_autofree char *path = paths_of(call, "path", error);
    g_autofree char *to = *http_query(call, "to") ? paths_resolve(http_query(call, "to")) : NULL;
    if (to)
        words_add(argv, "--to=%s", to);
    words_extend(argv,
                 WORDS(path, json_object_get(call->args, "overwrite") ? "--overwrite" : NULL));
    return path ? tell(call, words_of(argv), error) : NULL;
}

json_t *relay_quota(Call *call, GError **error)
{
    const Instance *instance = session_instance(call);
    json_t *rows =
        instance->target->owner
            ? json_array()
            : errand_ask(instance, &(Errand){.argv = WORDS("tarn", "quota", "--json")}, error);
    return rows ? json_pack("{so}", "result", rows) : NULL;
}

json_t *relay_nodes(Call *call, GError **error)
{
    const Instance *instance = session_instance(call);
    gboolean resumes = g_str_equal(call->route->detail, "resume");
    g_autofree char *reason = g_strconcat(
        "--reason=", *http_arg(call, "reason") ? http_arg(call, "reason") : "drained by its owner",
        NULL);
    if (instance->target->owner)
        return tell(call,
                    resumes ? WORDS("tarn", "node", "resume", "--", http_arg(call, "nodes"))
                            : WORDS("tarn", "node", "drain", reason, "--", http_arg(call, "nodes")),
                    error);
    json_object_set_new(call->args, "resume", json_boolean(resumes));
    json_t *reply = deskcall(instance, "nodes", json_incref(call->args), error);
    if (!reply && g_str_has_prefix((*error)->message, "only an administrator"))
        (*error)->code = TARN_ERROR_DENIED;
    return reply;
}
