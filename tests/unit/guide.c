#include "feature/guide/guide.h"
#include "feature/guide/examples.h"
#include "feature/guide/figures.h"
#include "feature/guide/guide_facts.h"
#include "feature/guide/guide_search.h"
#include "feature/guide/html_export.h"
#include "feature/guide/placeholders.h"
#include "feature/guide/terminal_text.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/site/site_load.h"

#include <string.h>

#define HEAD "version: 1\nname: lab\n"
#define NODES "nodes: {g: {names: 'n[1-2]', cores: 8, memory: 64 GB, gpus: 2}}\n"

static Site *parse(const char *text)
{
    g_autoptr(Findings) findings = findings_new("site.yaml");
    Site *site = site_parse(text, strlen(text), findings);
    if (!site)
        g_error("%s\n%s", text, findings_format(findings));
    return site;
}

/* OWN is NULL, or the text of the site's page "own". */
static json_t *compose(const char *text, const char *own)
{
    g_autoptr(Site) site = parse(text);
    g_autoptr(json_t) facts = guide_facts_gather(site, NULL, NULL);
    g_autoptr(json_t) annex =
        own ? json_pack("{s[{ss ss ss}]}", "pages", "name", "own", "origin", "own.md", "text", own)
            : json_pack("{s[]}", "pages");
    g_autoptr(GError) error = NULL;
    json_t *book = guide_compose(facts, annex, &error);
    if (!book)
        g_error("%s\n%s", text, error->message);
    return book;
}

static char *whole_text(const json_t *book)
{
    GString *text = g_string_new(NULL);
    const json_t *pages = json_object_get(book, "pages");
    for (size_t i = 0; i < json_array_size(pages); i++)
        g_string_append(text, object_text(json_array_get(pages, i), "text"));
    return g_string_free(text, FALSE);
}

static void assert_figures_are_in_place(const json_t *page)
{
    g_auto(GStrv) lines = g_strsplit(object_text(page, "text"), "\n", -1);
    const json_t *figures = json_object_get(page, "figures");
    for (size_t i = 0; i < json_array_size(figures); i++) {
        const json_t *figure = json_array_get(figures, i);
        g_autofree char *about = figures_describe(figure);
        if (!strstr(lines[object_number(figure, "line") - 1], object_text(figure, "text")))
            g_error("%s is not on its line of %s", about, object_text(page, "name"));
    }
    g_assert_false(text_matches(object_text(page, "text"), "[\\x01\\x02]"));
}

static void assert_keywords_have_sections(const json_t *page)
{
    g_autoptr(cmark_node) root = markdown_parse(object_text(page, "text"));
    g_autoptr(json_t) sections = markdown_sections(root);
    g_autoptr(json_t) left = json_deep_copy(json_object_get(page, "keywords"));
    for (size_t i = 0; i < json_array_size(sections); i++)
        json_object_del(left, object_text(json_array_get(sections, i), "title"));
    if (json_object_size(left))
        g_error("%s has no sections for %s", object_text(page, "name"), json_dumps(left, 0));
}

static void assert_sound(const json_t *book, const char *site)
{
    const json_t *pages = json_object_get(book, "pages");
    g_assert_cmpuint(json_array_size(pages), >, 10);
    for (size_t i = 0; i < json_array_size(pages); i++) {
        const json_t *page = json_array_get(pages, i);
        g_autoptr(json_t) broken = guide_check_links(book, page);
        if (json_array_size(broken))
            g_error("%s\n%s: %s", site, object_text(page, "name"), json_dumps(broken, 0));
        if (text_matches(object_text(page, "text"), "\\{\\{|\\b(nil|false)\\b|table: 0x| ``"))
            g_error("%s\n%s", site, object_text(page, "text"));
        assert_figures_are_in_place(page);
        assert_keywords_have_sections(page);
    }
}

