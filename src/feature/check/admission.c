#include "feature/check/admission.h"

#include "feature/check/gpu_shortage.h"
#include "feature/check/job_record.h"
#include "feature/limits/free_room.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#define KIND "request"
#define TRIES_MAX 5

/* Returns a message of the job filter as the text of a finding: the message, a newline and the
 * remedy. The filter's messages end in their remedy. */
static char *as_finding_text(const char *text)
{
    char *own = g_strdelimit(g_strdup(text), "\n", ' ');
    char *end = strstr(own, "; ");
    end = end ? end : g_strrstr(own, ". ");
    if (end) {
        *end = '\n';
        memmove(end + 1, end + 2, strlen(end + 2) + 1);
        end[1] = g_ascii_tolower(end[1]);
    }
    if (g_str_has_suffix(own, "."))
        own[strlen(own) - 1] = '\0';
    return own;
}

/* Turns the filter's NOTICES into findings. Returns the setting that is to blame for a refusal, if
 * there is one. */
static Setting *report_notices(Check *check, JobRequest *request, const json_t *notices)
{
    Setting *culprit = NULL;
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const json_t *notice = json_array_get(notices, i);
        const char *kind = g_intern_string(object_text(notice, "kind"));
        Setting *setting = request_first(request, object_text(notice, "blame"));
        g_autofree char *text = as_finding_text(object_text(notice, "text"));
        CheckFinding *finding =
            request_blame(check, request, setting, *kind ? SEVERITY_WARNING : SEVERITY_ERROR,
                          *kind ? kind : KIND, "%s", text);
        if (finding)
            /* The controller repeats every kind of notice except "queue". */
            finding->is_repeated = !g_str_equal(kind, "queue");
        culprit = *kind ? culprit : setting;
    }
    return culprit;
}

static gboolean check_account(Check *check, JobRequest *request, const Partition *partition)
{
    g_autofree char *account = partition->accounts->len ? names_account(check, request) : NULL;
    if (!account || words_contain(partition->accounts, account))
        return TRUE;
    g_autofree char *list = words_join(partition->accounts, " or --account=");
    request_blame(check, request, request_first(request, "account partition"), SEVERITY_ERROR, KIND,
                  "partition %s is not open to the account '%.80s'\nask for --account=%s, or for "
                  "another partition",
                  partition->name, account, list);
    return FALSE;
}

static gboolean check_nodes(Check *check, JobRequest *request, const json_t *job,
                            const Partition *partition)
{
    const GPtrArray *nodes = site_partition_nodes(check->check_context->site, partition);
    g_autoptr(GPtrArray) wanted = job_hosts(request, "nodelist");
    g_autoptr(GPtrArray) excluded = job_hosts(request, "exclude");
    for (guint i = 0; wanted && i < wanted->len; i++) {
        const Node *node = site_find_node(check->check_context->site, wanted->pdata[i]);
        gboolean is_excluded = excluded && words_contain(excluded, wanted->pdata[i]);
        if (!node || (!is_excluded && g_ptr_array_find((GPtrArray *)nodes, node, NULL)))
            continue;
        g_autofree char *list = site_hostlist(nodes);
        request_blame(check, request, request_get(request, "nodelist"), SEVERITY_ERROR, KIND,
                      "%s is %s partition %s\nits nodes are %s", node->name,
                      is_excluded ? "both wanted and excluded in" : "not in", partition->name,
                      list);
        return FALSE;
    }
    gint64 least = object_number(job, "min_nodes");
    gint64 most = object_number(job, "max_nodes");
    gint64 limit = (gint64)partition->max_nodes_per_job.value;
    if (most && least > most)
        request_blame(check, request, request_first(request, "nodelist nodes"), SEVERITY_ERROR,
                      KIND, "--nodelist names more nodes than the job has\nask for --nodes=%u",
                      (guint)least);
    else if (least > nodes->len || (limit && MAX(least, most) > limit))
        request_blame(
            check, request, request_first(request, "nodes nodelist"), SEVERITY_ERROR, KIND,
            "a job in partition %1$s may have at most %2$u nodes\nask for --nodes=%2$u or "
            "fewer",
            partition->name, (guint)(limit ? MIN(limit, nodes->len) : nodes->len));
    else if (json_object_get(job, "min_nodes") && !least && !most)
        request_blame(check, request, request_get(request, "nodes"), SEVERITY_ERROR, KIND,
                      "a job needs a node\nask for --nodes=1");
    else
        return TRUE;
    return FALSE;
}

