#include "lib/slurm/cluster_load.h"

#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/arrays.h"
#include "lib/slurm/node_gres.h"
#include "lib/slurm/slurm_command.h"

#define TIMEOUT 10

static void take_node(char **field, gpointer nodes)
{
    json_t *node = json_pack("{so so}", "state", object_from_bytes(field[1]), "reason",
                             object_from_bytes(g_str_equal(field[2], "none") ? "" : field[2]));
    node_gres_add(node, field[3], field[4]);
    json_object_set_new(nodes, field[0], node);
}

json_t *cluster_load_nodes(char **env)
{
    g_autofree char *mark = slurm_command_make_mark();
    g_autofree char *format = slurm_command_format("NodeList StateLong Reason Gres GresUsed", mark);
    g_autofree char *printed =
        slurm_command_text(env, WORDS("sinfo", "-ahN", format), TIMEOUT, NULL);
    if (!printed)
        return NULL;
    json_t *nodes = json_object();
    slurm_command_split_marked(printed, mark, 5, take_node, nodes);
    return nodes;
}

typedef struct {
    gint64 now;
    guint rows;
    json_int_t running, waiting, ready, waited, longest;
} Queue;

/* Slurm gives no time of eligibility to a job that is held or waits for another. */
static void take_job(char **field, gpointer data)
{
    Queue *queue = data;
    json_int_t tasks = arrays_count_tasks(field[0]);
    gint64 eligible = text_number(field[2]);
    queue->rows++;
    if (!g_str_equal(field[1], "PD")) {
        queue->running += tasks;
        return;
    }
    queue->waiting += tasks;
    if (eligible <= 0 || eligible > queue->now)
        return;
    queue->ready += tasks;
    queue->waited += tasks * (queue->now - eligible);
    queue->longest = MAX(queue->longest, queue->now - eligible);
}

json_t *cluster_load_queue(char **env, gint64 now, guint *rows)
{
    g_autofree char *mark = slurm_command_make_mark();
    g_autofree char *format = slurm_command_format("JobArrayID StateCompact EligibleTime", mark);
    g_autofree char *printed = slurm_command_text(
        env, WORDS("squeue", "-ah", "--states=PD,R", "--sort=i", format), TIMEOUT, NULL);
    if (!printed)
        return NULL;
    Queue queue = {.now = now};
    slurm_command_split_marked(printed, mark, 3, take_job, &queue);
    *rows = queue.rows;
    return json_pack("{sI sI sI sI}", "running", queue.running, "waiting", queue.waiting,
                     "wait_mean", queue.waited / MAX(queue.ready, 1), "wait_longest",
                     queue.longest);
}
