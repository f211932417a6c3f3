#include "feature/portal/job_list.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/arrays.h"

#include <string.h>

#define PAGE_DEFAULT 50
#define PAGE_MAX 1000
#define WORDS_MAX 20
#define SORT_KEYS WORDS("id", "name", "user", "state", "submit", "time")

static gboolean has_run(const json_t *job)
{
    return object_number(job, "start") && !g_str_equal(object_text(job, "state"), "PENDING");
}

/* A task that waits has an expected start and end, which do not count for its array. */
static void add_task(json_t *array, const json_t *task)
{
    const char *state = object_text(task, "state");
    json_t *states = json_object_get(array, "states");
    gint64 start = object_number(array, "start");
    arrays_tally(states, state, object_number(task, "tasks"));
    arrays_tally(array, "tasks", object_number(task, "tasks"));
    json_object_set_new(array, "state", json_string(arrays_overall_state(states)));
    if (g_str_equal(state, "PENDING"))
        json_object_set(array, "reason", json_object_get(task, "reason"));
    if (object_number(task, "submit") < object_number(array, "submit"))
        json_object_set(array, "submit", json_object_get(task, "submit"));
    if (has_run(task) && (!start || object_number(task, "start") < start))
        json_object_set(array, "start", json_object_get(task, "start"));
    if (has_run(task) && object_number(task, "end") > object_number(array, "end"))
        json_object_set(array, "end", json_object_get(task, "end"));
}

json_t *job_list_join_arrays(const json_t *jobs)
{
    json_t *joined = json_array();
    g_autoptr(json_t) arrays = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        const char *id = object_text(job, "id");
        size_t length = strcspn(id, "_");
        if (!id[length]) {
            json_array_append(joined, job);
            continue;
        }
        json_t *array = json_object_getn(arrays, id, length);
        if (!array) {
            array = json_copy(job);
            json_object_update_new(array,
                                   json_pack("{ss% sI ss ss si si si s{}}", "id", id, length,
                                             "number", text_number(id), "hosts", "", "reason", "",
                                             "tasks", 0, "start", 0, "end", 0, "states"));
            json_object_setn(arrays, id, length, array);
            json_array_append_new(joined, array);
        }
        add_task(array, job);
    }
    return joined;
}

typedef struct {
    const char *id;
    const char *prefix; /* of the name */
    GPtrArray *states;
    GPtrArray *words; /* with their case folded */
} Filter;

static gboolean has_state(const json_t *job, const GPtrArray *states)
{
    const json_t *tasks = json_object_get(job, "states");
    for (const char *const *state = words_of(states); *state; state++)
        if (tasks ? json_object_get(tasks, *state) != NULL
                  : g_str_equal(object_text(job, "state"), *state))
            return TRUE;
    return FALSE;
}

static gboolean names_task_of(const char *word, const json_t *job)
{
    const char *id = object_text(job, "id");
    return json_object_get(job, "states") && g_str_has_prefix(word, id) && word[strlen(id)] == '_';
}

static gboolean has_words(const json_t *job, const GPtrArray *words)
{
    g_autofree char *text =
        g_strjoin(" ", object_text(job, "id"), object_text(job, "name"), object_text(job, "user"),
                  object_text(job, "account"), object_text(job, "partition"),
                  object_text(job, "hosts"), NULL);
    g_autofree char *folded = g_utf8_casefold(text, -1);
    for (const char *const *word = words_of(words); *word; word++)
        if (!strstr(folded, *word) && !names_task_of(*word, job))
            return FALSE;
    return TRUE;
}

static gboolean passes(const json_t *job, const Filter *filter)
{
    const char *id = object_text(job, "id");
    if (*filter->id &&
        (!g_str_has_prefix(id, filter->id) || g_ascii_isdigit(id[strlen(filter->id)])))
        return FALSE;
    if (!g_str_has_prefix(object_text(job, "name"), filter->prefix))
        return FALSE;
    if (filter->states->len && !has_state(job, filter->states))
        return FALSE;
    return !filter->words->len || has_words(job, filter->words);
}

