#include "cluster/membership.h"

#include "feature/gpus/node_gpus.h"
#include "feature/jobdir/jobdir.h"
#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/hostlist.h"
#include "lib/base/json_objects.h"
#include "lib/base/words.h"
#include "lib/host/address.h"
#include "lib/host/hardware.h"
#include "lib/host/sshd.h"
#include "lib/host/wireguard_key.h"
#include "lib/render/wireguard_conf.h"
#include "lib/state/machine_key.h"
#include "lib/users/sudoers.h"

#include <unistd.h>

#define ARRIVALS "link/arrivals"
#define ARRIVAL_FORMAT 1

static char *arrival_path(const Instance *instance, const char *name)
{
    return g_strdup_printf("%s/" ARRIVALS "/%s.json", instance->dir, name);
}

json_t *membership_describe_self(const Instance *instance, const Site *site)
{
    const Machine *machine = instance->machine;
    json_t *self = hardware_processors(!machine->platform->has_real_hardware);
    g_autoptr(GPtrArray) sudoers = sudoers_list_foreign();
    sshd_describe(self);
    g_autoptr(GPtrArray) addresses = address_list();
    json_object_update_new(
        self, json_pack("{sI so so ss?}", "local_disk", (json_int_t)jobdir_disk_size(machine),
                        "sudoers", object_from_words(sudoers), "addresses",
                        object_from_words(addresses), "architecture", machine->architecture));
    g_autofree char *wireguard_key = wireguard_key_public(machine);
    if (wireguard_key)
        json_object_set_new(self, "wireguard_key", json_string(wireguard_key));
    g_autoptr(GPtrArray) gpus = machine->node ? node_gpus_find(instance, site, NULL) : NULL;
    if (gpus)
        json_object_set_new(self, "gpus", gpu_devices_pack(gpus, NULL));
    return self;
}

gboolean membership_has_unreported_gpus(const Instance *instance, const Site *site)
{
    const Machine *machine = instance->machine;
    const Member *self = member_list_find(machine->members, machine->name);
    g_autoptr(GPtrArray) gpus = machine->node ? node_gpus_find(instance, site, NULL) : NULL;
    return self && gpus && !gpu_devices_are_equal(gpus, self->gpus);
}

/* Adds or updates a member from ENTRY, which a machine may have written. Only the head sets a
 * layout, so the member keeps its own, and it keeps its GPUs if ENTRY has none. */
static Member *put_reported(GPtrArray *members, const json_t *entry)
{
    const Member *known = member_list_find(members, object_text(entry, "name"));
    g_autoptr(GPtrArray) gpus = known && known->gpus ? g_ptr_array_ref(known->gpus) : NULL;
    g_autoptr(GPtrArray) layout =
        known && known->gpu_layout ? g_ptr_array_ref(known->gpu_layout) : NULL;
    Member *member = member_list_put_json(members, entry);
    if (!member)
        return NULL;
    if (!member->gpus)
        member->gpus = g_steal_pointer(&gpus);
    g_clear_pointer(&member->gpu_layout, g_ptr_array_unref);
    member->gpu_layout = g_steal_pointer(&layout);
    return member;
}

/* Keeps KNOWN's disk size in REPORT unless it has changed by over a tenth. A change restarts Slurm,
 * and on ZFS a disk's size moves with what else the pool holds. */
static void keep_known_disk_size(json_t *report, const Member *known)
{
    gint64 told = object_number(report, "local_disk");
    if (known && ABS(told - known->local_disk) <= known->local_disk / 10)
        json_object_set_new(report, "local_disk", json_integer(known->local_disk));
}

json_t *membership_find_changes(const Member *known, const json_t *report, const char *address)
{
    g_autoptr(json_t) recorded = member_to_json(known);
    json_object_del(recorded, "gpu_layout");
    g_autoptr(json_t) actual = json_copy(recorded);
    g_autoptr(GPtrArray) gpus = gpu_devices_from_json(json_object_get(report, "gpus"));
    if (gpus)
        json_object_set_new(actual, "gpus", gpu_devices_pack(gpus, NULL));
    json_object_set_new(actual, "address", json_string(address));
    for (const char *const *key = WORDS("sockets", "cores", "threads_per_core", "local_disk"); *key;
         key++)
        json_object_set_new(actual, *key, json_integer(object_number(report, *key)));
    keep_known_disk_size(actual, known);
    for (const char *const *key = WORDS("host_key", "host_name"); *key; key++)
        if (member_key_is_valid(object_text(report, "host_key")))
            json_object_set(actual, *key, json_object_get(report, *key));
    for (const char *const *key = WORDS("sudoers", "addresses", "architecture"); *key; key++)
        json_object_set(actual, *key, json_object_get(report, *key));
    /* A machine that has lost its key stays switched, so that nobody else can use its address. */
    if (member_wireguard_key_is_valid(object_text(report, "wireguard_key")))
        json_object_set(actual, "wireguard_key", json_object_get(report, "wireguard_key"));
    g_autoptr(GPtrArray) scratch = member_list_new();
    const Member *checked = member_list_put_json(scratch, actual);
    g_autoptr(json_t) news = checked ? member_to_json(checked) : json_incref(actual);
    return json_equal(recorded, news) ? NULL : g_steal_pointer(&news);
}

