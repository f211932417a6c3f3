/* The plans behind adopt, apply, join and upgrade. */
#include "admin/changes.h"
#include "admin/renumber.h"
#include "base/size.h"
#include "base/words.h"
#include "cluster/hardware.h"
#include "cluster/record.h"
#include "people/accounts.h"
#include "site/load.h"
#include "slurm/release.h"

#include <string.h>
#include <unistd.h>

#define NAMES 6

static Site *site_with(const char *node, const char *rest)
{
    g_autofree char *text = g_strdup_printf(
        "{version: 1, name: lab, nodes: {n: {names: 'n[1-2]', %s}}, %s}", node, rest);
    g_autoptr(Findings) findings = findings_new("site");
    Site *site = site_parse(text, strlen(text), findings);
    g_assert_nonnull(site);
    return site;
}

static void shuffle(guint *ids, GRand *dice)
{
    for (guint i = 0; i < NAMES; i++) {
        guint j = g_rand_int_range(dice, 0, (int)i + 1);
        ids[i] = ids[j];
        ids[j] = 1000 + i;
    }
}

/* Applies the moves as the file walk does: by id, one stage after the other. */
static guint after_moves(const json_t *moves, guint id)
{
    static const char *const stops[] = {"from", "via", "to"};
    for (guint stage = 0; stage < 2; stage++)
        for (guint repeat = 0; repeat < 2; repeat++)
            for (size_t i = 0; i < json_array_size(moves); i++)
                if (object_number(json_array_get(moves, i), stops[stage]) == id)
                    id = object_number(json_array_get(moves, i), stops[stage + 1]);
    return id;
}

static void renumbering_keeps_owners_apart(void)
{
    static char names[NAMES][2] = {"a", "b", "c", "d", "e", "f"};
    g_autoptr(GRand) dice = g_rand_new_with_seed(5);
    for (guint round = 0; round < 500; round++) {
        guint cluster_ids[NAMES] = {0};
        guint local_ids[NAMES] = {0};
        Account accounts[NAMES];
        shuffle(cluster_ids, dice);
        shuffle(local_ids, dice);
        g_autoptr(GPtrArray) people = person_list_new();
        g_autoptr(GPtrArray) users = g_ptr_array_new();
        g_autoptr(GPtrArray) groups = g_ptr_array_new();
        for (guint i = 0; i < NAMES; i++) {
            accounts[i] = (Account){.name = names[i], .id = local_ids[i]};
            if (g_rand_boolean(dice))
                person_list_add(people, names[i], cluster_ids[i], "general");
            if (g_rand_int_range(dice, 0, 4))
                g_ptr_array_add(users, &accounts[i]);
        }
        g_autoptr(json_t) moves = renumber_plan(people, users, groups);
        g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
        for (guint i = 0; i < people->len; i++)
            g_hash_table_add(owners, GUINT_TO_POINTER(((const Person *)people->pdata[i])->uid));
        for (guint i = 0; i < users->len; i++) {
            const Account *user = users->pdata[i];
            const Person *person = person_list_find(people, user->name);
            guint id = after_moves(moves, user->id);
            g_assert_true(person ? id == person->uid
                                 : g_hash_table_add(owners, GUINT_TO_POINTER(id)));
        }
    }
}

static void changes_are_named_by_their_place(void)
{
    g_autoptr(Site) before = site_with("cores: 8, memory: 8 GB",
                                       "scheduling: {by_walltime: [1h, 1d], Default-Time: 1h}");
    g_autoptr(Site) after =
        site_with("memory: 9 GB, cores: 8",
                  "projects: [a], scheduling: {default_time: 1h, by_walltime: [1h]}");
    g_autoptr(GPtrArray) lines = changes_describe(before, after);
    g_autofree char *text = words_join(lines, "\n");
    g_assert_cmpstr(
        text, ==,
        "nodes.n.memory: from 8 GB to 9 GB\nprojects: new, [a]\n"
        "scheduling.by_walltime: from [1h, 1d] to [1h]\nthe cluster loses the partition upto-1d");
}