static void test_examples(void)
{
    for (const char *const *name =
             WORDS("workstation", "lab", "rocky", "jade2", "scholar", "mixed-lab");
         *name; name++) {
        g_autofree char *file = g_strdup_printf(SOURCE_ROOT "/examples/%s.yaml", *name);
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) book = guide_of_file(file, &error);
        g_assert_no_error(error);
        assert_sound(book, *name);
    }
}

/* Each is a site's lines, and words that its guide has only with them. */
static const char *const FEATURES[][2] = {
    {"storage: {scratch: {purge_after: 61d}, home: {backup: daily}}\n", "61 days"},
    {"network: {internet: allow-list, allow: [data.example.org]}\n", "tarn net request"},
    {"login: {totp: true}\n", "needs a six-digit"},
    {"people: {sign_up: true}\n", "signup@"},
    {"software: {modules: [conda, apptainer, jupyter]}\n", "apptainer exec"},
    {"scheduling: {preemptible: true, max_gpus_per_user: 1}\n", "preemptible"},
    {"guide: {contacts: {Desk: desk@example.org}}\n", "desk@example.org"},
};

static void test_features(void)
{
    static const char *const nodes[] = {
        NODES,
        "nodes: {a: {cores: 4, memory: 8 GB, gpus: 1}}\n",
        "nodes: {a: {names: 'a[1-3]', cores: 4, memory: 8 GB}, "
        "b: {cores: 4, memory: 8 GB, gpus: 1, architecture: aarch64}}\n",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    for (guint round = 0; round < 60; round++) {
        g_autoptr(GString) site = g_string_new(HEAD);
        g_string_append(site, nodes[round % G_N_ELEMENTS(nodes)]);
        guint32 chosen = g_rand_int(random);
        for (guint i = 0; i < G_N_ELEMENTS(FEATURES); i++)
            g_string_append(site, chosen >> i & 1 ? FEATURES[i][0] : "");
        g_autoptr(json_t) book = compose(site->str, NULL);
        g_autofree char *text = whole_text(book);
        assert_sound(book, site->str);
        for (guint i = 0; i < G_N_ELEMENTS(FEATURES); i++)
            if ((strstr(text, FEATURES[i][1]) != NULL) != (chosen >> i & 1))
                g_error("%s\nis wrong about '%s'", site->str, FEATURES[i][1]);
    }
}

static void test_without_gpus_or_portal(void)
{
    const char *site =
        HEAD "nodes: {a: {names: 'a[1-2]', cores: 4, memory: 8 GB}}\nportal: false\n";
    g_autoptr(json_t) book = compose(site, NULL);
    g_autofree char *text = whole_text(book);
    assert_sound(book, site);
    g_assert_null(guide_find(book, "gpus"));
    g_assert_false(text_matches(text, "gres|nvidia|CUDA|portal"));
}

/* The examples and headings of SITE's guide for a member of PROJECT, or for anyone if that is NULL.
 */
static char *text_for(const char *site_text, const char *project)
{
    g_autoptr(Site) site = parse(site_text);
    g_autoptr(json_t) facts = guide_facts_gather(site, NULL, NULL);
    g_autoptr(json_t) annex = json_pack("{s[]}", "pages");
    if (project)
        json_object_set_new(facts, "reader_projects", json_pack("[s]", project));
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) book = guide_compose(facts, annex, &error);
    g_assert_no_error(error);
    assert_sound(book, site_text);
    return whole_text(book);
}

#define KEPT_SITE(partitions)                                                                      \
    HEAD "nodes: {g: {names: 'n[1-2]', cores: 8, memory: 128 GB, gpus: 4}, c: {cores: 4, memory: " \
         "8 GB}}\n"                                                                                \
         "projects: [red, blue]\nsoftware: {modules: [conda]}\nscheduling:\n  "                    \
         "partitions:\n" partitions