gboolean membership_announce(const Instance *instance, const json_t *member, GError **error)
{
    g_autoptr(GPtrArray) scratch = member_list_new();
    const Member *checked = put_reported(scratch, member);
    if (!checked)
        return error_fail(error, "the machine's account of itself is malformed");
    g_autofree char *path = arrival_path(instance, checked->name);
    g_autoptr(json_t) object = member_to_json(checked);
    return files_save_json(path, ARRIVAL_FORMAT, object, error);
}

gboolean membership_note_report(const Instance *instance, const Member *known, const json_t *report,
                                const char *address, GError **error)
{
    g_autoptr(json_t) news = membership_find_changes(known, report, address);
    if (news)
        return membership_announce(instance, news, error);
    /* A change that this machine reported earlier may still be queued, and no longer holds. */
    g_autofree char *path = arrival_path(instance, known->name);
    g_autoptr(json_t) queued = files_load_json(path, ARRIVAL_FORMAT, NULL);
    if (!g_str_equal(object_text(queued, "key"), known->key))
        return TRUE;
    g_autoptr(json_t) unchanged = member_to_json(known);
    return membership_announce(instance, unchanged, error);
}

static GPtrArray *list_arrivals(const Instance *instance, const char *name)
{
    g_autofree char *pattern = arrival_path(instance, name);
    return files_match(pattern);
}

gboolean membership_has_arrival(const Instance *instance, const char *name)
{
    g_autoptr(GPtrArray) paths = list_arrivals(instance, name);
    return paths->len > 0;
}

static char *choose_address(const Machine *machine, const Site *site, GError **error)
{
    return address_choose(site, machine_head_address(machine), machine->members->len > 1, error);
}

gboolean membership_is_current(const Instance *instance, const Site *site)
{
    g_autofree char *address = choose_address(instance->machine, site, NULL);
    g_autoptr(json_t) head = membership_describe_self(instance, site);
    g_autoptr(json_t) news =
        membership_find_changes(instance->machine->members->pdata[0], head,
                                address ? address : machine_head_address(instance->machine));
    return !membership_has_arrival(instance, "*") && !news;
}

static gboolean describe_head(Instance *instance, const Site *site, GError **error)
{
    Machine *machine = instance->machine;
    g_autofree char *key_file = instance_path(instance, STATE_AGENT_KEY);
    g_autofree char *key = machine_key_make(key_file, error);
    if (!key)
        return FALSE;
    g_autofree char *address = choose_address(machine, site, error);
    if (!address)
        return FALSE;
    if (machine->members->len) {
        Member *head = machine->members->pdata[0];
        g_free(head->name);
        head->name = g_strdup(machine->name);
    }
    g_autoptr(json_t) head = membership_describe_self(instance, site);
    const Member *known = member_list_find(machine->members, machine->name);
    keep_known_disk_size(head, known);
    if (known && !json_object_get(head, "wireguard_key"))
        json_object_set_new(head, "wireguard_key", json_string(known->wireguard_key));
    /* The head can switch at once: it reaches each member as before, until that has switched. */
    gboolean has_switched = known && known->uses_wireguard;
    json_object_set_new(head, "uses_wireguard",
                        json_boolean(has_switched || render_wireguard_is_wanted(site, machine)));
    json_object_update_new(
        head, json_pack("{ss ss ss}", "name", machine->name, "address", address, "key", key));
    if (!put_reported(machine->members, head))
        return error_fail(error, "'%s' cannot be a host name in Slurm; change it with hostnamectl",
                          machine->name);
    return TRUE;
}

gboolean membership_update(Instance *instance, const Site *site, json_t *taken, GError **error)
{
    if (!describe_head(instance, site, error))
        return FALSE;
    g_autoptr(GPtrArray) paths = list_arrivals(instance, "*");
    for (const char *const *path = words_of(paths); *path; path++) {
        g_autoptr(json_t) queued = files_load_json(*path, ARRIVAL_FORMAT, NULL);
        g_autoptr(json_t) arrival = json_copy(queued);
        const char *name = object_text(arrival, "name");
        /* An arrival that was written before its machine switched to WireGuard must not switch it
         * back. */
        const Member *known = member_list_find(instance->machine->members, name);
        if (known && known->uses_wireguard)
            json_object_set_new(arrival, "uses_wireguard", json_true());
        if (site_find_machine(site, name) && put_reported(instance->machine->members, arrival))
            json_object_set(taken, name, queued);
        else
            unlink(*path);
    }
    return TRUE;
}

void membership_forget_arrivals(const Instance *instance, json_t *taken)
{
    const char *name = NULL;
    const json_t *arrival = NULL;
    json_object_foreach (taken, name, arrival) {
        g_autofree char *path = arrival_path(instance, name);
        g_autoptr(json_t) queued = files_load_json(path, ARRIVAL_FORMAT, NULL);
        if (json_equal(queued, arrival))
            unlink(path);
    }
}

gboolean membership_check_site(const Machine *machine, const Site *site, GError **error)
{
    g_autoptr(GPtrArray) lacking = words_new();
    for (guint i = 1; i < machine->members->len; i++) {
        const Member *member = machine->members->pdata[i];
        if (g_strcmp0(site_find_machine(site, member->name), member->name) != 0)
            words_add(lacking, "%s", member->name);
    }
    g_autofree char *list = hostlist_compress(lacking);
    if (lacking->len)
        return error_fail(error,
                          "the site file no longer has %s, which joined the cluster. "
                          "If that is meant, first run: tarn node remove %s",
                          list, list);
    return TRUE;
}
