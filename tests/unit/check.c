/* Scripts against the example sites, as `tarn check --site` sees them. */
#include "feature/check/check.h"
#include "feature/check/job_filter.h"
#include "feature/check/option_values.h"
#include "feature/check/rules.h"
#include "lib/base/words.h"
#include "lib/site/site_load.h"
#include "trees.h"

#include <string.h>

#define BASH "#!/bin/bash\n"
#define STRICT BASH "set -e\n"
#define SPARK BASH "#SBATCH -A scholar -p spark-batch\n"
#define URL "https://data.example.org/x"

typedef struct {
    const char *script;
    const char *expected; /* "LINE severity kind" for each remark, with commas between */
    const char *words;    /* that one of them holds; may be NULL */
} JobRecords;

static GPtrArray *check(const Site *site, const char *script, gsize length, const char *const *args,
                        char **env)
{
    g_autoptr(Machine) machine = machine_new();
    g_auto(CheckContext) check_context = {site, .machine = machine};
    return check_script(&check_context, &(CheckInput){"job.sh", script, length, args, .env = env});
}

static Site *load(const char *name)
{
    g_autofree char *path = g_strdup_printf(SOURCE_ROOT "/examples/%s.yaml", name);
    return site_load(path, NULL);
}

static void expect(const Site *site, const JobRecords *each, const char *const *args, char **env)
{
    g_autoptr(GPtrArray) findings = check(site, each->script, strlen(each->script), args, env);
    g_autoptr(GString) found = g_string_new(NULL);
    g_autoptr(GString) said = g_string_new(NULL);
    for (guint i = 0; i < findings->len; i++) {
        const CheckFinding *finding = findings->pdata[i];
        g_autofree char *line = check_finding_format(finding, "job.sh");
        g_string_append_printf(found, "%s%u %s %s", i ? ", " : "", finding->line,
                               finding->severity == SEVERITY_ERROR ? "error" : "warning",
                               finding->kind);
        g_string_append_printf(said, "%s\n", line);
        g_assert_cmpstr(finding->remedy, !=, "");
    }
    if (!g_str_equal(found->str, each->expected) ||
        (each->words && !strstr(said->str, each->words))) {
        g_test_message("%s\nexpected: %s %s\n%s", each->script, each->expected,
                       each->words ? each->words : "", said->str);
        g_test_fail();
    }
}

static void expect_all(const char *name, const JobRecords *cases)
{
    g_autoptr(Site) site = load(name);
    for (; cases->script; cases++)
        expect(site, cases, WORDS(NULL), NULL);
}

static void test_file(void)
{
    expect_all(
        "rocky",
        (const JobRecords[]){
            {"", "1 error script", "empty"},
            {"\xef\xbb\xbf" BASH, "1 error script", "byte-order mark"},
            {"\xff\xfe#", "1 error script", "UTF-16"},
            {BASH "true\r\n#SBATCH -t 5\n", "2 error script, 3 warning ignored", "CRLF"},
            {"#!/bin/bash\rtrue\r", "1 error script", "one long line"},
            {"#SBATCH -t 5\ntrue\n", "1 error script", "#!"},
            {" " BASH, "1 error script", "very first"},
            {"#!/bin/bash # shell\n", "1 error script", "one word"},
            {"#!/usr/bin/env -S bash -l -e\n", "", NULL},
            {"#! /bin/bash  -le \n", "", NULL},
            {"#!/usr/bin/env python3\n#SBATCH -t 5\nimport os\nif os.sep: print('(')\n", "", NULL},
            {BASH "# caf\xe9\nset -e\nsrun -n 2 true\n", "4 error step", NULL},
            {0}});
}

static void test_directives(void)
{
    expect_all(
        "rocky",
        (const JobRecords[]){
            {BASH "#SBATCH --part=interactive --nodes 2 -c4 -vH --job-n='a # b' #--time=99-0\n", "",
             NULL},
            {BASH "#SBATCH--time=5\n#SBATCH\t-t\n#SBATCH 6\n#SBATCH\n", "", NULL},
            {BASH "#SBATCH --time=soon\n#SBATCH --time=5\n", "2 error directive", "HOURS:MINUTES"},
            {BASH "#SBATCH --time=2h\n#SBATCH --mem=1.5G\n", "2 error directive, 3 error directive",
             "1536M"},
            {BASH "#SBATCH --mem=4 GB\n", "2 error directive", "blank before the unit"},
            {BASH "#SBATCH --time = 5\n", "2 error directive", "no blank"},
            {BASH "#SBATCH --mail-type=END, FAIL\n", "2 error directive", "after the comma"},
            {BASH "#SBATCH time=5\n", "2 error directive", "two dashes"},
            {BASH "#SBATCH -time=5\n", "2 error directive", "write --time"},
            {BASH "#SBATCH -output=x\n", "2 warning directive", "write --output"},
            {BASH "#SBATCH --ntasks_per_node=2\n", "2 error directive", "--ntasks-per-node"},
            {BASH "#SBATCH --nt=2\n", "2 error directive", "--ntasks-per-core"},
            {BASH "#SBATCH -P interactive\n", "2 error directive", "--partition"},
            {BASH "#SBATCH --requeue=yes\n", "2 error directive", "no value"},
            {BASH "#SBATCH --job-name\n#SBATCH --time=5\n", "2 warning directive", "later line"},
            {BASH "#SBATCH --job-name=it's\n", "2 error directive", "quote"},
            {BASH "#SBATCH --job-name=“two words”\n", "2 error directive", "typographic quotes"},
            {BASH "#SBATCH --partition=“interactive”\n", "2 error request", "typographic quotes"},
            {BASH "#SBATCH -—mem=16G\n", "2 error directive", "dash"},
            {BASH "#SBATCH\xc2\xa0--time=5\n", "2 error directive", "no-break"},
            {BASH "#SBATCH --job-name=a–b --comment='costs $5x'\n", "", NULL},
            {BASH "#SBATCH --ntasks=$N\n", "2 error directive", "'$N' is not expanded"},
            {BASH "#SBATCH -o out-$SLURM_JOB_ID\n#SBATCH -e ~/err\n",
             "2 warning directive, 3 warning directive", "%j"},
            {BASH "# SBATCH --time=5\n#SBACTH -c 2\n#sbatch --mem=1G\n",
             "2 warning ignored, 3 warning ignored, 4 warning ignored", NULL},
            {BASH "SBATCH --time=5\n", "2 warning ignored", NULL},
            {BASH "##SBATCH -c 2\n# #SBATCH -c 2\n# SBATCH -t 9\n#SBATCH -t 5\n# sbatch -p x "
                  "job.sh\n# SBATCH - the options\n",
             "", NULL},
            {BASH "text='\n#SBATCH -t 5\n'\n", "", NULL},
            {BASH "#PBS -q long\n#SBATCH -p other\n", "2 warning directive", "--ignore-pbs"},
            {0}});
}