static void test_only_the_readers_partitions(void)
{
    const char *wide = KEPT_SITE("    small: {max_nodes_per_job: 1, default: true}\n"
                                 "    wide: {nodes: g, accounts: [red], max_gpus_per_job: 4}\n");
    for (guint i = 0; i < 2; i++) {
        g_autofree char *text = text_for(wide, i ? "blue" : NULL);
        g_assert_false(text_matches(text, "--partition=wide|--account=red"));
        g_assert_nonnull(strstr(text, "| `wide` | `red` |"));
    }
    g_autofree char *member = text_for(wide, "red");
    g_assert_nonnull(strstr(member, "#SBATCH --account=red\n#SBATCH --partition=wide\n"));
    g_assert_nonnull(strstr(member, "`--gpus-per-node` to 2."));
    g_assert_nonnull(strstr(member, "jobs can have 121 GB or 7.59 GB"));

    const char *kept = KEPT_SITE("    cpu: {nodes: c}\n    gpu: {nodes: g, accounts: [blue]}\n");
    g_autofree char *without_gpus = text_for(kept, "red");
    g_assert_false(text_matches(
        without_gpus, "--partition=gpu|(srun|sbatch|SBATCH).*--gres|examples are for a member"));
    g_autofree char *anyone = text_for(kept, NULL);
    g_assert_nonnull(strstr(anyone, "The examples are for a member of the project `blue`."));
}

static char *printed_file(const json_t *book, const char *name)
{
    g_autoptr(GHashTable) files = html_export_render(book, NULL);
    GBytes *bytes = g_hash_table_lookup(files, name);
    return g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void test_text_stays_text(void)
{
    g_autoptr(json_t) book = compose(
        HEAD NODES "guide: {about: \"<b>a</b> *b* {{site.name}} @BODY@\\n\\n```sh\\nid\\n```\"}\n",
        "# <i>T</i> @MENU@\n\n% os.exit(1)\n{{site.name}} <script>1</script> [x](javascript:1)\n");
    g_autofree char *index = printed_file(book, "index.html");
    g_autofree char *own = printed_file(book, "own.html");
    g_assert_nonnull(strstr(index, "&lt;b&gt;a&lt;/b&gt; *b* {{site.name}} @BODY@"));
    g_assert_nonnull(strstr(index, "```sh id ```"));
    g_assert_nonnull(strstr(own, "% os.exit(1)\n{{site.name}} &lt;script&gt;"));
    g_assert_nonnull(strstr(own, "<title>&lt;i&gt;T&lt;/i&gt; @MENU@"));
    g_assert_false(text_matches(own, "<i>|<script>|javascript:"));
    g_autofree char *shown = terminal_text_render("a &#27;[2J b", 80, FALSE);
    g_assert_null(strchr(shown, '\033'));
}

static void test_broken_links(void)
{
    g_autoptr(json_t) book =
        compose(HEAD NODES, "# T\n\n[a](storage.md#backups) [b](#t) [c](https://example.org/x)\n\n"
                            "[d](storage.md#none)\n\n![e](none.png)\n\n[f](absent.md)\n");
    g_autoptr(json_t) broken = guide_check_links(book, guide_find(book, "own"));
    g_autoptr(GPtrArray) lines = words_new();
    for (size_t i = 0; i < json_array_size(broken); i++)
        words_add(lines, "%d", (int)object_number(json_array_get(broken, i), "line"));
    g_assert_cmpstrv(words_of(lines), WORDS("5", "9", "7"));
}

static void test_agreement(void)
{
    static const struct {
        const char *shown;
        const char *printed;
        gboolean agrees;
    } cases[] = {
        {"a  b\n", " a\tb \r\n\n", TRUE},
        {"a\n", "a\nb\n", FALSE},
        {"a\nb\n", "a\n", FALSE},
        {"a.c\n", "abc\n", FALSE},
        {"a ... z\n", "a b c z\n", TRUE},
        {"a ... z\n", "a b\nc z\n", FALSE},
        {"a\n...\nz\n", "a\nz\n", TRUE},
        {"...\nb\n...\nb\n", "a\nb\nc\nb\n", TRUE},
        {"...\nz\n", "z\ny\n", FALSE},
        {"on n1\n", "on n2\n", TRUE},
        {"on n1\n", "on n3\n", FALSE},
        {"/home/USERNAME\n", "/home/christopher\n", TRUE},
        {"USERNAME R\n", "christop R\n", TRUE},
        {"USERNAME\n", "root\n", FALSE},
        {"8 cores\n", "9 cores\n", FALSE},
        {"job 12 is job 12\n", "job 7 is job 8\n", FALSE},
        {"x\n", "srun: job 4 queued and waiting for resources\n\033[1mx\033[0m\n", TRUE},
    };
    g_autoptr(Site) site = parse(HEAD NODES);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) numbers = json_object();
        if (placeholders_agrees(&(Placeholders){site, "christopher", numbers}, cases[i].shown,
                                cases[i].printed) != cases[i].agrees)
            g_error("wrong about\n%sand\n%s", cases[i].shown, cases[i].printed);
    }
}

