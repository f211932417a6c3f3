/* Any bytes as what each of Slurm's commands prints, and as what its daemons leave on disk. */
#include "fuzz.h"
#include "lib/base/run.h"
#include "lib/slurm/accounting.h"
#include "lib/slurm/associations.h"
#include "lib/slurm/control.h"
#include "lib/slurm/job_control.h"
#include "lib/slurm/job_history.h"
#include "lib/slurm/job_inputs.h"
#include "lib/slurm/job_lookup.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/job_usage.h"
#include "lib/slurm/live_limits.h"
#include "lib/slurm/portal_queries.h"
#include "lib/slurm/reservations.h"
#include "lib/slurm/state_files.h"

static const char *printed;

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names */
gboolean __wrap_run_to_end(const Run *run, char **output, GError **error);
char *__wrap_g_uuid_string_random(void);

gboolean __wrap_run_to_end(G_GNUC_UNUSED const Run *run, char **output,
                           G_GNUC_UNUSED GError **error)
{
    if (output)
        *output = g_strdup(printed);
    return TRUE;
}

/* The mark that parts fields. */
char *__wrap_g_uuid_string_random(void)
{
    return g_strdup("#");
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

static gboolean take_run(json_t *run, G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED GError **error)
{
    g_assert_cmpint(object_number(run, "end") - object_number(run, "start"), >=,
                    object_number(run, "suspended"));
    return TRUE;
}

static void read_lists(void)
{
    GPtrArray *lists[] = {
        slurm_list_nodes(NULL, NULL, NULL), slurm_list_partitions(NULL, TRUE, NULL),
        slurm_list_jobs(NULL, NULL, NULL),  job_inputs_list(NULL, FALSE, NULL),
        reservations_list(NULL, NULL),      reservations_list_jobs(NULL, NULL, NULL),
        reservations_list_nodes(NULL, NULL)};
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(&lists[i], g_ptr_array_unref);
    slurm_count_jobs(NULL, &(SlurmQueue){0}, NULL);
    job_usage_read(NULL, fuzz_site(), (Period){0}, take_run, NULL, NULL);
}

static void read_objects(void)
{
    g_autoptr(json_t) jobs = json_pack("[s]", "1");
    json_t *objects[] = {history_read(NULL, "1", NULL),
                         jobs_list_owners(NULL, NULL),
                         jobs_list_own(NULL, NULL),
                         jobs_list_tasks(NULL, NULL),
                         jobs_list_endings(NULL, 0),
                         jobs_find_running(NULL, "1", NULL),
                         live_limits_rights(NULL, "a"),
                         live_limits_partitions(NULL),
                         live_limits_reservations(NULL),
                         queue_list(NULL, NULL, NULL),
                         queue_list_room(NULL, "a"),
                         slurm_query_jobs(NULL, NULL),
                         slurm_query_history(NULL, "a", 1, NULL),
                         slurm_query_nodes(NULL, NULL),
                         slurm_query_use(NULL, jobs),
                         slurm_query_tasks(NULL, "a", "1", NULL),
                         lookup_job(NULL, "1", NULL),
                         job_usage_counters(NULL, NULL, NULL)};
    for (guint i = 0; i < G_N_ELEMENTS(objects); i++)
        json_decref(objects[i]);
}

static void read_others(void)
{
    g_autoptr(json_t) unwanted = json_object();
    g_autoptr(json_t) wanted = json_pack("{ss s{si} s{s[s]} s{}}", "qos", "normal", "accounts", "a",
                                         1, "users", "a", "a", "barred");
    g_free(associations_commands(wanted, printed, printed, unwanted));
    g_free(jobs_state(NULL, "1"));
    jobs_local_disk(NULL, "1");
    jobs_time_limit(NULL, "1", "a", NULL);
}

static void read_remains(const char *bytes, gsize length)
{
    g_autoptr(json_t) events = json_object();
    state_files_last_id(bytes, length);
    g_ptr_array_unref(state_files_read_environment(bytes, length));
    state_files_read_log(bytes, length, STATE_FILES_MAX_ID, events);
    state_files_read_node_log(bytes, length, 0, events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    printed = text;
    read_lists();
    read_objects();
    read_others();
    read_remains((const char *)data, size);
    printed = NULL;
    return 0;
}
