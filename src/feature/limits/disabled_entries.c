#include "feature/limits/disabled_entries.h"

#include "lib/rpc/client.h"

void disabled_entries_mail(const Instance *instance, json_t *disabled)
{
    if (!json_object_size(disabled))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply =
        rpc_accountd(instance, "job unscheduled", json_pack("{sO}", "lists", disabled), &error);
    if (!reply)
        g_warning("cannot tell people of their disabled scrontab entries: %s", error->message);
}
