/* Trying each service, as a user would. */
#include "base/clock.h"
#include "base/run.h"
#include "base/sockets.h"
#include "base/text.h"
#include "base/words.h"
#include "booking/calendar.h"
#include "cluster/gatecall.h"
#include "front/parts.h"
#include "host/ports.h"
#include "slurm/accounting.h"

#include <string.h>

#define TIMEOUT 4

static void add_service(json_t *services, const char *name, const char *title, gboolean is_up,
                        const char *trouble)
{
    json_array_append_new(services,
                          json_pack("{ss ss ss ss}", "name", name, "title", title, "state",
                                    is_up ? "up" : "down", "detail", is_up ? "" : trouble));
}

static gboolean answers(const char *host, guint port)
{
    files_autoclose int fd = sockets_connect_tcp(host, port, TIMEOUT);
    return fd >= 0;
}

/* sshd logs each bare connection as a failure, so the head's is only looked for. */
static gboolean takes_logins(const Front *front)
{
    const Site *site = front->site;
    guint port = site->login.port ? site->login.port : TARGET_LOGIN_PORT;
    g_autoptr(Instance) now =
        site->logins->len ? instance_open(front->instance->state, NULL) : NULL;
    guint joined = 0;
    for (const char *const *name = words_of(site->logins); now && now->target && *name; name++) {
        const Member *member = member_list_find(now->target->members, *name);
        joined += member != NULL;
        if (member &&
            (answers(member->address, TARGET_LOGIN_PORT) || answers(member->address, port)))
            return TRUE;
    }
    return !joined && (ports_tcp_listens(TARGET_LOGIN_PORT) || ports_tcp_listens(port));
}

/* In a process of its own, since a file server may hang. */
static json_t *probe_area(const Front *front, const StorageArea *area)
{
    g_autofree char *printed = NULL;
    run_to_end(
        &(Run){.argv = WORDS("df", "--block-size=1", "--output=size,avail,target", area->path),
               .env = front->env,
               .timeout = TIMEOUT},
        &printed, NULL);
    g_autoptr(GPtrArray) words =
        words_split(printed && strchr(printed, '\n') ? strchr(printed, '\n') : "", " \n");
    if (words->len < 3 || (area->mount != MOUNT_FROM_HEAD && g_str_equal(words->pdata[2], "/")))
        return json_pack("{ss sn sn}", "name", area->name, "size_bytes", "free_bytes");
    return json_pack("{ss sI sI}", "name", area->name, "size_bytes",
                     (json_int_t)text_number(words->pdata[0]), "free_bytes",
                     (json_int_t)text_number(words->pdata[1]));
}

static json_t *probe_storage(const Front *front, json_t *services)
{
    json_t *storage = json_array();
    for (guint i = 0; i < front->site->areas->len && !front->instance->target->owner; i++) {
        const StorageArea *area = front->site->areas->pdata[i];
        json_t *row = probe_area(front, area);
        g_autofree char *name = g_strconcat("storage-", area->name, NULL);
        g_autofree char *title = g_strconcat("Storage: ", area->name, NULL);
        add_service(services, name, title, object_number(row, "free_bytes") > 0,
                    object_number(row, "size_bytes") ? "It is full." : "It does not answer.");
        json_array_append_new(storage, row);
    }
    return storage;
}

static json_t *list_maintenance(const Front *front)
{
    g_autoptr(GPtrArray) all = ports_tcp_listens(front->instance->target->controller_port)
                                   ? reservations_list_within(front->env, TIMEOUT, NULL)
                                   : NULL;
    json_t *windows = json_array();
    for (guint i = 0; all && i < all->len; i++) {
        const Reservation *each = all->pdata[i];
        g_autofree char *name = calendar_name_of(each);
        g_autofree char *reason = calendar_reason_of(each);
        g_autofree char *start = when_format_iso(each->start);
        g_autofree char *end = when_format_iso(each->end);
        if (each->is_maintenance)
            json_array_append_new(windows,
                                  json_pack("{ss ss ss ss ss sb}", "name", name, "reason", reason,
                                            "start", start, "end", end, "nodes", each->nodes,
                                            "active", each->start <= clock_now()));
    }
    return windows;
}

/* Gives {at, services, storage, maintenance, incidents}. The scheduler's and the nodes' states
 * follow from the snapshot. */
json_t *probes_run(gpointer data)
{
    const Front *front = data;
    const Target *target = front->instance->target;
    json_t *services = json_array();
    gint64 now = clock_now();
    add_service(services, "accounting", "Job history and budgets",
                ports_tcp_listens(target->accounting_port) &&
                    accounting_answers(front->env, TIMEOUT),
                "Its database does not answer.");
    json_t *incidents = gatecall(front->instance, "incident list", NULL, NULL);
    add_service(services, "portal", "Portal", incidents != NULL, "Nobody can sign in.");
    if (!target->owner)
        add_service(services, "logins", "Logins over ssh", takes_logins(front),
                    "No machine takes logins.");
    if (target->has_proxy)
        add_service(services, "proxy", "Jobs' way to the internet",
                    ports_tcp_listens(TARGET_PROXY_PORT), "Downloads in jobs fail.");
    json_t *storage = probe_storage(front, services);
    return json_pack("{sI so so so so}", "at", (json_int_t)now, "services", services, "storage",
                     storage, "maintenance", list_maintenance(front), "incidents",
                     incidents ? incidents : json_array());
}
