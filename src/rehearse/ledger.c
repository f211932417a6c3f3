#include "rehearse/ledger.h"

#include "base/error.h"
#include "base/files.h"
#include "base/object.h"
#include "base/process.h"
#include "base/words.h"

#define LEDGER_FORMAT 1

static void machine_free(gpointer data)
{
    LedgerMachine *machine = data;
    g_free(machine->name);
    g_free(machine->birthmark);
    g_free(machine);
}

static void append_machine(Ledger *ledger, const char *name, pid_t pid, const char *birthmark)
{
    LedgerMachine *machine = g_new(LedgerMachine, 1);
    *machine = (LedgerMachine){g_strdup(name), pid, g_strdup(birthmark)};
    g_ptr_array_add(ledger->machines, machine);
}

Ledger *ledger_open(const char *state, GError **error)
{
    g_autoptr(Ledger) ledger = g_new0(Ledger, 1);
    ledger->path = g_build_filename(state, "rehearsal", "running.json", NULL);
    ledger->cgroups = words_new();
    ledger->machines = g_ptr_array_new_with_free_func(machine_free);
    if (!g_file_test(ledger->path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&ledger);
    g_autoptr(json_t) record = files_load_json(ledger->path, LEDGER_FORMAT, error);
    if (!record)
        return NULL;

    ledger->site = g_strdup(json_string_value(json_object_get(record, "site")));
    ledger->head = g_strdup(json_string_value(json_object_get(record, "head")));
    ledger->per_group = object_number(record, "per_group");
    ledger->is_ready = object_flag(record, "ready");
    size_t i = 0;
    json_t *item = NULL;
    object_to_words(json_object_get(record, "cgroups"), ledger->cgroups);
    json_array_foreach (json_object_get(record, "machines"), i, item) {
        const char *name = NULL;
        const char *birthmark = NULL;
        int pid = 0;
        if (json_unpack(item, "{ss si ss}", "name", &name, "pid", &pid, "birthmark", &birthmark) ==
            0)
            append_machine(ledger, name, pid, birthmark);
    }
    return g_steal_pointer(&ledger);
}

void ledger_free(Ledger *ledger)
{
    g_free(ledger->path);
    g_free(ledger->site);
    g_free(ledger->head);
    g_ptr_array_unref(ledger->cgroups);
    g_ptr_array_unref(ledger->machines);
    g_free(ledger);
}

gboolean ledger_save(const Ledger *ledger, GError **error)
{
    json_t *cgroups = object_from_words(ledger->cgroups);
    json_t *machines = json_array();
    for (guint i = 0; i < ledger->machines->len; i++) {
        const LedgerMachine *machine = ledger->machines->pdata[i];
        json_array_append_new(machines, json_pack("{ss si ss}", "name", machine->name, "pid",
                                                  machine->pid, "birthmark", machine->birthmark));
    }
    g_autoptr(json_t) record = json_pack(
        "{ss ss si sb so so}", "site", ledger->site, "head", ledger->head, "per_group",
        ledger->per_group, "ready", ledger->is_ready, "cgroups", cgroups, "machines", machines);
    return files_save_json(ledger->path, LEDGER_FORMAT, record, error);
}

gboolean ledger_add_machine(Ledger *ledger, const char *name, pid_t pid, GError **error)
{
    g_autofree char *birthmark = process_birthmark(pid);
    if (!birthmark)
        return error_fail(error, "the machine's first process died");
    append_machine(ledger, name, pid, birthmark);
    return ledger_save(ledger, error);
}

gboolean ledger_machine_is_alive(const LedgerMachine *machine)
{
    g_autofree char *birthmark = process_birthmark(machine->pid);
    return g_strcmp0(birthmark, machine->birthmark) == 0;
}

const LedgerMachine *ledger_find(const Ledger *ledger, const char *name)
{
    for (guint i = 0; i < ledger->machines->len; i++) {
        const LedgerMachine *machine = ledger->machines->pdata[i];
        if (g_strcmp0(machine->name, name ? name : ledger->head) == 0)
            return ledger_machine_is_alive(machine) ? machine : NULL;
    }
    return NULL;
}