static void test_requests(void)
{
    expect_all(
        "rocky",
        (const JobRecords[]){
            {BASH "#SBATCH --gres=gpu:8 --gpus-per-node=8 -c 112 --mem=1945G -N 26 -t 7-0\n", "",
             NULL},
            {BASH "#SBATCH -t 8-0\n#SBATCH --gpus=h100:1\n#SBATCH --mem=2T\n",
             "2 error request, 3 error request, 4 error request", NULL},
            {BASH "#SBATCH --ntasks-per-node=8\n#SBATCH -c 16\n", "3 error request",
             "--cpus-per-task=11, or with a GPU for at most --cpus-per-task=14"},
            {BASH "#SBATCH -c 100 --gpus=1\n#SBATCH --mem-per-cpu=20G\n", "3 error request",
             "--mem-per-cpu=19G"},
            {BASH "#SBATCH -N 1\n#SBATCH -n 113\n", "3 error request", "--ntasks=112"},
            {BASH "#SBATCH -N 1\n#SBATCH --gpus=9\n", "3 error request", "at most 8"},
            {BASH "#SBATCH --gpus-per-task=1 --ntasks-per-node=2 -N 2\n", "", NULL},
            {BASH "#SBATCH --gpus-per-task=1 --ntasks-per-node=2 -N 2-3\n", "2 error request",
             "--ntasks=4"},
            {BASH "#SBATCH --gpus-per-task=1 --ntasks-per-node=2 -w rg[01-02]\n", "2 error request",
             "--ntasks=4"},
            {BASH "#SBATCH --gpus-per-task=1 --ntasks-per-node=1 --gpus=2\n", "", NULL},
            {BASH "#SBATCH --gpus-per-task=1 --ntasks-per-node=1 -N 1-2 -w rg01,rg02\n",
             "2 error request", "--ntasks=2"},
            {BASH "#SBATCH -N 1 -n 200 --overcommit\n", "", NULL},
            {BASH "#SBATCH --mem=1G\n#SBATCH --mem-per-cpu=1G\n", "3 error request", "exclude"},
            {BASH "#SBATCH --gres=h200:1\n", "2 error request", "gpu:h200:COUNT"},
            {BASH "#SBATCH -p interactive -t 9:00:00\n", "2 error request", "8:00:00"},
            {BASH "#SBATCH -C nvswich\n", "2 error request", "nvswitch"},
            {BASH "#SBATCH --gpus=1\n#SBATCH hetjob\n#SBATCH -c 113\n", "4 error request", "112"},
            {BASH "#SBATCH -c 80\n#SBATCH hetjob\n#SBATCH --ntasks-per-node=80\nsrun -n 80 true\n",
             "", NULL},
            {0}});
    expect_all("jade2", (const JobRecords[]){{BASH "#SBATCH -p small\n#SBATCH --gres=gpu:2\n",
                                              "3 error request", "limit in small is 1"},
                                             {BASH "#SBATCH -p small,devel\n", "", NULL},
                                             {BASH "#SBATCH -p small\n#SBATCH -w dgx31\n",
                                              "3 error request", "dgx[01-30]"},
                                             {0}});
    expect_all("scholar", (const JobRecords[]){
                              {BASH "#SBATCH -t 5\n", "2 error request", "spark-batch"},
                              {SPARK "#SBATCH -C fast-cores -c 11\n", "3 error request", "10"},
                              {0}});
}

#define SLICE "h100_1g.10gb"
#define ERROR_2 "2 error request"

/* This site has GPUs that only some partitions have, shares, slices and a cap. */
static Site *load_divided(void)
{
    const char *text =
        "version: 1\nname: a\nprojects: [vision, speech]\n"
        "nodes:\n"
        "  one: {cores: 8, memory: 32 GB, gpus: {type: t4, count: 1, memory: 16 GB}}\n"
        "  big: {cores: 56, memory: 512 GB, gpus: [{type: h100, count: 2, memory: 80 GB},\n"
        "        {type: h100, count: 2, memory: 80 GB, mig: 7x1g.10gb}]}\n"
        "  box: {cores: 32, memory: 256 GB, gpus: [{type: rtx3090, count: 2, memory: 24 GB},\n"
        "        {type: a6000, count: 2, memory: 48 GB, shareable: false}]}\n"
        "scheduling:\n"
        "  max_gpus_per_user: 1\n"
        "  partitions:\n"
        "    main: {nodes: one, default: true}\n"
        "    owners: {nodes: big, accounts: [vision]}\n"
        "    class: {nodes: box, jobs_per_gpu: 4}\n";
    g_autoptr(Findings) findings = findings_new("site.yaml");
    Site *site = site_parse(text, strlen(text), findings);
    g_assert_nonnull(site);
    return site;
}