static void only_running_jobs_are_lost_to_a_change_of_their_node(void)
{
    const char *usual = "cores: 8, memory: 8 GB, gpus: 2";
    const struct {
        const char *node, *rest;
        gboolean is_lost;
    } cases[] = {
        {"cores: 8, memory: 9 GB, gpus: 2, features: [x]", "storage: {data: }", FALSE},
        {"cores: 4, memory: 8 GB, gpus: 2", "", TRUE},
        {"cores: 8, memory: 8 GB, gpus: {type: a100, count: 2}", "", TRUE},
        {"cores: 8, memory: 8 GB, gpus: 2, local_disk: /fast", "", TRUE},
        {usual, "scheduling: {partitions: {main: {jobs_per_gpu: 2}}}", TRUE},
        {usual, "storage: {home: {path: /users}}", TRUE},
    };
    g_autoptr(Site) before = site_with(usual, "");
    g_autoptr(GPtrArray) nodes = words_split("n2", "");
    g_autoptr(GPtrArray) none = words_new();
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Site) after = site_with(cases[i].node, cases[i].rest);
        SlurmJob job = {.partitions = (char[]){"main"}, .nodes = nodes};
        gboolean is_lost = FALSE;
        g_free(changes_effect_on(before, after, &job, &is_lost));
        g_assert_cmpint(is_lost, ==, cases[i].is_lost);
        job.nodes = none;
        g_free(changes_effect_on(before, after, &job, &is_lost));
        g_assert_false(is_lost);
    }
}

static void less_hardware_is_a_fault_and_more_a_note(void)
{
    g_autoptr(Site) site = site_with("cores: 32, memory: 256 GB", "");
    g_autoptr(GPtrArray) no_gpus = words_new();
    Hardware hardware = {.architecture = (char[]){"aarch64"},
                         .cores = 16,
                         .threads_per_core = 2,
                         .memory = 128 * SIZE_GIB,
                         .gpus.files = no_gpus};
    g_autoptr(GPtrArray) faults = faults_new();
    hardware_find_shortfalls(&hardware, site->groups->pdata[0], faults);
    g_assert_cmpuint(faults->len, ==, 3);
    g_assert_cmpstr(((const Fault *)faults->pdata[1])->what, ==,
                    "it has 16 cores (threads do not count); the site file says 32");

    /* The firmware keeps some of what is installed. */
    hardware = (Hardware){.architecture = (char[]){"x86_64"},
                          .cores = 64,
                          .memory = 251 * SIZE_GIB,
                          .gpus.files = no_gpus};
    g_autoptr(GPtrArray) notes = words_new();
    hardware_find_shortfalls(&hardware, site->groups->pdata[0], faults);
    hardware_explain(&hardware, site->groups->pdata[0], notes);
    g_assert_cmpuint(faults->len, ==, 3);
    g_assert_cmpuint(notes->len, ==, 1);
}

static void slurms_window(void)
{
    g_assert_true(release_accepts("23.11", "22.05") && release_accepts("24.11", "23.11") &&
                  release_accepts("31.05", "31.05"));
    g_assert_false(release_accepts("24.11", "22.05") || release_accepts("22.05", "23.11") ||
                   release_accepts("31.05", "24.11"));
    g_assert_cmpstr(release_step("22.05", "24.11"), ==, "23.11");
    g_assert_null(release_step("24.11", "22.05"));
    g_autofree char *found = release_find("Version: 24.11.5-4+deb13u1");
    g_assert_cmpstr(found, ==, "24.11");
}

/* People once had no group of their own in the record, and there were no members. */
static void an_older_record_opens(void)
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    files_write(path,
                "{\"format\": 1, \"head\": \"h\", \"live\": [\"n1\"], \"people\": [{\"name\": "
                "\"a\", \"uid\": 60601, \"project\": \"p\"}]}",
                0600, NULL);
    g_autoptr(Target) target = record_load(path, NULL);
    unlink(path);
    const Person *person = person_list_find(target->people, "a");
    g_assert_cmpuint(person->gid, ==, 60601);
    g_assert_cmpstr(person->group, ==, "a");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/admin/renumbering-keeps-owners-apart", renumbering_keeps_owners_apart);
    g_test_add_func("/admin/changes-are-named-by-their-place", changes_are_named_by_their_place);
    g_test_add_func("/admin/only-running-jobs-are-lost-to-a-change-of-their-node",
                    only_running_jobs_are_lost_to_a_change_of_their_node);
    g_test_add_func("/admin/less-hardware-is-a-fault-and-more-a-note",
                    less_hardware_is_a_fault_and_more_a_note);
    g_test_add_func("/admin/slurms-window", slurms_window);
    g_test_add_func("/admin/an-older-record-opens", an_older_record_opens);
    return g_test_run();
}