static void test_numbers(void)
{
    g_autoptr(Site) site = parse(HEAD NODES);
    g_autoptr(json_t) numbers = json_object();
    Placeholders placeholders = {site, "ada", numbers};
    g_assert_true(placeholders_agrees(&placeholders, "Submitted batch job 12\n",
                                      "Submitted batch job 907\n"));
    g_autofree char *typed =
        placeholders_type(&placeholders, "cat slurm-12.out 12_3 h12 1.12 0:12:00 USERNAME");
    g_assert_cmpstr(typed, ==, "cat slurm-907.out 907_3 h12 1.12 0:12:00 ada");
    g_assert_true(placeholders_agrees(&placeholders, "12 COMPLETED\n", "907 COMPLETED\n"));
    g_assert_false(placeholders_agrees(&placeholders, "12 COMPLETED\n", "12 COMPLETED\n"));
}

static void test_steps(void)
{
    g_autoptr(Site) site = parse(HEAD NODES);
    g_autoptr(cmark_node) root =
        markdown_parse("```\n[ada@head ~]$ echo \\\n a\na\n$ sinteractive\n"
                       "n1$ id\nuid\nlaptop$ ssh x\n```\n");
    g_autoptr(Fence) fence = fence_read(cmark_node_first_child(root));
    g_autoptr(json_t) steps = fence_steps(fence, site);
    g_autoptr(json_t) expected = json_pack(
        "[{si sb ss ss} {si sb ss ss ss} {si sb ss}]", "line", 2, "away", FALSE, "command",
        "echo \\\n a\n", "shown", "a\n", "line", 5, "away", FALSE, "command", "sinteractive\n",
        "input", "id\n", "shown", "uid\n", "line", 8, "away", TRUE, "command", "ssh x\n");
    g_assert_true(json_equal(steps, expected));
}

static void test_mixed_gpus(void)
{
    g_autofree char *site = NULL;
    g_assert_true(g_file_get_contents(SOURCE_ROOT "/examples/mixed-lab.yaml", &site, NULL, NULL));
    g_autofree char *capped = g_strconcat(site, "scheduling: {max_gpus_per_user: 2}\n", NULL);
    g_autofree char *text = text_for(capped, NULL);
    for (const char *const *words =
             WORDS("12 GPUs (h100, a6000 and rtx3090)", "14 × h100_1g.10gb slices, 10 GB each",
                   "2 × a6000, 48 GB each; 2 × rtx3090, 24 GB each",
                   "| `--gpus=h100:1` | 80 GB | 14 | 243 GB |",
                   "| `--gpus=h100_1g.10gb:1` | 10 GB | 2 | 34.7 GB |", "--constraint=gpumem80g",
                   "| `box` | 24 of 32 | 182 GB |", "They can hold 106 cores");
         *words; words++)
        if (!strstr(text, *words))
            g_error("the guide lacks '%s':\n%s", *words, text);
}

static void test_only_slices(void)
{
    g_autofree char *text =
        text_for(HEAD "nodes: {a: {cores: 8, memory: 64 GB, gpus: [{type: h100, count: 1, "
                      "memory: 80 GB, mig: 2x3g.40gb}]}}\n",
                 NULL);
    g_assert_nonnull(strstr(text, "--gpus=h100_3g.40gb:1 printenv"));
    g_assert_null(strstr(text, "--gres=gpu:1 "));
}