static void test_unlike_gpus(void)
{
    expect_all(
        "mixed-lab",
        (const JobRecords[]){
            {BASH "#SBATCH --gres=gpu:a6000:2,gpu:rtx3090:2\n", "", NULL},
            {BASH "#SBATCH --gres=gpu:a6000:3\n", ERROR_2,
             "3 a6000 GPUs on a node, and partition main has 2"},
            {BASH "#SBATCH --gres=gpu:a6000:3,gpu:rtx3090:1\n", ERROR_2, "3 a6000 GPUs"},
            {BASH "#SBATCH --gres=gpu:a6000:1,gpu:h100:1\n", ERROR_2, "1 h100 GPU on a node"},
            {BASH "#SBATCH --gres=gpu:7\n", ERROR_2, "has 6"},
            {BASH "#SBATCH --gpus=h100:1 -w box\n", ERROR_2, "node box has 0"},
            {BASH "#SBATCH --gpus=1 -C gpumem40g\n", "", NULL},
            {BASH "#SBATCH --gpus=1 -C gpumem81g\n", ERROR_2, "at most --constraint=gpumem80g"},
            {BASH "#SBATCH --gpus=rtx3090:1 -C gpumem40g\n", ERROR_2, "no rtx3090 GPU"},
            {BASH "#SBATCH --gpus=" SLICE ":1 -C gpumem20g\n", ERROR_2, "gpumem10g"},
            {BASH "#SBATCH --gpus=1 -C gpumem40g|h100\n", ERROR_2, "with &"},
            {BASH "#SBATCH --gpus=1 -C (gpumem40g|h100)\n", ERROR_2, "no node has the feature"},
            {BASH "#SBATCH -C gpumem40g\n", ERROR_2, "add --gpus=1"},
            {BASH "#SBATCH --gpus=" SLICE ":14\nsrun --gpus=" SLICE ":2 true\n", "", NULL},
            {BASH "#SBATCH --gpus=" SLICE ":1\nsrun --gpus=" SLICE ":2 true\n", "3 error step",
             NULL},
            {BASH "#SBATCH --gpus=" SLICE ":15\n", ERROR_2, "has 14"},
            {BASH "#SBATCH --gres=gpu:" SLICE ":1,gpu:h100:1\n", ERROR_2, "no other GPUs"},
            {BASH "#SBATCH --gres=mig:1\n", ERROR_2, "by its type"},
            {BASH "#SBATCH --gres=mig:h100_2g.20gb:1\n", ERROR_2, "one of: " SLICE},
            {BASH "#SBATCH --gpus=h100_2g.20gb:1\n", ERROR_2, "one of: " SLICE},
            {BASH "#SBATCH --gpus=H100:1\nsrun --gpus=H100:1 true\n", "", NULL},
            {BASH "#SBATCH --gres=gpu:H100_1G.10GB:1\n", "", NULL},
            {BASH "#SBATCH --gpus=1 -C rtx3090&gpumem40g\n", ERROR_2, "no rtx3090 GPU"},
            {BASH "#SBATCH --gpus=" SLICE ":1 -c 88\n", "", NULL},
            {BASH "#SBATCH --gpus=" SLICE ":1 -c 89\n", ERROR_2, "88 for jobs without whole GPUs"},
            {BASH "#SBATCH --gpus=" SLICE ":1 -n 89\n", ERROR_2, "88 without whole GPUs"},
            {BASH "#SBATCH --gpus=" SLICE ":1 --mem=1800G\n", ERROR_2, "or for a whole GPU"},
            {BASH "#SBATCH --gres=" SLICE ":1\n", ERROR_2, "gpu:" SLICE ":COUNT"},
            {BASH "#SBATCH --cpus-per-gpu=2\n", ERROR_2, "needs a GPU"},
            {BASH "#SBATCH -c 64\n", "", NULL},
            {BASH "#SBATCH -c 89\n", ERROR_2, "88 for jobs without GPUs"},
            {0}});
}

static void test_never_starting(void)
{
    expect_all("lab", (const JobRecords[]){
                          {BASH "#SBATCH -n 33 --gres=gpu:4\n", ERROR_2,
                           "8 GPUs on the 2 nodes that its tasks need"},
                          {BASH "#SBATCH -n 64 --gres=gpu:4 -p preemptible\n", "", NULL},
                          {BASH "#SBATCH -n 48\n", ERROR_2, "48 cores, and you may hold 40"},
                          {BASH "#SBATCH -N 2 --gpus=2 --mem=200G\n", ERROR_2, "400G of memory"},
                          {BASH "#SBATCH -c 32\n", ERROR_2,
                           "at most --cpus-per-task=24, or for a GPU too"},
                          {BASH "#SBATCH -c 32 --exclusive\n", "", NULL},
                          {BASH "#SBATCH --gpus=1\n#SBATCH hetjob\n#SBATCH --gpus=1\n", "", NULL},
                          {BASH "#SBATCH --gpus=3\n#SBATCH hetjob\n#SBATCH --gpus=2\n",
                           "4 error request", "5 GPUs together"},
                          {BASH "#SBATCH -N 2\n#SBATCH hetjob\n#SBATCH --gpus=1\n",
                           "4 error request", "3 nodes of their own"},
                          {0}});
}

