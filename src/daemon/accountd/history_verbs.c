/* These verbs store and read the cluster's history. That is a file of its own, so they only read
 * the store. lib/history/requests.c checks their arguments. */
#include "daemon/accountd/verbs.h"
#include "feature/disk_reserve/state_disk.h"
#include "lib/history/requests.h"
#include "lib/site/private_data.h"

#include <string.h>

static gboolean check_privacy(const AccountdCall *call, const char *request, GError **error)
{
    if (call->is_administrator || call->is_portal || text_matches(request, "^(put|jobs?)$"))
        return TRUE;
    gboolean has_events = text_matches(request, "^(events|outages)$");
    if (!site_hides(call->site, "node") && !(has_events && site_hides(call->site, "event")))
        return TRUE;
    return error_of_kind(error, TARN_ERROR_DENIED,
                         "the site's PrivateData shows this only to administrators");
}

static void remove_jobs(const json_t *latest)
{
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach (json_object_get(latest, "nodes"), name, node)
        for (size_t i = 0; i < json_array_size(json_object_get(node, "gpus")); i++)
            json_object_del(json_array_get(json_object_get(node, "gpus"), i), "jobs");
}

gboolean history_verb(AccountdCall *call, GError **error)
{
    const char *request = call->verb + strlen("history ");
    if (!check_privacy(call, request, error))
        return FALSE;
    /* The space that is left is for the queue and the store. The machines keep their samples. */
    if (g_str_equal(request, "put") && state_disk_is_full(call->instance))
        return error_fail(error, "the head's disk is full");
    call->result = history_requests_answer(call->instance, request, call->json_args,
                                           call->is_administrator ? NULL : call->caller, error);
    if (g_str_equal(request, "latest") && !call->is_administrator && !call->is_portal &&
        site_hides(call->site, "job"))
        remove_jobs(call->result);
    return call->result != NULL;
}
