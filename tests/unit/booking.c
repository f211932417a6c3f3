#include "feature/booking/choose_gpus.h"
#include "lib/base/file_trees.h"
#include "lib/base/files.h"
#include "lib/base/words.h"
#include "lib/site/site_load.h"
#include "lib/slurm/control.h"

#include <string.h>

/* From, until, for, and the period in UTC or a part of the error. */
static const char *const periods[][4] = {
    {NULL, NULL, "90m", "2026-12-23T09:00:00Z 2026-12-23T10:30:00Z"},
    {"in 2h", "now+1d", NULL, "2026-12-23T11:00:00Z 2026-12-24T09:00:00Z"},
    {"Tomorrow at 8am", "noon", NULL, "2026-12-24T07:00:00Z 2026-12-24T11:00:00Z"},
    {"fri 5:30 P.M.", "Tues 24:00", NULL, "2026-12-25T16:30:00Z 2026-12-29T23:00:00Z"},
    {"12:15pm", "thu 12am", NULL, "2026-12-23T11:15:00Z 2026-12-23T23:00:00Z"},
    {"2027-01-05", NULL, "1d", "2027-01-04T23:00:00Z 2027-01-05T23:00:00Z"},
    {"2027-01-05T08:00:00Z", "2027/1/5 8:00-05:00", NULL,
     "2027-01-05T08:00:00Z 2027-01-05T13:00:00Z"},
    {"5 Jan 8:00", "January 6th, 2027 9pm UTC", NULL, "2027-01-05T07:00:00Z 2027-01-06T21:00:00Z"},
    {"Tue 5 Jan 2027 08:00 CET", "1 Jul 2027 08:00 CEST", NULL,
     "2027-01-05T07:00:00Z 2027-07-01T06:00:00Z"},
    {"01/02/2027 8:00", NULL, "1h", "--from '01/02/2027 8:00' is ambiguous"},
    {"tomorrow 8", NULL, "1h", "is not a time"},
    {"tomorrow 8:00 PST", NULL, "1h", "is not a time"},
    {"", NULL, "1h", "is not a time"},
    {"wed 14:00", NULL, "1h", "today, or in a week"},
    {"next fri", NULL, "1h", "ambiguous"},
    {"fri midnight", NULL, "1h", "ambiguous"},
    {"22 Dec", NULL, "1h", "add the year"},
    {"mon 5 Jan", NULL, "1h", "does not fit"},
    {"2027-02-29", NULL, "1h", "does not exist"},
    {"13pm", NULL, "1h", "does not exist"},
    {"2027-03-28 02:30", NULL, "1h", "skipped"},
    {"2027-10-31 02:30", NULL, "1h", "comes twice"},
    {"8:00", NULL, "1h", "has passed"},
    {"9999-12-31", NULL, "1h", "ten years"},
    {"22:00", "6:00", NULL, "--until '6:00' must end"},
    {NULL, "friday", NULL, "start or its end"},
    {NULL, NULL, "4", "--for '4' is ambiguous"},
    {NULL, NULL, "400d", "more than a year"},
};

static void test_periods(void)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    g_autoptr(GDateTime) now = g_date_time_new(zone, 2026, 12, 23, 10, 0, 0); /* a Wednesday */
    for (guint i = 0; i < G_N_ELEMENTS(periods); i++) {
        const char *const *sample = periods[i];
        Period period = {0};
        g_autoptr(GError) error = NULL;
        gboolean valid =
            datetime_read_period(sample[0], sample[1], sample[2], now, &period, &error);
        g_autofree char *start = datetime_format_iso(period.start);
        g_autofree char *end = datetime_format_iso(period.end);
        g_autofree char *got = valid ? g_strjoin(" ", start, end, NULL) : g_strdup(error->message);
        if (!strstr(got, sample[3]))
            g_error("expected %s, got %s", sample[3], got);
    }
}

/* The choice for GPUS among nodes with 8, 4, 4 and 1, each with two cores a GPU. Jobs hold 3 GPUs
 * of each node in BUSY, and BOOKED GPUs of n2 are in a partial reservation. SCHEDULING is the
 * site's. */