/* Each case is a site, a job as the controller has it, and words of what the filter makes of it. */
static const char *const shapings[][3] = {
    {"mixed-lab", "'tres_per_job': 'gres/gpu:1'", "cpus_per_tres:gres/gpu:8,"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:h100:1'",
     "cpus_per_tres:gres/gpu:14, min_mem_per_cpu:17788"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:1', 'req_nodes': 'big'", "cpus_per_tres:gres/gpu:14,"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:" SLICE ":3'",
     "tres_per_node:gres/mig:" SLICE ":3 pn_min_cpus:6 max_nodes:1"},
    {"mixed-lab", "'tres_per_task': 'gres/gpu:" SLICE "=1', 'num_tasks': 2, 'min_cpus': 2",
     "tres_per_task:gres/mig:" SLICE ":1 cpus_per_task:2"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:1', 'features': 'gpumem40g'",
     "features:gpumem80g, tres_per_job:gres/gpu:1"},
    {"mixed-lab",
     "'tres_per_job': 'gres/gpu:1', 'features': 'x86_64&gpumem40g', 'req_nodes': 'box'",
     "features:x86_64, tres_per_job:gres/gpu:a6000:1"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:1', 'features': 'gpumem24g'",
     "features:, tres_per_job:gres/gpu:1"},
    {"mixed-lab", "'tres_per_node': 'gres/gpu:" SLICE ":1', 'cpus_per_tres': 'gres/gpu:1'",
     "pn_min_cpus:1,"},
    {"mixed-lab", "'tres_per_node': 'gres/gpu:a6000:1,gres/gpu:rtx3090:1'",
     "cpus_per_tres:, pn_min_cpus:16"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:a6000:1,gres/gpu:rtx3090:2'",
     "cpus_per_tres:, pn_min_cpus:24"},
    {"mixed-lab", "'tres_per_node': 'gres/gpu:a6000:1,gres/gpu:rtx3090:1', 'num_tasks': 3",
     "cpus_per_task:5, min_cpus:15,"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:" SLICE ":3', 'ntasks_per_node': 2",
     "cpus_per_task:3, min_cpus:6,"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:" SLICE ":14'",
     "tres_per_node:gres/mig:" SLICE ":14}"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:" SLICE ":1', 'cpus_per_task': 3, 'min_cpus': 3",
     "gres/spare_cores:3,"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:1', 'features': 'x86_64&rtx3090'",
     "tres_per_job:gres/gpu:rtx3090:1"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:3', 'features': 'rtx3090|h100'",
     "tres_per_job:gres/gpu:h100:3"},
    {"mixed-lab", "'tres_per_job': 'gres/gpu:1', 'features': 'rtx3090|a6000'",
     "tres_per_job:gres/gpu:1"},
    {"mixed-lab", "'tres_per_node': 'gres/closed:1'", "is_accepted:false take no jobs"},
    {"lab", "'tres_per_node': 'gres/gpu:4', 'min_nodes': 1, 'max_nodes': 2", "max_nodes:1"},
    {"lab", "'tres_per_job': 'gres/gpu:1', 'min_mem_per_node': 0", "min_mem_per_node:62259"},
    {"lab", "'tres_per_node': 'gres/gpu:4', 'min_mem_per_node': 0", "min_mem_per_node:0"},
    {"lab", "'shared': 0, 'min_mem_per_node': 0", "min_mem_per_node:0"},
    {"lab", "'cpus_per_task': 2, 'min_cpus': 2, 'min_mem_per_node': 0",
     "tres_per_node:gres/spare_cores:2,gres/spare_mem:15564"},
    {"lab", "'tres_per_node': 'gres/spare_cores:0', 'num_tasks': 30, 'min_cpus': 30",
     "tres_per_task:gres/spare_cores:1,gres/spare_mem:7782"},
    {NULL, "'tres_per_job': 'gres/gpu:h100:1', 'account': 'Vision'",
     "partition:owners licenses:gpu_parts:28"},
    {NULL, "'tres_per_job': 'gres/gpu:h100:1', 'account': 'speech'",
     "is_accepted:false --account=vision"},
    {NULL, "'tres_per_job': 'gres/gpu:1', 'features': 'gpumem64g', 'account': 'vision'",
     "partition:owners"},
    {NULL, "'tres_per_job': 'gres/gpu:" SLICE ":7', 'account': 'vision'", "licenses:gpu_parts:28"},
    {NULL, "'tres_per_job': 'gres/gpu:" SLICE ":8', 'account': 'vision'",
     "is_accepted:false 1.15 slices"},
    {NULL, "'tres_per_job': 'gres/gpu:rtx3090:1'",
     "partition:class tres_per_node:gres/shard:1 pn_min_cpus:2"},
    {NULL, "'tres_per_job': 'gres/gpu:rtx3090:1', 'num_tasks': 1", "cpus_per_task:2, min_cpus:2,"},
    {NULL, "'tres_per_job': 'gres/gpu:a6000:1'", "partition:class tres_per_job:gres/gpu:a6000:1"},
    {NULL, "'tres_per_job': 'gres/gpu:1', 'partition': 'class', 'features': 'gpumem40g'",
     "tres_per_job:gres/gpu:a6000:1"},
    {NULL, "'tres_per_job': 'gres/gpu:1', 'partition': 'class', 'min_mem_per_node': 200000",
     "is_accepted:false whole"},
    {NULL, "'tres_per_job': 'gres/gpu:t4:1'", "partition:main"},
    {NULL, "'cpus_per_task': 8, 'min_cpus': 8", "is_accepted:true"},
};

static void test_shaping(void)
{
    g_autoptr(GRegex) quotes = g_regex_new("\"|(?<=\\d)\\.0\\b", 0, 0, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(shapings); i++) {
        g_autoptr(Site) site = shapings[i][0] ? load(shapings[i][0]) : load_divided();
        g_autoptr(Machine) machine = machine_new();
        g_auto(CheckContext)
            check_context = {site, .machine = machine, .precedes_submission = TRUE};
        g_autoptr(Filter) filter = job_filter_new(&check_context);
        g_autofree char *text = g_strdup_printf("{'min_cpus': 1, %s}", shapings[i][1]);
        g_autoptr(json_t) job = json_loads(g_strdelimit(text, "'", '"'), 0, NULL);
        g_autoptr(json_t) answer = job_filter_run(filter, job);
        json_object_del(answer, "nodes");
        g_autofree char *dump = json_dumps(answer, JSON_COMPACT | JSON_SORT_KEYS);
        g_autofree char *plain = g_regex_replace(quotes, dump, -1, 0, "", 0, NULL);
        g_autoptr(GPtrArray) wanted = words_split(shapings[i][2], " ");
        for (const char *const *word = words_of(wanted); *word; word++) {
            if (!strstr(plain, *word)) {
                g_test_message("%s\nexpected: %s\n%s", text, *word, plain);
                g_test_fail();
            }
        }
    }
}

static void test_share_keeps_its_type(void)
{
    const char *text = "version: 1\nname: lab\nnodes:\n"
                       "  new: {cores: 8, memory: 32 GB, gpus: {type: l4, count: 2}}\n"
                       "  old: {cores: 8, memory: 32 GB, gpus: 2}\n"
                       "scheduling: {partitions: {class: {jobs_per_gpu: 2, default: true}}}\n";
    g_autoptr(Findings) findings = findings_new("");
    g_autoptr(Site) site = site_parse(text, strlen(text), findings);
    g_autoptr(Machine) machine = machine_new();
    g_auto(CheckContext) check_context = {site, .machine = machine, .precedes_submission = TRUE};
    g_autoptr(Filter) filter = job_filter_new(&check_context);
    g_autoptr(json_t) job = json_pack("{si ss}", "min_cpus", 1, "tres_per_job", "gres/gpu:l4:1");
    g_autoptr(json_t) answer = job_filter_run(filter, job);
    g_assert_cmpstr(object_text(json_object_get(answer, "job"), "features"), ==, "l4");
}