static gboolean check_limits(Check *check, JobRequest *request, const json_t *job,
                             const Partition *partition)
{
    const GPtrArray *nodes = site_partition_nodes(check->check_context->site, partition);
    gint64 cores = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        const Member *member = member_list_find(check->check_context->machine->members, node->name);
        cores += member && member->cores ? member->cores : node->group->cores;
        if (cores >= object_number(job, "min_cpus"))
            break;
    }
    gint64 minutes = object_number(job, "time_limit");
    minutes = minutes ? minutes : (gint64)partition->default_time.value / 60;
    if (cores < object_number(job, "min_cpus"))
        request_blame(check, request, request_first(request, "ntasks cpus-per-task"),
                      SEVERITY_ERROR, KIND,
                      "the job asks for more cores than the %u of partition %s\nask for fewer",
                      (guint)cores, partition->name);
    else if (object_number(job, "time_min") > minutes)
        request_blame(check, request, request_get(request, "time-min"), SEVERITY_ERROR, KIND,
                      "--time-min is longer than the job's %u minutes\nraise --time, or lower it",
                      (guint)minutes);
    else if (g_ascii_strcasecmp(object_text(job, "qos"), SITE_PREEMPTIBLE) == 0 &&
             partition->kind != PARTITION_PREEMPTIBLE)
        request_blame(check, request, request_get(request, "qos"), SEVERITY_ERROR, KIND,
                      "partition %s takes no preemptible jobs\nleave --partition out",
                      partition->name);
    else
        return TRUE;
    return FALSE;
}

/* Adds to WANTED the count of each type in a LIST such as "gres/gpu:h200:2,gres/tmp:1G". */
static void add_wanted(json_t *wanted, const char *list)
{
    g_autoptr(GPtrArray) items = words_split(list, ",");
    for (const char *const *item = words_of(items); *item; item++) {
        if (!text_matches(*item, "^gres[/:](gpu|mig)([:=]|$)"))
            continue;
        g_autoptr(GPtrArray) parts = words_split(*item + strlen("gres/gpu"), ":=");
        const char *first = parts->len ? parts->pdata[0] : "";
        const char *last = parts->len ? parts->pdata[parts->len - 1] : "";
        gint64 count = text_matches(last, "^\\d{1,6}$") ? text_number(last) : 1;
        gboolean has_type = parts->len > 1 || !text_matches(first, "^\\d+$");
        json_object_set_new(wanted, has_type ? first : "", json_integer(count));
    }
}

/* Slurm refuses such a job once the GPU has left its count, and does not say why. */
static void check_gpus_in_service(Check *check, JobRequest *request, const json_t *job)
{
    const Site *site = check->check_context->site;
    const Partition *partition = site_find_partition(site, object_text(job, "partition"));
    g_autoptr(json_t) wanted = json_object();
    add_wanted(wanted, object_text(job, "tres_per_node"));
    if (object_number(job, "max_nodes") == 1)
        add_wanted(wanted, object_text(job, "tres_per_job"));
    if (!partition || !json_object_size(wanted))
        return;
    guint count = MAX(object_number(job, "min_nodes"), 1);
    g_autoptr(GPtrArray) names = job_hosts(request, "nodelist");
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    for (guint i = 0; names && i < names->len; i++)
        if (site_find_node(site, names->pdata[i]))
            g_ptr_array_add(named, (gpointer)site_find_node(site, names->pdata[i]));
    const GPtrArray *nodes = named->len >= count ? named : site_partition_nodes(site, partition);
    g_autoptr(GPtrArray) clauses = words_new();
    if (!gpu_shortage_find(check->check_context->machine, nodes, wanted, count, clauses))
        return;
    g_autofree char *list = words_join(clauses, ". ");
    request_blame(
        check, request, request_first(request, "gres gpus gpus-per-node"), SEVERITY_WARNING, KIND,
        READER_ENDING(
            "the job needs more GPUs than are in service. %s\nask for fewer, or submit it when ",
            "'tarn status' shows that they are back", "the page GPUs shows that they are back"),
        list);
}

/* Checks what Slurm itself demands of the job, in each partition that the job may wait in. */
static gboolean check_partitions(Check *check, JobRequest *request, const json_t *job)
{
    g_autoptr(GPtrArray) names = words_split(object_text(job, "partition"), ",");
    for (const char *const *name = words_of(names); *name; name++) {
        const Partition *partition = site_find_partition(check->check_context->site, *name);
        if (!partition)
            continue;
        if (!check_account(check, request, partition))
            return FALSE;
        if (!check_nodes(check, request, job, partition))
            return FALSE;
        if (!check_limits(check, request, job, partition))
            return FALSE;
    }
    return TRUE;
}

/* Returns TRUE if the job's account may decide where it goes. */
static gboolean may_follow_account(const Site *site, const JobRequest *request)
{
    gboolean has_gpus =
        request_first(request, "gres gpus gpus-per-node gpus-per-task gpus-per-socket") != NULL;
    for (guint i = 0; !request_get(request, "partition") && i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (partition->owner ? names_is_own_project(partition->owner)
                             : partition->accounts->len && has_gpus)
            return TRUE;
    }
    return FALSE;
}