static char *choose(guint gpus, const char *busy, guint booked, const char *scheduling)
{
    g_autofree char *text = g_strconcat(
        "version: 1\nname: a\nnodes: {n: {cores: 2, memory: 1G, gpus: 1}}\n", scheduling, NULL);
    g_autoptr(Findings) findings = findings_new("site.yaml");
    g_autoptr(Site) site = site_parse(text, strlen(text), findings);
    g_autoptr(GPtrArray) partitions = words_split("main", "");
    g_autoptr(GPtrArray) no_types = words_new();
    char names[][3] = {"n1", "n2", "n3", "n4"};
    const guint sizes[] = {8, 4, 4, 1};
    ReservationNode nodes[G_N_ELEMENTS(sizes)];
    g_autoptr(Calendar) calendar = g_new(Calendar, 1);
    *calendar = (Calendar){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                           g_hash_table_new(g_str_hash, g_str_equal)};
    for (guint i = 0; i < G_N_ELEMENTS(sizes); i++) {
        nodes[i] = (ReservationNode){names[i], TRUE, 2 * sizes[i], sizes[i], no_types, partitions};
        g_ptr_array_add(calendar->nodes, &nodes[i]);
        g_hash_table_insert(calendar->node_by_name, names[i], &nodes[i]);
    }
    g_autofree char *held = g_strdup(busy);
    char none[] = "";
    ReservationJob job = {.end = 1, .nodes = held, .reservation = none, .share = {3, 3}};
    g_ptr_array_add(calendar->jobs, &job);
    g_autoptr(Reservation) other = reservation_new();
    *other = (Reservation){.end = 1, .nodes = g_strdup("n2"), .gpus = booked};
    reservation_set_cores(other, "n2", 2 * booked);
    if (booked)
        g_ptr_array_add(calendar->reservations, other);

    g_autoptr(Reservation) chosen = reservation_new();
    g_autoptr(GError) error = NULL;
    if (!choose_gpus(calendar, site, &(BookingRequest){.gpus = gpus, .period = {0, 1}}, chosen,
                     &error))
        return g_strdup(error->message);
    if (!reservation_is_partial(chosen))
        return g_strdup(chosen->nodes);
    return g_strdup_printf("%u GPUs, %u cores of %s", chosen->gpus, chosen->cores, chosen->nodes);
}

/* The choice for GPUS of TYPE on a node with two types. */
static char *choose_of_type(guint gpus, const char *type)
{
    const char *text = "version: 1\nname: a\nnodes: {n: {cores: 8, memory: 1G, gpus: 4}}\n";
    g_autoptr(Findings) findings = findings_new("site.yaml");
    g_autoptr(Site) site = site_parse(text, strlen(text), findings);
    g_autoptr(GPtrArray) partitions = words_split("main", "");
    g_autoptr(GPtrArray) types = words_split("a6000 rtx3090 rtx3090 rtx3090", " ");
    char name[] = "n";
    ReservationNode node = {name, TRUE, 8, 4, types, partitions};
    g_autoptr(Calendar) calendar = g_new(Calendar, 1);
    *calendar = (Calendar){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                           g_hash_table_new(g_str_hash, g_str_equal)};
    g_ptr_array_add(calendar->nodes, &node);
    g_hash_table_insert(calendar->node_by_name, name, &node);
    g_autoptr(Reservation) chosen = reservation_new();
    g_autoptr(GError) error = NULL;
    BookingRequest request = {.gpus = gpus, .type = type, .period = {0, 1}};
    if (!choose_gpus(calendar, site, &request, chosen, &error))
        return g_strdup(error->message);
    return g_strdup(reservation_is_partial(chosen) ? "in part" : "whole");
}

static void test_two_types(void)
{
    g_autofree char *second = choose_of_type(2, "rtx3090");
    g_assert_cmpstr(second, ==, "whole");
    g_autofree char *too_many = choose_of_type(2, "a6000");
    g_assert_nonnull(strstr(too_many, "1 of the matching 1"));
}

/* The choice of one GPU on a node that vision owns, for users who are each in one of PROJECTS. */
static char *choose_for_members(const char *projects)
{
    const char *text = "version: 1\nname: a\nprojects: [general, vision]\n"
                       "nodes: {n: {cores: 2, memory: 1G, gpus: 1, owner: vision}}\n";
    g_autoptr(Findings) findings = findings_new("site.yaml");
    g_autoptr(Site) site = site_parse(text, strlen(text), findings);
    g_autoptr(GPtrArray) partitions = words_split("preemptible owned-vision", " ");
    g_autoptr(GPtrArray) no_types = words_new();
    char name[] = "n";
    ReservationNode node = {name, TRUE, 2, 1, no_types, partitions};
    g_autoptr(Calendar) calendar = g_new(Calendar, 1);
    *calendar = (Calendar){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                           g_hash_table_new(g_str_hash, g_str_equal)};
    g_ptr_array_add(calendar->nodes, &node);
    g_hash_table_insert(calendar->node_by_name, name, &node);
    g_autoptr(UserDirectory) directory = user_directory_new();
    g_autoptr(GPtrArray) listed = words_split(projects, " ");
    for (const char *const *project = words_of(listed); *project; project++) {
        Person *person = user_directory_add_person(directory, *project, PERSON_MANAGED, 1, 1, "g");
        words_add(person->projects, "%s", *project);
    }
    g_autoptr(Reservation) chosen = reservation_new();
    g_autoptr(GError) error = NULL;
    BookingRequest request = {.gpus = 1, .period = {0, 1}, .people = directory->people};
    gboolean is_booked = choose_gpus(calendar, site, &request, chosen, &error);
    return g_strdup(is_booked ? chosen->nodes : error->message);
}