static void test_precedence(void)
{
    g_autoptr(Site) site = load("jade2");
    const char *script = BASH "#SBATCH -p other -t 2-0\n";
    char *env[] = {(char[]){"SBATCH_PARTITION=devel"}, NULL};
    expect(site, &(JobRecords){script, "2 error request", "1h in devel"}, WORDS(NULL), env);
    expect(site, &(JobRecords){script, "", NULL}, WORDS("-p", "small"), env);
    expect(site, &(JobRecords){script, "1 error request", "command line"},
           WORDS("-psmall", ":", "-p", "none"), env);
}

static void test_modules(void)
{
    expect_all(
        "jade2",
        (const JobRecords[]){
            {BASH "module load tensoflow\ntrue\n", "2 warning module", "tensorflow"},
            {BASH "module load tensoflow\n", "2 error module", NULL},
            {BASH "ml Tensorflow || exit 1\ntrue\n", "2 error module", NULL},
            {"#!/bin/bash -e\nm=python/anaconda2\nmodule purge\nmodule add $m\ntrue\n",
             "4 error module", "anaconda3"},
            {STRICT "load() { module load none; }\nload\ntrue\n", "3 error module", NULL},
            {STRICT "module purge && module load none\ntrue\n", "3 warning module", NULL},
            {STRICT "source env.sh\nmodule load none\n", "4 warning module", NULL},
            {STRICT "[ -e done ] && exit 0\nmodule load none\n", "4 warning module", NULL},
            {STRICT "set +e\nmodule load none\ntrue\n", "4 warning module", NULL},
            {STRICT "module load none | cat\n(module load none) || true\nmodule load none &\n",
             "3 warning module, 5 warning module", NULL},
            {STRICT "module load tensorflow/2.17 python\nml -none\nmodule unload none\nmodule "
                    "try-load none\n",
             "", NULL},
            {STRICT "module load none || module load tensorflow\nif module load none; then :; "
                    "fi\n! module load none\n",
             "", NULL},
            {STRICT "module use ~/mine\nmodule load none\n", "", NULL},
            {STRICT "export MODULEPATH=/mine\nmodule load none\n", "", NULL},
            {STRICT "module load $1 \"$(cat name)\"\n", "", NULL},
            {STRICT "m=none\nif true; then m=tensorflow; fi\nmodule load $m\n", "", NULL},
            {STRICT "m=none\nsource names.sh\nmodule load $m\n", "", NULL},
            {STRICT "m=none\n: ${m:=x}; for m in tensorflow; do :; done\nmodule load $m\n", "",
             NULL},
            {STRICT "module() { :; }\nmodule load none\n", "", NULL},
            {STRICT
             "f() { return 0; module load none; }\nf\nwhile read -r x; do module load none; done\n",
             "", NULL},
            {STRICT "exec true\nmodule load none\n", "", NULL},
            {0}});
    expect_all(
        "scholar",
        (const JobRecords[]){
            {SPARK "module load modtree/spark cuda/12.9.1 cuda/13 gcc/14.2.0 r use.own mine\n", "",
             NULL},
            {SPARK "module load cuda/11.8\n", "3 error module", "cuda/1"},
            {SPARK "set -e\nmodule load modtree/all\n", "4 error module", "load modtree/spark"},
            {0}});
}

static void test_shells(void)
{
    expect_all("jade2",
               (const JobRecords[]){
                   {"#!/bin/sh\nsource env.sh\n[[ -e x ]] && true\ntrue &>log\n",
                    "2 warning shell, 3 warning shell, 4 warning shell", NULL},
                   {"#!/bin/sh\nmodule load tensorflow\ntrue\n", "2 warning shell", "#!/bin/bash"},
                   {"#!/bin/sh\necho ${a/b/c}\ntrue\n", "2 error shell", "Bad substitution"},
                   {"#!/bin/sh\ncat <<<x\n", "2 error shell", NULL},
                   {"#!/bin/sh\n. /etc/profile\nmodule load tensorflow\nf() { local "
                    "a=${1:-x}${b#*/}${#c}; }\nf\n",
                    "", NULL},
                   {"#!/bin/sh\nbash -c 'a=(1); [[ 1 ]]'\necho $((1 + 2))\n", "", NULL},
                   {"#!/bin/sh\n[ -n \"$BASH_VERSION\" ] || exec bash \"$0\"\na=(1)\n", "", NULL},
                   {BASH "if true; then\necho\n", "3 error syntax", NULL},
                   {BASH "shopt -s extglob\nls !(a)\nexit\nnotes (not code\n", "", NULL},
                   {STRICT "conda activate x\n", "3 warning conda", "module load python/anaconda3"},
                   {BASH "module purge\nconda init\nconda activate x\n", "4 warning conda", NULL},
                   {BASH "module load python/anaconda3\nconda activate x\n", "", NULL},
                   {BASH "eval \"$(conda shell.bash hook)\"\nconda activate x\n", "", NULL},
                   {BASH ". ~/conda/etc/profile.d/conda.sh\nconda activate x\n", "", NULL},
                   {"#!/bin/bash -l\nconda activate x\n", "", NULL},
                   {0}});
}