typedef struct {
    const char *key;
    int direction;
    gint64 now;
} Order;

static gint64 number_for(const json_t *job, const Order *order)
{
    if (!g_str_equal(order->key, "time"))
        return object_number(job, order->key);
    /* The end of a job that runs is that of its time limit. */
    gint64 end = object_number(job, "end");
    return has_run(job) ? (end ? MIN(end, order->now) : order->now) - object_number(job, "start")
                        : 0;
}

static gint compare_jobs(gconstpointer a, gconstpointer b, gpointer data)
{
    const Order *order = data;
    const json_t *one = *(json_t *const *)a;
    const json_t *other = *(json_t *const *)b;
    if (g_str_equal(order->key, "id"))
        return order->direction * strverscmp(object_text(one, "id"), object_text(other, "id"));
    if (json_is_string(json_object_get(one, order->key)))
        return order->direction *
               g_ascii_strcasecmp(object_text(one, order->key), object_text(other, order->key));
    gint64 more = number_for(one, order) - number_for(other, order);
    return order->direction * (int)CLAMP(more, -1, 1);
}

static GPtrArray *choose_jobs(const json_t *jobs, const Filter *filter, const char *sort)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (passes(json_array_get(jobs, i), filter))
            g_ptr_array_add(chosen, json_array_get(jobs, i));
    Order order = {sort + (*sort == '-'), *sort == '-' ? -1 : 1, clock_now()};
    if (*sort)
        g_ptr_array_sort_with_data(chosen, compare_jobs, &order);
    return chosen;
}

static void tally_row(json_t *tasks, const json_t *job)
{
    json_t *states = json_object_get(job, "states");
    const char *state = NULL;
    json_t *number = NULL;
    json_object_foreach (states, state, number)
        arrays_tally(tasks, state, json_integer_value(number));
    if (!states)
        arrays_tally(tasks, object_text(job, "state"), object_number(job, "tasks"));
}

json_t *job_list_page(const json_t *jobs, const HttpCall *call, const char *id, GError **error)
{
    gint64 offset = http_number(call, "offset", 0, G_MAXINT, error);
    gint64 limit = http_number(call, "limit", PAGE_DEFAULT, PAGE_MAX, error);
    if (*error)
        return NULL;
    const char *sort = http_arg(call, "sort");
    if (*sort && !g_strv_contains(SORT_KEYS, sort + (*sort == '-')))
        return http_fail(error, TARN_ERROR_USAGE,
                         "give 'sort' as id, name, user, state, submit or time, with - in front "
                         "for the reverse");
    g_autofree char *state = g_ascii_strup(http_arg(call, "state"), -1);
    g_autofree char *search = g_utf8_casefold(http_arg(call, "search"), -1);
    g_autoptr(GPtrArray) states = words_split(state, ",");
    g_autoptr(GPtrArray) words = words_split(search, " \t");
    if (states->len > WORDS_MAX || words->len > WORDS_MAX)
        return http_fail(error, TARN_ERROR_USAGE, "search for at most %d words or states",
                         WORDS_MAX);
    const Filter filter = {id, http_arg(call, "name"), states, words};
    /* A page of the whole list costs the same, however long that is. */
    gboolean is_whole = !*id && !*filter.prefix && !states->len && !words->len && !*sort;
    g_autoptr(GPtrArray) chosen = is_whole ? NULL : choose_jobs(jobs, &filter, sort);
    gint64 total = chosen ? chosen->len : (gint64)json_array_size(jobs);
    json_t *page = json_array();
    for (gint64 i = offset; i < MIN(total, offset + limit); i++)
        json_array_append(page, chosen ? chosen->pdata[i] : json_array_get(jobs, i));
    json_t *tasks = *id || json_object_get(call->args, "arrays") ? json_object() : NULL;
    for (gint64 i = 0; tasks && i < total; i++)
        tally_row(tasks, chosen ? chosen->pdata[i] : json_array_get(jobs, i));
    return json_pack("{sI so so*}", "total", (json_int_t)total, "jobs", page, "tasks", tasks);
}
