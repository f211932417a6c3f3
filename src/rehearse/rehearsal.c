#include "rehearse/rehearsal.h"

#include "base/error.h"
#include "base/files.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/boot.h"
#include "cluster/instance.h"
#include "rehearse/cgroups.h"
#include "rehearse/furnish.h"
#include "rehearse/machine.h"
#include "rehearse/network.h"
#include "rehearse/rootfs.h"
#include "rehearse/session.h"

#include <sys/stat.h>

#define LOCK_TIMEOUT 300
#define UP_TIMEOUT 600
#define DOWN_TIMEOUT 90

/* In a range that neither Debian nor systemd gives out. */
#define FIRST_DEMO_UID 60601

/* Does for MACHINE what joining does for a real one: gives it its role, the site and the key. */
static gboolean enrol(const char *dir, const Site *site, const GPtrArray *plan,
                      const PlannedMachine *machine, GError **error)
{
    const PlannedMachine *head = plan->pdata[0];
    g_autoptr(Target) target = target_new();
    target->head = g_strdup(head->name);
    target->is_head = machine == head;
    target->node = machine->group ? g_strdup(machine->name) : NULL;
    target->stand_in = TRUE;
    for (guint i = 0; i < plan->len; i++) {
        const PlannedMachine *other = plan->pdata[i];
        member_list_put(target->members, other->name, other->address, "");
        if (other->group)
            words_add(target->live, "%s", other->name);
    }
    const Project *project = site->projects->pdata[0];
    person_list_add(target->people, "demo1", FIRST_DEMO_UID, project->name);
    person_list_add(target->people, "demo2", FIRST_DEMO_UID + 1, project->name);

    g_autofree char *state = rootfs_state_dir(dir, machine->name);
    g_autofree char *key = g_build_filename(dir, "key", NULL);
    return boot_check_programs(target, error) && instance_make_key(key, error) &&
           instance_enrol(state, target, site, key, error);
}

static gboolean make_machines(Ledger *ledger, const char *dir, const Site *site,
                              const GPtrArray *plan, GError **error)
{
    g_autoptr(GArray) devices = g_array_new(FALSE, FALSE, sizeof(dev_t));
    g_autofree char *hosts = plan_hosts(plan);
    RootSpec spec = {dir, site, NULL, hosts, ledger->cgroups, devices};
    if (!machine_create(ledger, LEDGER_SWITCH, rootfs_build, &spec, error) ||
        !network_make_switch(ledger, site_capacity(site->nodes).gpus_per_node, devices, error))
        return FALSE;
    for (guint i = 0; i < plan->len; i++) {
        spec.machine = plan->pdata[i];
        if (!enrol(dir, site, plan, spec.machine, error) ||
            !machine_create(ledger, spec.machine->name, rootfs_build, &spec, error) ||
            !network_connect(ledger, spec.machine, error))
            return FALSE;
    }
    return TRUE;
}

/* Runs a tarn command on the head, or on all the other machines. */
static gboolean command(const Ledger *ledger, gboolean on_head, const char *verb, guint timeout,
                        GError **error)
{
    g_autoptr(GPtrArray) machines = g_ptr_array_new();
    for (guint i = 0; i < ledger->machines->len; i++) {
        LedgerMachine *machine = ledger->machines->pdata[i];
        if (!g_str_equal(machine->name, LEDGER_SWITCH) &&
            g_str_equal(machine->name, ledger->head) == on_head)
            g_ptr_array_add(machines, machine);
    }
    return session_run_tarn(ledger, machines, WORDS(verb), timeout, error);
}

static gboolean boot(const Ledger *ledger, GError **error)
{
    return command(ledger, TRUE, "up", UP_TIMEOUT, error) &&
           command(ledger, FALSE, "up", UP_TIMEOUT, error);
}

static gboolean is_whole(const Ledger *ledger)
{
    for (guint i = 0; i < ledger->machines->len; i++)
        if (!ledger_machine_is_alive(ledger->machines->pdata[i]))
            return FALSE;
    return ledger->is_ready;
}

static gboolean take_down(const Ledger *ledger, GError **error)
{
    /* Only the head has state to save. If it cannot, it goes down as in a power cut. */
    if (ledger_find(ledger, NULL) && ledger->is_ready)
        command(ledger, TRUE, "down", DOWN_TIMEOUT, NULL);
    return machine_destroy_all(ledger, error);
}

static gboolean build(Ledger *ledger, const char *dir, const Site *site, const GPtrArray *plan,
                      GError **error)
{
    g_autofree char *name = g_strdup_printf("tarn-%08x", g_random_int());
    cgroups_choose(name, ledger->cgroups);
    ledger->head = g_strdup(((const PlannedMachine *)plan->pdata[0])->name);
    if (!ledger_save(ledger, error) || !cgroups_make_tops(ledger->cgroups, error) ||
        !furnish_stock(dir, error) || !make_machines(ledger, dir, site, plan, error) ||
        !boot(ledger, error))
        return FALSE;
    ledger->is_ready = TRUE;
    return ledger_save(ledger, error);
}

gboolean rehearsal_start(const char *state, const Site *site, RehearsalOptions options,
                         GError **error)
{
    g_autoptr(GPtrArray) plan = plan_machines(site, options.per_group, error);
    g_autofree char *home = g_build_filename(state, "rehearsal", NULL);
    umask(022);
    if (!plan || !files_make_dir(home, 0700, NULL, error))
        return FALSE;
    files_autoclose int lock = files_lock(home, LOCK_TIMEOUT, error);
    g_autoptr(Ledger) old = lock < 0 ? NULL : ledger_open(state, error);
    if (!old)
        return FALSE;

    g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, site->text, -1);
    if (is_whole(old)) {
        if (options.fresh || g_strcmp0(old->site, checksum) != 0 ||
            old->per_group != options.per_group)
            return error_fail(error, "another rehearsal is running. End it with 'tarn rehearse "
                                     "stop', or run this one beside it with --state");
        return boot(old, error);
    }
    g_autofree char *dir = g_build_filename(home, "sites", site->name, NULL);
    if (!take_down(old, error) || (options.fresh && !files_remove_tree(dir, error)))
        return FALSE;

    g_autoptr(Ledger) ledger = ledger_open(state, error);
    if (!ledger)
        return FALSE;
    ledger->site = g_steal_pointer(&checksum);
    ledger->per_group = options.per_group;
    wait_catch_interrupts();
    if (build(ledger, dir, site, plan, error))
        return TRUE;
    wait_settle_interrupt(error);
    machine_destroy_all(ledger, NULL);
    return FALSE;
}

gboolean rehearsal_stop(const char *state, GError **error)
{
    g_autofree char *home = g_build_filename(state, "rehearsal", NULL);
    if (!g_file_test(home, G_FILE_TEST_IS_DIR))
        return TRUE;
    files_autoclose int lock = files_lock(home, LOCK_TIMEOUT, error);
    g_autoptr(Ledger) ledger = lock < 0 ? NULL : ledger_open(state, error);
    return ledger && take_down(ledger, error);
}