static void test_steps(void)
{
    expect_all(
        "rocky",
        (const JobRecords[]){
            {BASH "#SBATCH -N 2\nsrun -N 3 true\n", "3 error step", "--nodes=3"},
            {BASH "#SBATCH -n 4\nsrun -c 2 true\ntrue\n", "3 warning step", "8 cores"},
            {BASH "#SBATCH --gres=gpu:1\ntime srun --gres=gpu:h200:2 true\n", "3 error step",
             "2 GPUs"},
            {BASH "#SBATCH --mem=1G\nsrun --mem=2G true\n", "3 error step", "memory"},
            {BASH "#SBATCH --gres=gpu:1\nsrun -n 14 true\n", "", NULL},
            {BASH "#SBATCH -n 1 -c 8\nsrun -n 8 true\n", "", NULL},
            {BASH "#SBATCH -N 2 --ntasks-per-node=4\nsrun -n 8 true\nsrun -N 1 -n 1 -c 4 true\n",
             "", NULL},
            {BASH "#SBATCH --exclusive\nsrun -n 100 --gres=gpu:8 true\n", "", NULL},
            {BASH "#SBATCH --mem=0\nsrun -O -n 8 true\nsrun -n $N true\nsrun $OPTIONS -n 8 "
                  "true\nsrun --mem=9G echo -n 8\n",
             "", NULL},
            {BASH "srun -n 8 $OPTIONS true\n", "", NULL},
            {0}});
}

static void test_downloads(void)
{
    expect_all(
        "rocky",
        (const JobRecords[]){
            {BASH "git clone git@code.example.org:a/b\n", "2 warning network", "code.example.org"},
            {BASH "url=" URL "\ncurl -s $url | tar x\n", "3 warning network", "curl"},
            {BASH "python3 -m pip install -U torch\n", "2 warning network",
             "tarn net request pypi"},
            {BASH "srun apptainer exec docker://ubuntu:24.04 true\n", "2 warning network",
             "docker.io"},
            {BASH "conda create -n x python\nhf download gpt2\n",
             "2 warning network, 3 warning network", NULL},
            {BASH "pip install --no-index torch\npip install -e .\npip install a.whl\npip list\n",
             "", NULL},
            {BASH
             "curl http://localhost:8000 http://rg01/ http://10.0.0.1/ $URL\ngit clone ../here\n",
             "", NULL},
            {BASH "echo " URL "\npython train.py --cite " URL "\n[ -e x ] || wget " URL "\n", "",
             NULL},
            {0}});
    expect_all("jade2", (const JobRecords[]){{BASH "wget " URL "\n", "", NULL}, {0}});
}

static void test_leftovers(void)
{
    expect_all("rocky",
               (const JobRecords[]){
                   {BASH "cd $SLURM_TMPDIR\nseq 9 >results\necho done\n", "3 warning tmpdir",
                    "$SLURM_TMPDIR/results"},
                   {BASH "cp -r $SCRATCH/in $SLURM_TMPDIR\npython a.py $SLURM_TMPDIR/in "
                         "--output-dir=${SLURM_TMPDIR}/out\n",
                    "3 warning tmpdir", NULL},
                   {BASH "w=$SLURM_TMPDIR/w\nseq 9 | tee $w/a >$w/b\ncp $w/a ~\n",
                    "3 warning tmpdir", "w/b"},
                   {BASH "seq 9 >$SLURM_TMPDIR/a\ncp $SLURM_TMPDIR/* ~\n", "", NULL},
                   {BASH "cd $SLURM_TMPDIR\nseq 9 >a\ntar cf $SCRATCH/a.tar .\n", "", NULL},
                   {BASH "seq 9 >$SLURM_TMPDIR/a\nsort <$SLURM_TMPDIR/a >sorted\n", "", NULL},
                   {BASH "seq 9 >$SLURM_TMPDIR/a\ncd $SLURM_TMPDIR && mv a ~\n", "", NULL},
                   {BASH "trap 'cp -r $SLURM_TMPDIR ~' EXIT\nseq 9 >$SLURM_TMPDIR/a\n", "", NULL},
                   {BASH "seq 9 >$SLURM_TMPDIR/a\necho \"$(wc -l $SLURM_TMPDIR/a)\"\n", "", NULL},
                   {BASH "tar xf in.tar -C $SLURM_TMPDIR\npython a.py --data $SLURM_TMPDIR >log\n",
                    "", NULL},
                   {BASH "cd $SLURM_TMPDIR\ncd $SLURM_SUBMIT_DIR\nseq 9 >a\n", "", NULL},
                   {0}});
}

static void test_unstarted_tasks(void)
{
#define TASKS BASH "#SBATCH --ntasks-per-node=4\n"
#define NODES BASH "#SBATCH -N 2\n"
    expect_all(
        "rocky",
        (const JobRecords[]){
            {TASKS "source .venv/bin/activate\npython3 -u fit.py | tee log\n", "2 warning tasks",
             "write srun before python3"},
            {BASH "#SBATCH -n 16\n./solver in.dat\n", "2 warning tasks", "--cpus-per-task=16"},
            {TASKS "export WORLD_SIZE=$SLURM_NTASKS\npython fit.py\n", "2 warning tasks", NULL},
            {NODES "export A=$(scontrol show hostnames | head -1)\ntorchrun --nnodes=2 fit.py\n",
             "2 warning tasks", "runs on the first alone"},
            {TASKS "python prepare.py\nif true; then srun python fit.py; fi\n", "", NULL},
            {TASKS "run() { mpirun \"$@\"; }\nrun ./solver\n", "", NULL},
            {TASKS "$LAUNCHER python fit.py\n", "", NULL},
            {TASKS "python fit.py --launcher 'srun -n 4'\n", "", NULL},
            {TASKS "torchrun --nproc-per-node=4 fit.py\n", "", NULL},
            {TASKS "python -m torch.distributed.run fit.py\n", "", NULL},
            {TASKS "for i in 1 2 3 4; do python fit.py $i & done\nwait\n", "", NULL},
            {TASKS "python pool.py --workers $SLURM_NTASKS\n", "", NULL},
            {TASKS "export OMP_NUM_THREADS=4\n./solver\n", "", NULL},
            {TASKS "orca water.inp\n", "", NULL},
            {NODES "bash launch.sh\n", "", NULL},
            {NODES "source launch.sh\npython report.py\n", "", NULL},
            {NODES "hostname\n", "", NULL},
            {BASH "#SBATCH -n 1 -c 8\npython fit.py\n", "", NULL},
            {0}});
}