static void test_owned_nodes(void)
{
    g_autofree char *for_owner = choose_for_members("vision");
    g_assert_cmpstr(for_owner, ==, "n");
    g_autofree char *with_stranger = choose_for_members("vision general");
    g_assert_nonnull(strstr(with_stranger, "1 are in no partition that the holders could use"));
}

static void test_choice(void)
{
    static const char whole[] = "scheduling: {partitions: {main: {whole_nodes: true}}}";
    static const char shared[] = "scheduling: {partitions: {main: {jobs_per_gpu: 2}}}";
    static const struct {
        guint gpus;
        guint booked;
        const char *busy;
        const char *scheduling;
        const char *expected;
    } cases[] = {
        {1, 0, "", "", "n4"},
        {2, 0, "", "", "2 GPUs, 4 cores of n2"},
        {2, 0, "n2", "", "2 GPUs, 4 cores of n3"},
        {2, 0, "n[1-3]", "", "2 GPUs, 4 cores of n1"},
        {5, 0, "", "", "5 GPUs, 10 cores of n1"},
        {8, 0, "n1", "", "n[2-3]"},
        {10, 0, "", "", "10 GPUs, 20 cores of n[1-2]"},
        {2, 2, "", "", "2 GPUs, 4 cores of n2"},
        {3, 2, "", "", "3 GPUs, 6 cores of n3"},
        {15, 2, "n1", "", "15 GPUs, 30 cores of n[1-4]"},
        {16, 2, "", "",
         "cannot book 16 GPUs: 15 of the cluster's 17 can be had in that period; 2 are booked (see "
         "'tarn reserve list')"},
        {2, 0, "", shared, "n2"},
        {2, 1, "", whole, "n3"},
        {5, 0, "", whole, "n[2,4]"},
        {8, 0, "", whole, "n1"},
        {8, 0, "n1", whole, "n[2-3]"},
        {4, 0, "n[2-3]", whole, "n1"},
        {17, 0, "n1", whole, "n[1-4]"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *got =
            choose(cases[i].gpus, cases[i].busy, cases[i].booked, cases[i].scheduling);
        g_assert_cmpstr(got, ==, cases[i].expected);
    }
}

/* Or `tarn status` would call the cluster degraded, and `tarn up` advise a resume. */
static void test_maintenance_is_no_fault(void)
{
    char states[][8] = {"maint", "mixed$"};
    for (guint i = 0; i < G_N_ELEMENTS(states); i++)
        g_assert_true(slurm_node_takes_jobs(&(SlurmNode){.state = states[i]}));
}

/* Whether a ping succeeds with a stand-in for sinfo that fails once, with COMPLAINT. */
static gboolean pings_after(const char *complaint)
{
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(dir, "sinfo", NULL);
    g_autofree char *script = g_strdup_printf(
        "#!/bin/sh\n[ -e $0.ran ] && exit\n: >$0.ran; echo '%s' >&2; exit 1\n", complaint);
    g_assert_true(files_write(path, script, 0755, NULL));
    g_auto(GStrv) env = g_environ_setenv(NULL, "PATH", dir, TRUE);
    gboolean answers = slurm_ping(env, NULL);
    g_assert_true(files_remove_tree(dir, NULL));
    return answers;
}

static void test_dropped_call_is_repeated(void)
{
    g_assert_true(pings_after("slurm_load_node: Connection reset by peer"));
    g_assert_false(pings_after("slurm_load_node: Unable to contact slurm controller"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/booking/periods", test_periods);
    g_test_add_func("/booking/choice", test_choice);
    g_test_add_func("/booking/maintenance-is-no-fault", test_maintenance_is_no_fault);
    g_test_add_func("/booking/dropped-call-is-repeated", test_dropped_call_is_repeated);
    g_test_add_func("/booking/two-types", test_two_types);
    g_test_add_func("/booking/owned-nodes", test_owned_nodes);
    return g_test_run();
}