static void test_figures(void)
{
    /* Each is a kind, the page's text, what was measured, and the state or the reason. */
    static const char *const cases[][4] = {
        {"max_time", "1 day 12 hours", "= 1-12:00:00\n", "passed"},
        {"max_time", "1 day", "= 02:00:00\n", "the guide says '1 day', but the cluster has 2h"},
        {"max_time", "no limit", "= none\n", "passed"},
        {"max_time", "no limit", "= 30:00\n", "but the cluster has 30m"},
        {"max_time", "no limit", "", "the cluster gave no such figure"},
        {"max_queued", "10,000 jobs", "a warning\n= 10000\n", "passed"},
        {"max_queued", "10,000 jobs", "= 10\n", "but the cluster has 10"},
        {"user_gpus", "4 GPUs", "= none\n", "but the cluster has no limit"},
        {"user_gpus", "4 GPUs", "= 4x\n", "the cluster's '4x' cannot be read"},
        {"job_memory", "7.59 GB", "= 7782M\n", "passed"},
        {"job_memory", "7.6 GB", "= 7770M\n", "but the cluster has 7.59 GB"},
        {"job_memory", "7.5 GB", "= 7782M\n", "but the cluster has 7.6 GB"},
        {"job_cores", "8 cores", "skip it is kept\n", "it is kept"},
        {"quota_bytes", "1.46 TB", "= 1600000000000B\n", "passed"},
        {"node_cores", "32", "= 32\n= 16\n", "but the cluster has 16"},
        {"project_gpus", "7 GPUs", "= 12\n= 7\n", "passed"},
        {"project_gpus", "7 GPUs", "= 12\n", "but the cluster has 12"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) figure = json_pack("{ss ss}", "kind", cases[i][0], "text", cases[i][1]);
        g_autoptr(json_t) result = figures_judge(figure, cases[i][2]);
        const char *said =
            object_text(result, json_object_get(result, "reason") ? "reason" : "state");
        if (!g_str_has_suffix(said, cases[i][3]))
            g_error("'%s' against '%s': %s", cases[i][1], cases[i][2], said);
    }
}

static void test_search(void)
{
    /* A site's own page needs no heading, and no blanks between its words. */
    g_autoptr(json_t) book =
        compose(HEAD NODES, "Feeding the aardvarks is forbidden. 禁止喂食土豚\n");
    for (const char *const *query =
             WORDS("AARDVARK", "Can I feed an aardvark?", "aardvrak", "ardvarks", "aardv", "土豚");
         *query; query++) {
        g_autoptr(json_t) found = guide_search(book, *query);
        g_assert_cmpstr(object_text(json_array_get(found, 0), "name"), ==, "own");
    }
    for (const char *const *query = WORDS("", "?!", "how do I", "zzyzx"); *query; query++) {
        g_autoptr(json_t) found = guide_search(book, *query);
        g_assert_cmpuint(json_array_size(found), ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/guide/examples", test_examples);
    g_test_add_func("/guide/mixed-gpus", test_mixed_gpus);
    g_test_add_func("/guide/only-slices", test_only_slices);
    g_test_add_func("/guide/features", test_features);
    g_test_add_func("/guide/without-gpus-or-portal", test_without_gpus_or_portal);
    g_test_add_func("/guide/only-the-readers-partitions", test_only_the_readers_partitions);
    g_test_add_func("/guide/text-stays-text", test_text_stays_text);
    g_test_add_func("/guide/broken-links", test_broken_links);
    g_test_add_func("/guide/agreement", test_agreement);
    g_test_add_func("/guide/numbers", test_numbers);
    g_test_add_func("/guide/figures", test_figures);
    g_test_add_func("/guide/search", test_search);
    g_test_add_func("/guide/steps", test_steps);
    return g_test_run();
}