static void test_signals(void)
{
#define TO_STEPS BASH "#SBATCH --signal=SIGUSR1@300\n"
#define TO_SCRIPT BASH "#SBATCH --signal=B:10@300\n"
    expect_all("rocky",
               (const JobRecords[]){
                   {TO_STEPS "python fit.py\n", "2 warning signal", "reaches nobody"},
                   {BASH "#SBATCH --signal=R:TERM\n./solver\n", "2 warning signal", "nobody"},
                   {TO_STEPS "trap save USR1\nsrun a &\nwait\n", "2 warning signal", "never runs"},
                   {TO_SCRIPT "srun python fit.py\n", "2 warning signal", "no trap"},
                   {TO_SCRIPT "trap save SIGUSR1\npython fit.py\n", "4 warning signal", "too late"},
                   {TO_STEPS "srun python fit.py\n", "", NULL},
                   {TO_STEPS "trap '' USR1\nsrun python fit.py\n", "", NULL},
                   {TO_SCRIPT "exec python fit.py\n", "", NULL},
                   {TO_SCRIPT "trap 'kill -USR1 $!' USR1\npython fit.py &\nwait\n", "", NULL},
                   {TO_SCRIPT "trap stop USR1\nfor i in 1 2; do python a.py; done\n", "", NULL},
                   {TO_SCRIPT "source traps.sh\npython fit.py &\nwait\n", "", NULL},
                   {BASH "#SBATCH --signal=B:TERM@60\npython fit.py\n", "", NULL},
                   {0}});
}

static void test_visible_devices(void)
{
#define GPUS BASH "#SBATCH --gres=gpu:2\n"
#define DEVICES "CUDA_VISIBLE_DEVICES"
    expect_all("rocky",
               (const JobRecords[]){
                   {GPUS "export " DEVICES "=4,5\n", "3 warning gpu", "it has 2 on a node"},
                   {GPUS "card=7\n" DEVICES "=$card python a.py\n", "4 warning gpu", DEVICES "=7"},
                   {GPUS "env " DEVICES "=\"0,1,2\" python a.py\n", "3 warning gpu", NULL},
                   {GPUS "export " DEVICES "=0\n", "3 warning gpu", "hides some"},
                   {BASH "export " DEVICES "=0\n", "2 warning gpu", "--gpus=1"},
                   {GPUS "export " DEVICES "=1,0\n", "", NULL},
                   {GPUS DEVICES "=0 python a.py &\n" DEVICES "=1 python b.py\n", "", NULL},
                   {GPUS "[ -n \"$SLURM_JOB_ID\" ] || export " DEVICES "=3\n", "", NULL},
                   {GPUS "export " DEVICES "=${" DEVICES ":-3}\n", "", NULL},
                   {BASH "export " DEVICES "=-1\n" DEVICES "= python a.py\n", "", NULL},
                   {BASH "#SBATCH --exclusive --gpus=1\nexport " DEVICES "=5\n", "", NULL},
                   {0}});
}

static void test_script_directory(void)
{
    expect_all(
        "rocky",
        (const JobRecords[]){
            {BASH "cd \"$(dirname \"$0\")/..\"\n", "2 warning path", "$SLURM_SUBMIT_DIR"},
            {BASH ". ${BASH_SOURCE%/*}/env.sh\n", "2 warning path", NULL},
            {BASH "me=$(realpath $0)\ntop=`dirname $me`\npython $top/a.py\n", "3 warning path",
             NULL},
            {BASH "export PYTHONPATH=$(dirname $0)\n", "2 warning path", NULL},
            {BASH "top=$(dirname $0)\necho $top\n", "", NULL},
            {BASH "cd ${SLURM_SUBMIT_DIR:-$(dirname $0)}\n", "", NULL},
            {BASH "top=$(dirname $0)\n[ $SLURM_JOB_ID ] && top=$PWD\ncd $top\n", "", NULL},
            {BASH "if [ -z \"$SLURM_JOB_ID\" ]; then\n cd $(dirname $0)\nfi\n", "", NULL},
            {BASH "cp $0 runs/\nname=$(basename $0)\ncd $(dirname $1) # dirname $0\n", "", NULL},
            {BASH "cat >a.sh <<'END'\ncd $(dirname $0)\nEND\n", "", NULL},
            {0}});
}

static void test_other_shells(void)
{
    expect_all(
        "jade2",
        (const JobRecords[]){
            {BASH "source ~/.bashrc\nconda activate a\n", "3 warning conda", "returns early"},
            {BASH ". ~/.bashrc\n. ~/conda/etc/profile.d/conda.sh\nconda activate a\n", "", NULL},
            {"#!/bin/sh\necho ${a:1:2}; true\n", "2 error shell", NULL},
            {BASH "module load tensorflow\n. ~/.bashrc\nconda activate a\n", "4 warning conda",
             NULL},
            {BASH "module load python/anaconda3\n. ~/.bashrc\nconda activate a\n", "", NULL},
            {"#!/bin/zsh -l\n#SBATCH -t 5\nfor f (*.txt(N)) { print ${f:r} ${(U)f} }\n", "", NULL},
            {"#!/usr/bin/env zsh\nrepeat 3 do echo ${0:A:h}; done\n", "", NULL},
            {"#!/usr/bin/fish\nif test (count $argv) -gt 0\n set -x A 1\nend\n", "", NULL},
            {"#!/usr/bin/env fish\n#SBATCH -p nowhere\nbegin; end\n", "2 error request", NULL},
            {0}});
}

static void test_silence(void)
{
    expect_all(
        "jade2",
        (const JobRecords[]){
            {BASH
             "#SBATCH -p none  # tarn: ignore\n# tarn: ignore module, conda\nmodule load none\n",
             "", NULL},
            {BASH "# tarn: ignore conda\nmodule load none\nmodule load more\n",
             "3 warning module, 4 error module", NULL},
            {BASH "module load none\nsrun -N2 true\n# tarn: ignore-file module\n", "3 error step",
             NULL},
            {0}});
}