/* Says so if the job would have to wait for GPUs, while a project's own are idle. */
static void suggest_borrowing(Check *check, JobRequest *request, const json_t *job)
{
    const CheckContext *check_context = check->check_context;
    const Site *site = check_context->site;
    const Partition *partition = site_find_partition(site, object_text(job, "partition"));
    g_autoptr(json_t) types = json_object();
    add_wanted(types, object_text(job, "tres_per_node"));
    add_wanted(types, object_text(job, "tres_per_job"));
    if (!check_context->is_live || !site_has_owners(site) || !partition ||
        !partition_is_capped(partition) || json_object_size(types) != 1 ||
        object_number(job, "min_nodes") > 1 ||
        request_first(request, "nodelist constraint reservation hold dependency begin"))
        return;
    json_t *count = json_object_iter_value(json_object_iter(types));
    g_autoptr(json_t) needs = json_pack("{sO sO si}", "gpus", count, "types", types, "cores", 1);
    json_object_del(types, "");
    g_autoptr(json_t) room = free_room_read(check_context->env, site);
    if (free_room_take(room, site_partition_nodes(site, partition), needs))
        return;
    const Node *node =
        free_room_find_loan(room, site, needs, object_number(job, "time_limit") * 60);
    if (node)
        request_blame(check, request, request_first(request, "gres gpus gpus-per-node"),
                      SEVERITY_WARNING, "borrow",
                      "the job has to wait for GPUs, and %s has enough that are idle\nwith "
                      "--qos=preemptible it "
                      "would start there now, and be requeued when the project %s needs them",
                      node->name, node->group->owner);
}

static json_t *run_filter(Check *check, Filter *filter, const JobRequest *request, json_t *job)
{
    const CheckContext *check_context = check->check_context;
    g_autofree char *account = NULL;
    if (!check_context->precedes_submission || may_follow_account(check_context->site, request))
        account = names_account(check, request);
    if (request->part)
        job_set(job, "het_job_offset", request->part - 1);
    if (account)
        json_object_set_new(job, "default_account", json_string_nocheck(account));
    return job_filter_run(filter, job);
}

/* The filter stops at its first objection. To find further ones, this removes the option CULPRIT
 * and runs the filter again. */
static void find_further_faults(Check *check, Filter *filter, const JobRequest *request,
                                const Setting *culprit)
{
    g_autoptr(JobRequest) rest = request_new(NULL, request->line);
    rest->is_srun = request->is_srun;
    g_autoptr(GPtrArray) discarded = check_findings_new();
    Check quiet = {check->check_context, check->script, discarded, FALSE};
    g_autoptr(GList) settings = g_hash_table_get_values(request->settings);
    for (const GList *each = settings; each; each = each->next)
        request_put(rest, *(const Setting *)each->data);
    for (guint tries = 1; culprit && tries < TRIES_MAX; tries++) {
        if (g_strv_contains(WORDS("partition", "nodes", "nodelist"), culprit->option->name))
            return;
        request_unset(rest, culprit->option->name);
        g_autoptr(json_t) job = job_from_request(&quiet, rest);
        if (!job)
            return;
        json_object_set_new(job, "lacks_options", json_true());
        g_autoptr(json_t) answer = run_filter(check, filter, rest, job);
        if (!answer || object_flag(answer, "is_accepted"))
            return;
        const json_t *notices = json_object_get(answer, "notices");
        const char *blame = object_text(json_array_get(notices, 0), "blame");
        if (!request_first(rest, blame))
            return;
        culprit = report_notices(check, rest, notices);
    }
}

void admission_check(Check *check, Filter *filter, JobRequest *request)
{
    gboolean are_names_right = names_check(check, filter, request);
    g_autoptr(json_t) job = job_from_request(check, request);
    if (!job)
        return;
    g_autoptr(json_t) answer = run_filter(check, filter, request, job);
    if (!json_is_object(answer))
        return;
    const Setting *culprit = report_notices(check, request, json_object_get(answer, "notices"));
    if (!object_flag(answer, "is_accepted")) {
        find_further_faults(check, filter, request, culprit);
        return;
    }
    if (!are_names_right)
        return;
    if (!check_partitions(check, request, json_object_get(answer, "job")))
        return;
    check_gpus_in_service(check, request, json_object_get(answer, "job"));
    suggest_borrowing(check, request, json_object_get(answer, "job"));
    request->job = json_incref(json_object_get(answer, "job"));
    request->nodes = json_incref(json_object_get(answer, "nodes"));
}