static void test_times(void)
{
    static const struct {
        const char *text;
        gint64 minutes;
    } times[] = {{"90", 90},      {"1:30", 2},       {"1:30:00", 90},         {"2-3", 3060},
                 {"2-3:4", 3064}, {"2-3:4:5", 3065}, {"0", VALUES_UNLIMITED}, {"1:", -1},
                 {"1:2-3", -1},   {"1h", -1}};
    for (guint i = 0; i < G_N_ELEMENTS(times); i++)
        g_assert_cmpint(values_minutes(times[i].text), ==, times[i].minutes);
}

/* Whatever the header holds, each remark is one line about a line that exists. */
static void test_scrambled(void)
{
    static const char *const pieces[] = {"\n#SBATCH ",
                                         "\n#SBATCH ",
                                         "\n#SBATCH ",
                                         "\n",
                                         " ",
                                         "=",
                                         "-",
                                         "--",
                                         "\"",
                                         "'",
                                         "\\",
                                         "#",
                                         ":",
                                         ",",
                                         "hetjob",
                                         "--gres=gpu",
                                         "--gpus",
                                         "--gpus-per-task=",
                                         "--time=",
                                         "-N",
                                         "-n",
                                         "-c",
                                         "-p",
                                         "--mem",
                                         "--array=",
                                         "-C",
                                         "-w",
                                         "spark-batch",
                                         "0",
                                         "1",
                                         "99999999999999999999",
                                         "[",
                                         "%",
                                         "$x",
                                         "–",
                                         "\r",
                                         "\x1b",
                                         "\xff"};
    g_autoptr(Site) site = load("scholar");
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (guint round = 0; round < 1500; round++) {
        g_autoptr(GString) script = g_string_new("#!/usr/bin/python3\n#SBATCH -p spark-batch ");
        guint lines = 2;
        for (guint i = g_rand_int_range(random, 1, 12); i > 0; i--) {
            const char *piece = pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))];
            g_string_append(script, piece);
            lines += *piece == '\n';
        }
        g_autoptr(GPtrArray) findings = check(site, script->str, script->len, WORDS(NULL), NULL);
        for (guint i = 0; i < findings->len; i++) {
            g_autofree char *line = check_finding_format(findings->pdata[i], "job.sh");
            g_assert_true(g_utf8_validate(line, -1, NULL) && !strpbrk(line, "\n\r\x1b"));
            g_assert_cmpuint(((const CheckFinding *)findings->pdata[i])->line, <=, lines);
        }
    }
}

/* Functions that each call the next twice, and a chain too deep to follow. */
static void test_bounds(void)
{
    g_autoptr(Site) site = load("jade2");
    g_autoptr(GString) script = g_string_new(BASH);
    for (guint i = 0; i < 60; i++)
        g_string_append_printf(script, "f%u() { a=$a$a$a; f%u; f%u; }\n", i, i + 1, i + 1);
    g_string_append(script, "a=x\nf0\n");
    for (guint i = 0; i < 300; i++)
        g_string_append(script, "true && ");
    g_string_append(script, "true\n");
    expect(site, &(JobRecords){script->str, "", NULL}, WORDS(NULL), NULL);
}

/* Returns the number of findings that say that a conda environment is missing, on the cluster. */
static guint count_missing_environments(const char *commands)
{
    g_autoptr(Site) site = load("rocky");
    g_autofree char *module = rules_find_conda_module(site);
    g_autofree char *script = g_strdup_printf(BASH "module load %s\n%s\n", module, commands);
    g_autoptr(Machine) machine = machine_new();
    g_auto(CheckContext) context = {
        site, machine, .is_live = TRUE,
        .answers = json_pack("{sn sn sn sn}", "rights", "partitions", "reservations", "backlog")};
    g_autoptr(GPtrArray) findings = check_script(
        &context, &(CheckInput){"job.sh", script, strlen(script), WORDS(NULL), .env = NULL});
    guint count = 0;
    for (guint i = 0; i < findings->len; i++)
        count += strstr(((const CheckFinding *)findings->pdata[i])->message,
                        "no conda environment") != NULL;
    return count;
}

static void test_conda_environments(void)
{
    g_autofree char *mine = g_build_filename(g_get_home_dir(), ".conda/envs_x86_64/mine", NULL);
    g_assert_cmpint(g_mkdir_with_parents(mine, 0700), ==, 0);
    g_assert_cmpuint(count_missing_environments("conda activate nosuch"), ==, 1);
    g_assert_cmpuint(count_missing_environments("conda activate mine"), ==, 0);
    g_assert_cmpuint(count_missing_environments("conda activate base"), ==, 0);
    g_assert_cmpuint(count_missing_environments("conda create -n new; conda activate new"), ==, 0);
    g_assert_cmpuint(count_missing_environments(". /a/conda.sh; conda activate theirs"), ==, 0);
}

int main(int argc, char **argv)
{
    g_auto(Plot) home = tree_new();
    g_setenv("HOME", home.path, TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/check/conda-environments", test_conda_environments);
    g_test_add_func("/check/file", test_file);
    g_test_add_func("/check/directives", test_directives);
    g_test_add_func("/check/requests", test_requests);
    g_test_add_func("/check/unlike-gpus", test_unlike_gpus);
    g_test_add_func("/check/never-starting", test_never_starting);
    g_test_add_func("/check/shaping", test_shaping);
    g_test_add_func("/check/share-keeps-its-type", test_share_keeps_its_type);
    g_test_add_func("/check/precedence", test_precedence);
    g_test_add_func("/check/modules", test_modules);
    g_test_add_func("/check/shells", test_shells);
    g_test_add_func("/check/steps", test_steps);
    g_test_add_func("/check/downloads", test_downloads);
    g_test_add_func("/check/leftovers", test_leftovers);
    g_test_add_func("/check/unstarted-tasks", test_unstarted_tasks);
    g_test_add_func("/check/signals", test_signals);
    g_test_add_func("/check/visible-devices", test_visible_devices);
    g_test_add_func("/check/script-directory", test_script_directory);
    g_test_add_func("/check/other-shells", test_other_shells);
    g_test_add_func("/check/silence", test_silence);
    g_test_add_func("/check/times", test_times);
    g_test_add_func("/check/scrambled", test_scrambled);
    g_test_add_func("/check/bounds", test_bounds);
    return g_test_run();
}
