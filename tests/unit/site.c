#include "lib/base/duration.h"
#include "lib/base/files.h"
#include "lib/base/json_objects.h"
#include "lib/base/size.h"
#include "lib/base/words.h"
#include "lib/render/fabric_conf.h"
#include "lib/render/rendered_file.h"
#include "lib/site/hooks.h"
#include "lib/site/site_load.h"

#include <string.h>

#define HEAD "version: 1\nname: lab\nnodes:\n"
/* Line 4. What follows it starts on line 5. */
#define NODES HEAD "  g: {names: 'g[1-2]', cores: 8, memory: 64 GB, gpus: 4}\n"
#define PARTITION(settings) NODES "scheduling:\n  partitions:\n    p: {" settings "}\n"
#define GROUP(settings) HEAD "  g: {cores: 8, memory: 1G, " settings "}\n"
#define SLICED(settings) GROUP("gpus: {count: 1, " settings "}")
#define FABRIC(settings) GROUP("fabric: {type: roce, " settings "}")
#define MOUNT(settings) NODES "storage: {home: {mount: " settings "}}\n"

typedef struct {
    const char *name;
    const char *text;
    const char *place;
    const char *words;
} Mistake;

static const Mistake mistakes[] = {
    {"home-for-projects", NODES "storage: {home: {for: projects}}\n", "5:", "always for people"},
    {"long-warning", NODES "storage: {scratch: {purge_after: 5d, purge_warning: 1w}}\n",
     "5:", "shorter"},
    {"one-ceph-key", MOUNT("{type: cephfs, source: 'm:/', options: name=a, quota_options: name=a}"),
     "5:", "another CephFS key"},
    {"quota-secret", MOUNT("{type: cephfs, source: 'm:/', quota_options: secret=a}"),
     "5:", "secretfile"},
    {"repository-password", NODES "backup: {repository: 'rest:https://u:p@h/'}\n",
     "5:", "password"},
    {"repository-in-itself",
     NODES "storage: {home: {backup: daily}}\nbackup: {repository: /home/b}\n",
     "6:", "into itself"},
    {"portal-on-80", NODES "portal: {address: 'a.org:80'}\n", "5:", "port 80"},
    {"portal-with-a-path", NODES "portal: {address: 'https://a.org/x; y'}\n", "5:", "host name"},
    {"key-alone", NODES "portal: {key: /etc/k}\n", "5:", "certificate"},
    {"acme-without-a-name", NODES "portal: {acme: {email: a@b.org}}\n", "5:", "public name"},
    {"acme-wildcard", NODES "portal: {address: a.org, app_domain: b.org, acme: {email: a@b.org}}\n",
     "5:", "wildcard"},
    {"app-ports-backwards", NODES "portal: {app_ports: 9000-8000}\n", "5:", "cannot have"},
    {"portal-among-apps", NODES "portal: {address: 'a.org:20001'}\n", "5:", "among"},
    {"sso-on-a-free-port", NODES "portal: {sso: {proxy: 'http://127.0.0.1:4180'}}\n",
     "5:", "sign in as anyone"},
    {"menu-partition", NODES "portal: {menus: {A: {apps: jupyter, partitions: man}}}\n",
     "5:", "did you mean 'main'?"},
    {"empty", "# nothing\n", "1:1", "tarn init"},
    {"not-a-map", "hello\n", "1:1", "keys and values"},
    {"syntax", NODES "a: [1\nb: 2: 3\n", "6:", "not valid YAML"},
    {"tab", HEAD "  g:\n\tcores: 8\n", "5:", "spaces"},
    {"range-in-braces", HEAD "  g: {names: g[1-2], cores: 8}\n", "4:", "quotes"},
    {"no-break-space", "version:\u00a01\nname: lab\n", "1:", "no-break space"},
    {"fence", "```yaml\n" NODES "```\n", "1:1", "remove the ```"},
    {"not-utf8", NODES "# caf\xe9\n", "5:6", "UTF-8"},
    {"two-documents", NODES "---\na: 1\n", "6:1", "second document"},
    {"repeated-key", NODES "name: other\n", "5:1", "given twice"},
    {"unknown-key", NODES "schedulng: {}\n", "5:1", "did you mean 'scheduling'?"},
    {"misspelt-needed-key", HEAD "  g: {cors: 8, memory: 1G}\n", "4:7", "did you mean 'cores'?"},
    {"missing-key", HEAD "  g: {cores: 8}\n", "4:6", "has no 'memory'"},
    {"missing-value", HEAD "  g:\n    cores:\n    memory: 1G\n", "5:5", "missing"},
    {"unknown-alias", NODES "storage: *x\n", "5:", "anchor 'x'"},
    {"alias-of-itself", NODES "storage: &x {a: *x}\n", "5:", "anchor 'x'"},
    {"newer-version", "version: 2\nname: a\nnodes: {g: {cores: 1, memory: 1G}}\n", "1:10", "newer"},
    {"no-nodes", HEAD, "3:1", "no nodes"},
    {"bare-size", HEAD "  g: {cores: 8, memory: 512}\n", "4:25", "'512' is ambiguous"},
    {"tiny-memory", HEAD "  g: {cores: 8, memory: 64 KB}\n", "4:25", "too small"},
    {"bare-time", NODES "scheduling: {max_time: 1:30}\n", "5:24", "'1:30' is ambiguous"},
    {"overlap", NODES "  h: {names: 'G[2-3]', cores: 8, memory: 1G}\n", "5:", "already has G2"},
    {"too-many-nodes", NODES "  h: {names: 'h[1-19999]', cores: 8, memory: 1G}\n", "5:", "20,000"},
    {"uneven-sockets", HEAD "  g: {cores: 9, sockets: 2, memory: 1G}\n", "4:14", "drain"},
    {"numeric-type", HEAD "  g: {cores: 8, memory: 1G, gpus: {type: 4090, count: 1}}\n", "4:42",
     "rtx4090"},
    {"line-in-a-name", NODES "projects: [\"a\\nProlog=/x\"]\n", "5:", "cannot be a name"},
    {"nul-in-a-name", NODES "projects: [\"a\\0b\"]\n", "5:", "cannot be a name"},
    {"line-in-a-path", NODES "storage: {a: {path: \"/a\\nb\"}}\n", "5:", "plain absolute"},
    {"system-path", NODES "storage: {a: {path: /data/../etc}}\n", "5:21", "system"},
    {"disk-in-tmp", HEAD "  g: {cores: 8, memory: 1G, local_disk: /tmp}\n", "4:41", "own"},
    {"disk-is-shared", HEAD "  g: {cores: 8, memory: 1G, local_disk: /scratch/x}\n", "4:41",
     "overlaps"},
    {"nested-areas", NODES "storage: {a: {path: /home/a}}\n", "5:11", "overlap"},
    {"empty-partition", PARTITION("nodes: []"), "7:16", "wait for ever"},
    {"unknown-node", PARTITION("nodes: 'g[1-3]'"), "7:", "called 'g3'"},
    {"idle-node", PARTITION("nodes: g1"), "4:3", "no partition has g2"},
    {"unknown-account", PARTITION("accounts: [generl]"), "7:20", "'general'"},
    {"gpu-limit", PARTITION("max_gpus_per_job: 9"), "7:27", "has 8 GPUs"},
    {"node-limit", PARTITION("max_nodes_per_job: 3"), "7:28", "has 2 nodes"},
    {"zero-limit", PARTITION("max_running_per_user: 0"), "7:31", "too small"},
    {"whole-nodes", PARTITION("max_gpus_per_job: 1, whole_nodes: yes"), "7:27", "no job could"},
    {"long-default", PARTITION("default_time: 2h, max_time: 1h"), "7:23", "longer than the 1h"},
    {"two-defaults", PARTITION("default: true") "    q: {default: true}\n", "8:5", "both"},
    {"site-default", NODES "scheduling: {default_time: 2d, by_walltime: [1d]}\n", "5:28", "longer"},
    {"cap", NODES "scheduling: {max_gpus_per_user: 9}\n", "5:33", "has 8 GPUs"},
    {"idle-order", NODES "scheduling: {idle_gpus: {warn_after: 1h, end_after: 30m}}\n", "5:53",
     "no longer than 'warn_after'"},
    {"all-kept", NODES "scheduling: {keep_for_short_jobs: {gpus: 8, max_time: 1h}}\n", "5:42",
     "for ever"},
    {"kept-with-limits",
     PARTITION("max_running_per_user: 1") "  keep_for_short_jobs: {gpus: 1, max_time: 1h}\n", "7:5",
     "one set of limits"},
    {"head-address", NODES "head: {address: 192.0.2.1/24}\n", "5:17", "without /24"},
    {"login-is-a-node", NODES "login: {names: G1}\n", "5:16", "already has a machine"},
    {"login-is-the-head", NODES "head: {name: h}\nlogin: {names: h}\n", "6:16", "already has"},
    {"too-many-logins", NODES "login: {names: 'l[1-101]'}\n", "5:", "up to 100"},
    {"mount-word", MOUNT("exsting"), "5:25", "did you mean 'existing'?"},
    {"mount-without-source", MOUNT("{type: nfs}"), "5:25", "has no 'source'"},
    {"mount-source-as-option", MOUNT("{type: nfs, source: '-o:/x'}"), "5:", "cannot take"},
    {"mount-secret", MOUNT("{type: cephfs, source: 'm:/', options: 'name=a,secret=b'}"),
     "5:", "secretfile"},
    {"login-address-as-url", NODES "login: {address: 'ssh://a'}\n", "5:19", "cluster.example.org"},
    {"relay-port", NODES "mail: {relay: 'a:70000'}\n", "5:16", "no port 70000"},
    {"mail-user-alone", NODES "mail: {relay: a, user: b}\n", "5:24", "go together"},
    {"mail-header", NODES "mail: {from: \"a@b\\nBcc: c@d\"}\n", "5:", "cluster@example.org"},
    {"webhook-with-quote", NODES "mail: {webhook: 'https://a/\"'}\n", "5:18", "not a URL"},
    {"sign-up-without-accounts", NODES "people: {accounts: Existing, sign_up: yes}\n", "5:39",
     "tarn project join"},
    {"slurm-clash", NODES "slurm: {SelectType: select/linear}\n", "5:9", "SelectType"},
    {"slurm-unknown", NODES "slurm: {KilWait: 60}\n", "5:9", "KillWait"},
    {"fast-core-too-high", GROUP("fast_cores: 4-8"), "4:41", "within cores 0-7"},
    {"fast-cores-backwards", GROUP("fast_cores: 5-4"), "4:41", "not a range"},
    {"fast-cores-in-words", GROUP("fast_cores: half"), "4:41", "5-9,15-19"},
    {"all-cores-fast", GROUP("fast_cores: [0-3, 4-7]"), "4:41", "not all"},
    {"too-many-blocks", HEAD "  g: {cores: 65, memory: 1G, fast_cores: 0}\n", "4:42", "64"},
    {"gpu-socket-count", GROUP("gpus: {count: 2, sockets: [0]}"), "4:55", "each of the 2"},
    {"gpu-socket-absent", GROUP("gpus: {count: 2, sockets: [0, 1]}"), "4:59", "no socket 1"},
    {"mig-without-type", SLICED("mig: 1g.10gb"), "4:", "these GPUs have none"},
    {"mig-in-words", SLICED("type: h100, mig: seven"), "4:", "7x1g.10gb"},
    {"mig-counted-twice", SLICED("type: h100, mig: 2x1g.10gbx3"), "4:", "not a number of MIG"},
    {"mig-variant", SLICED("type: h100, mig: 1g.10gb+me"), "4:", "variant"},
    {"mig-on-a6000", SLICED("type: a6000, mig: 1g.10gb"), "4:", "the a6000 has no MIG"},
    {"mig-on-l40s", SLICED("type: l40s, mig: 1g.10gb"), "4:", "the l40s has no MIG"},
    {"mig-eight", SLICED("type: h100, mig: 8x1g.10gb"), "4:", "8 parts, and one h100 has 7"},
    {"mig-five-on-a30", SLICED("type: a30, mig: 5x1g.6gb"), "4:", "one a30 has 4"},
    {"mig-unknown-type", SLICED("type: z9, mig: 3x3g.1gb"), "4:", "too many slices"},
    {"mig-over-memory", SLICED("type: z9, memory: 40 GB, mig: 7x1g.10gb"), "4:", "take 70 GB"},
    {"mig-of-another-edition", SLICED("type: h100, memory: 80 GB, mig: 1g.12gb"),
     "4:", "no MIG profile 1g.12gb"},
    {"mig-of-another-type", SLICED("type: h100, mig: 1g.5gb"), "4:", "has 1g.10gb, 1g.20gb"},
    {"mig-no-such-shape", SLICED("type: h200, mig: 5g.71gb"), "4:", "no MIG profile 5g.71gb"},
    {"mig-no-placement", SLICED("type: h100, mig: [2x3g.40gb, 1g.10gb]"), "4:", "no placement"},
    {"mig-on-a-small-a100", SLICED("type: a100, memory: 40 GB, mig: 7x1g.10gb"),
     "4:", "no placement"},
    {"no-adapters", FABRIC("adapters: []"), "4:", "no adapters"},
    {"adapter-twice", FABRIC("adapters: ['a[0-1]', a1]"), "4:", "'a1' is given twice"},
    {"adapter-with-port", FABRIC("adapters: 'mlx5_0:1'"), "4:", "no port"},
    {"too-many-adapters", FABRIC("adapters: 'a[0-32]'"), "4:", "up to 32"},
    {"speed-in-bytes", FABRIC("adapters: a, speed: 50 GB/s"), "4:", "bytes"},
    {"bare-speed", FABRIC("adapters: a, speed: 400"), "4:", "400 Gb/s"},
    {"class-without-roce", GROUP("fabric: {type: infiniband, adapters: a, traffic_class: 106}"),
     "4:", "for RoCE"},
    {"line-in-an-interface", NODES "network: {interface: \"eth0\\nX=1\"}\n",
     "5:", "network interface"},
    {"two-switches", NODES "network: {switches: {a: g, b: g2}}\n", "5:31", "'a' already has g2"},
    {"empty-switch", NODES "network: {switches: {a: []}}\n", "5:25", "no nodes"},
    {"switch-with-stranger", NODES "network: {switches: {a: g3}}\n", "5:25", "called 'g3'"},
};

static char *report_on(const char *text, guint *count)
{
    g_autoptr(Findings) findings = findings_new("site");
    g_autoptr(Site) site = site_parse(text, strlen(text), findings);
    g_assert_null(site);
    *count = findings->count;
    return findings_format(findings);
}

static void one_mistake_gives_one_error(gconstpointer data)
{
    const Mistake *mistake = data;
    guint count = 0;
    g_autofree char *report = report_on(mistake->text, &count);
    g_autofree char *start = g_strconcat("site:", mistake->place, NULL);
    if (count != 1 || !g_str_has_prefix(report, start) || !strstr(report, mistake->words))
        g_error("expected %s and \"%s\" in:\n%s", start, mistake->words, report);
}

static void all_errors_come_in_order(void)
{
    guint count = 0;
    g_autofree char *report =
        report_on("version: 1\r\nscheduling: {max_time: 5}\r\nname: lab\r\nnodes:\r\n"
                  "  g: {cores: 8, memory: 1G, colour: réd}\r\n",
                  &count);
    g_assert_cmpstr(report, ==,
                    "site:2:24: error: '5' is ambiguous: a number in it has no unit\n"
                    "    2 | scheduling: {max_time: 5}\n"
                    "      |                        ^\n"
                    "      = write it like 90m, 3h, 7d or 1-12:00:00\n"
                    "site:5:29: error: unknown key 'colour' in node group 'g'\n"
                    "    5 |   g: {cores: 8, memory: 1G, colour: réd}\n"
                    "      |                             ^\n"
                    "      = choose from: names, architecture, cores, sockets, threads_per_core, "
                    "fast_cores, memory, gpus, fabric, local_disk, local_disk_size, packages, "
                    "owner, features\n");
}

static void assert_refused(const GString *text, const char *words)
{
    guint count = 0;
    g_autofree char *report = report_on(text->str, &count);
    if (!strstr(report, words))
        g_error("expected \"%s\" in:\n%.500s", words, report);
}

static void limits(void)
{
    g_autoptr(GString) text = g_string_new(NODES "x: ");
    for (guint level = 1; level < 32; level++)
        g_string_insert(text, (gssize)(strlen(NODES "x: ") + level - 1), "[]");
    assert_refused(text, "unknown key 'x'");
    g_string_insert(text, (gssize)(strlen(NODES "x: ") + 31), "[]");
    assert_refused(text, "more than 32 levels");

    g_string_assign(text, "x: ");
    while (text->len < 900000)
        g_string_append_c(text, '[');
    assert_refused(text, "site:1:1028: error: values are nested");

    g_string_assign(text, "a0: &a0 [x]\n");
    for (guint level = 1; level < 30; level++)
        g_string_append_printf(text, "a%1$u: &a%1$u [*a%2$u, *a%2$u, *a%2$u]\n", level, level - 1);
    assert_refused(text, "aliases expand");

    g_string_assign(text, NODES);
    while (text->len <= 1 << 20)
        g_string_append(text, "# padding\n");
    assert_refused(text, "1 MB");
}

static Site *load(const char *text)
{
    g_autoptr(Findings) findings = findings_new("site");
    Site *site = site_parse(text, strlen(text), findings);
    if (!site)
        g_error("%s", findings_format(findings));
    return site;
}

static void files_as_people_save_them(void)
{
    g_autoptr(Site) site = load("\xEF\xBB\xBF---\r\nVersion: 1\r\n\r\nName: Lab\r\nnodes:\r\n"
                                "  a: &big\r\n    cores: 8\r\n    memory: 1.5 tb\r\n"
                                "    Local-Disk: /nvme/\r\n    architecture: ARM64\r\n"
                                "  b: {cores: 4, <<: *big, names: ['no', 'b[1-19998]']}\r\n"
                                "scheduling: {default time: 1-00:00:00}\r\n---\r\n");
    const NodeGroup *group = site_find_node(site, "no")->group;
    g_assert_cmpstr(site->name, ==, "lab");
    g_assert_cmpuint(site->nodes->len, ==, 20000);
    g_assert_cmpuint(group->cores, ==, 4);
    g_assert_cmpuint(group->memory, ==, 1536 * SIZE_GIB);
    g_assert_cmpstr(group->local_disk, ==, "/nvme");
    g_assert_cmpstr(group->architecture, ==, "aarch64");
    const Partition *main = site->partitions->pdata[0];
    g_assert_true(main->is_default);
    g_assert_cmpuint(main->default_time.value, ==, DURATION_DAY);
    g_assert_cmpuint(main->max_time.value, ==, 7 * DURATION_DAY);
}

static void machines_and_mounts(void)
{
    g_autoptr(Site) site = site_load(SOURCE_ROOT "/examples/department.yaml", NULL);
    g_assert_cmpstr(site->head_address, ==, "192.0.2.10");
    g_assert_cmpstr(site_find_machine(site, "LOGIN2"), ==, "login2");
    g_assert_null(site_find_node(site, "login2"));
    g_assert_cmpint(site_find_area(site, "scratch")->mount, ==, MOUNT_FROM_HEAD);
    g_assert_cmpint(site_find_area(site, "datasets")->mount, ==, MOUNT_EXISTING);
    const StorageArea *home = site_find_area(site, "home");
    g_assert_cmpint(home->mount, ==, MOUNT_NFS);
    g_assert_cmpstr(home->source, ==, "files.example.org:/export/home");
    g_assert_cmpstr(home->options, ==, "noatime");
    g_assert_true(words_contain(site->extras, "KillWait=60"));
}

static void fabrics_as_people_write_them(void)
{
    for (const char *const *speed = WORDS("200G", "200 Gbps", "200gb/s", "200 Gbit/s", "200GbE");
         *speed; speed++) {
        g_autofree char *text = g_strdup_printf(
            GROUP("fabric: {Type: InfiniBand, adapters: ['mlx5_[0-1]', ibP2s0], speed: %s, "
                  "isolated-rails: yes}"),
            *speed);
        g_autoptr(Site) site = load(text);
        const Fabric *fabric = &site_find_node(site, "g")->group->fabric;
        g_assert_cmpfloat(fabric->gigabits, ==, 200);
        g_autofree char *conf = render_nccl(fabric, NULL);
        g_assert_cmpstr(conf, ==,
                        RENDER_NCCL_MARK "NCCL_IB_HCA==mlx5_0:1,mlx5_1:1,ibP2s0:1\n"
                                         "NCCL_CROSS_NIC=0\n");
    }
}

/* The gres.conf of a node that is declared with 8 cores on 2 sockets, and reports these. */
static char *gres_conf_with(guint sockets, guint cores)
{
    g_autoptr(Site) site =
        load(GROUP("sockets: 2, fast_cores: [0, 1], gpus: {count: 2, sockets: [1, 0]}"));
    g_autoptr(Machine) machine = machine_new();
    machine->root = g_strdup("/state");
    machine->name = g_strdup("g");
    machine->architecture = g_strdup("x86_64");
    machine->head = g_strdup("g");
    Member *member = member_list_put(machine->members, "g", "192.0.2.1", "");
    member->sockets = sockets;
    member->cores = cores;
    member->threads_per_core = 1;
    g_autoptr(GPtrArray) files = render_files(site, machine);
    for (guint i = 0; i < files->len; i++) {
        const RenderedFile *file = files->pdata[i];
        if (g_str_has_suffix(file->path, "/gres.conf"))
            return g_strdup(file->text);
    }
    g_assert_not_reached();
}

static void real_processors_decide_the_layout(void)
{
    g_autofree char *as_declared = gres_conf_with(2, 8);
    g_assert_nonnull(strstr(as_declared, "/dev/nvidia0 Cores=4-7"));
    g_assert_true(g_regex_match_simple("Type=fast \\S+ Cores=0-1\n", as_declared, 0, 0));
    g_autofree char *more_cores = gres_conf_with(2, 12);
    g_assert_nonnull(strstr(more_cores, "/dev/nvidia0 Cores=6-11"));
    g_assert_null(strstr(more_cores, "Type=fast"));
    g_autofree char *one_socket = gres_conf_with(1, 8);
    g_assert_nonnull(strstr(one_socket, "/dev/nvidia1 Flags"));
}

static void edit(GString *text, GRand *random)
{
    static const char *const slips[] = {"",  ":",   " ",  "\n", "0", "-", "[",  "}",
                                        "'", "&a ", "*a", "é",  "#", ",", "\t", "{"};
    gssize at = g_rand_int_range(random, 0, (int)text->len - 4);
    g_string_erase(text, at, g_rand_int_range(random, 0, 4));
    g_string_insert(text, at, slips[g_rand_int_range(random, 0, G_N_ELEMENTS(slips))]);
}

/* Whatever slips an example has, it is either explained or can be rendered. */
static void slips_are_explained_or_harmless(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(Machine) machine = machine_new();
    machine->root = g_strdup("/state");
    machine->head = g_strdup("head");
    machine->name = g_strdup("head");
    machine->architecture = g_strdup("x86_64");
    machine->is_head = TRUE;
    guint valid = 0;
    guint rounds = 0;
    g_autoptr(GDir) examples = g_dir_open(SOURCE_ROOT "/examples", 0, NULL);
    for (const char *name; (name = g_dir_read_name(examples));) {
        g_autofree char *path = g_build_filename(SOURCE_ROOT "/examples", name, NULL);
        g_autofree char *original = files_peek(path);
        g_rand_set_seed(random, g_str_hash(name));
        for (guint round = 0; original && round < 400; round++, rounds++) {
            g_autoptr(GString) text = g_string_new(original);
            for (guint i = 0; i <= round % 3; i++)
                edit(text, random);
            g_autoptr(Findings) findings = findings_new("site");
            g_autoptr(Site) site = site_parse(text->str, text->len, findings);
            g_autofree char *report = findings_format(findings);
            g_assert_true(site ? !*report : strstr(report, ": error: ") != NULL);
            if (site)
                g_ptr_array_unref(render_files(site, machine));
            valid += site != NULL;
        }
    }
    g_assert_true(valid > 0 && valid < rounds);
}

/* The tests below try each key of the schema on the readers. This site sets no key that has a
 * default. Its two partitions keep either from being the default by itself. */
static const char plain_site[] =
    "{'version': 1, 'name': 'lab', 'nodes': {'g': {'cores': 8, 'memory': '1G',"
    " 'fabric': {'type': 'roce', 'adapters': 'a'}}},"
    " 'scheduling': {'partitions': {'p': {}, 'q': {}}}, 'portal': {'sso': {'proxy': '/run/s'}},"
    " 'software': {'cvmfs': {'repositories': {'soft.example.org': {}}}}}";

/* Returns the plain site with NAME in SECTION set to VALUE. A NULL VALUE leaves that key out. */
static char *site_with(const char *section, const char *name, const char *value)
{
    g_autofree char *text = g_strdelimit(g_strdup(plain_site), "'", '"');
    g_autoptr(json_t) root = json_loads(text, 0, NULL);
    g_autoptr(GPtrArray) steps = words_split(section, ".");
    json_t *map = root;
    for (const char *const *step = words_of(steps); *step; step++) {
        /* A tree must be named after an architecture, and all other maps take that name too. */
        const char *chosen =
            json_object_size(map) ? json_object_iter_key(json_object_iter(map)) : "x86_64";
        map = object_child(map, g_str_equal(*step, "*") ? chosen : *step);
    }
    if (g_str_equal(section, "nodes.*.gpus"))
        json_object_set_new(map, "count", json_string("1"));
    if (g_str_has_prefix(section, "hooks."))
        json_object_set_new(map, "script", json_string("a.sh"));
    if (value)
        json_object_set_new(map, name, json_string(value));
    return json_dumps(root, JSON_INDENT(1));
}

/* Returns the remedy of the finding whose message starts with START, or NULL if there is none. */
static char *remedy_for(const char *text, const char *start)
{
    g_autoptr(Findings) findings = findings_new("site");
    G_GNUC_UNUSED g_autoptr(Site) site = site_parse(text, strlen(text), findings);
    for (guint i = 0; i < findings->items->len; i++) {
        const Finding *finding = findings->items->pdata[i];
        if (g_str_has_prefix(finding->message, start))
            return g_strdup(finding->remedy);
    }
    return NULL;
}

static gboolean refuses(const SchemaKey *key, const char *value)
{
    g_autofree char *text = site_with(key->section, key->name, value);
    g_autofree char *start = g_strdup_printf("'%s' is ", value);
    g_autofree char *remedy = remedy_for(text, start);
    return remedy != NULL;
}

/* Returns NUMBER as a site file writes it for KEY. */
static char *value_text(const SchemaKey *key, guint64 number)
{
    if (key->kind == SCHEMA_FLAG)
        return g_strdup(number ? "true" : "false");
    if (key->kind == SCHEMA_CHOICE)
        return g_strdup(key->choices[number]);
    if (key->kind == SCHEMA_SIZE)
        return size_format(number);
    if (key->kind == SCHEMA_TIME)
        return duration_format(number);
    return g_strdup_printf("%" G_GUINT64_FORMAT, number);
}

static gboolean refuses_number(const SchemaKey *key, guint64 number)
{
    g_autofree char *value = value_text(key, number);
    return refuses(key, value);
}

/* The remedy for an unknown key lists the keys that the reader asks for. */
static void check_section_keys(const char *section)
{
    g_autofree char *text = site_with(section, "zzzzzzzzzzzz", "1");
    g_autofree char *remedy = remedy_for(text, "unknown key 'zzzzzzzzzzzz'");
    g_assert_nonnull(remedy);
    g_autoptr(GPtrArray) read = words_split(remedy + strlen("choose from:"), ", ");
    g_autoptr(GPtrArray) described = words_new();
    for (gsize i = 0; i < schema_key_count; i++)
        if (g_str_equal(schema_keys[i].section, section))
            words_add(described, "%s", schema_keys[i].name);
    words_sort(read);
    words_sort(described);
    g_assert_cmpstrv(words_of(read), words_of(described));
}

static void check_range(const SchemaKey *key)
{
    g_assert_false(refuses_number(key, key->minimum));
    g_assert_false(refuses_number(key, key->maximum));
    if (key->minimum)
        g_assert_true(refuses_number(key, key->minimum - 1));
    /* Sizes are parsed as doubles, which would lose one byte beyond the largest of them. */
    g_assert_true(refuses_number(key, key->maximum + MAX(key->maximum >> 50, 1)));
}

static void check_choices(const SchemaKey *key)
{
    for (const char *const *choice = key->choices; *choice; choice++)
        g_assert_false(refuses(key, *choice));
    g_assert_true(refuses(key, "zzzzzzzzzzzz"));
}

/* Loads the plain site with KEY set to VALUE, and lists its values that have a default. */
static char *values_with(const SchemaKey *key, const char *value)
{
    g_autofree char *text = site_with(key->section, key->name, value);
    g_autoptr(Site) site = load(text);
    const NodeGroup *group = site->groups->pdata[0];
    const Partition *partition = site->partitions->pdata[0];
    const Project *project = site->projects->pdata[0];
    const StorageArea *area = site->areas->pdata[0];
    const PortalPolicy *portal = &site->portal;
    const Recipe *recipe = site->software.recipes->len ? site->software.recipes->pdata[0] : NULL;
    const Hook *hook = site->hooks->len ? site->hooks->pdata[0] : &(Hook){0};
    const guint64 numbers[] = {
        hook->timeout,
        hook->period,
        hook->on_failure,
        group->sockets,
        group->threads_per_core,
        group->gpus,
        group->gpu_sets->len && ((const GpuSet *)group->gpu_sets->pdata[0])->is_shareable,
        group->fabric.isolated_rails,
        partition->is_default,
        partition->whole_nodes,
        partition->max_time.value,
        project->share,
        area->mount,
        area->backup,
        area->purge_grace,
        area->purge_without_atime,
        portal->first_app_port,
        portal->last_app_port,
        portal->sign_in_time,
        site->backup.hour,
        site->backup.daily,
        site->backup.weekly,
        site->backup.monthly,
        site->login.totp,
        site->existing_accounts,
        site->sign_up,
        site->reports.mails_leaders,
        site->internet,
        site->wireguard_is_off,
        site->max_queued_per_user.value,
        site->preempt_warning.value,
        recipe && recipe->is_default,
    };
    GString *values = g_string_new(NULL);
    g_string_printf(values, "%s %s %s %s %s %s", group->architecture, group->local_disk,
                    project->name, portal->sso_header, portal->sso_cookie,
                    site->software.cvmfs.proxy);
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
        g_string_append_printf(values, " %" G_GUINT64_FORMAT, numbers[i]);
    return g_string_free(values, FALSE);
}

/* Returns a valid value of KEY that is not its default. */
static char *other_value(const SchemaKey *key)
{
    if (key->kind == SCHEMA_FLAG || key->kind == SCHEMA_CHOICE)
        return value_text(key, !key->default_number);
    if (key->kind != SCHEMA_OTHER)
        return value_text(key, key->default_number + 1);
    if (g_str_equal(key->name, "app_ports"))
        return g_strdup("30000-30001");
    return g_strconcat(key->default_text, "x", NULL);
}

static void check_default(const SchemaKey *key)
{
    g_autofree char *value =
        key->default_text ? g_strdup(key->default_text) : value_text(key, key->default_number);
    g_autofree char *absent = values_with(key, NULL);
    g_autofree char *written = values_with(key, value);
    g_assert_cmpstr(absent, ==, written);
    /* If this fails, the reader ignores the key, or values_with() lacks it. */
    g_autofree char *other = other_value(key);
    g_autofree char *changed = values_with(key, other);
    g_assert_cmpstr(absent, !=, changed);
}

static void reader_follows_the_schema(gconstpointer data)
{
    const SchemaKey *key = data;
    g_assert_true(schema_key(key->section, key->name) == key);
    check_section_keys(key->section);
    if (key->kind == SCHEMA_COUNT || key->kind == SCHEMA_SIZE || key->kind == SCHEMA_TIME)
        check_range(key);
    if (key->kind == SCHEMA_CHOICE)
        check_choices(key);
    if (key->kind == SCHEMA_FLAG)
        g_assert_true(refuses(key, "zzzzzzzzzzzz"));
    if (key->has_default)
        check_default(key);
}

/* The readers store a choice's index, so the schema's order must be that of the enums. */
static void choices_are_in_the_order_of_the_model(void)
{
    const struct {
        const char *section, *name;
        const char *const *choices;
    } expected[] = {
        {"network", "internet",
         (const char *const[]){[INTERNET_OPEN] = "open",
                               [INTERNET_NONE] = "none",
                               [INTERNET_ALLOW_LIST] = "allow-list",
                               NULL}},
        {"nodes.*", "architecture", WORDS("x86_64", "aarch64", "amd64", "arm64")},
        {"nodes.*.fabric", "type",
         (const char *const[]){[FABRIC_ROCE] = "roce", [FABRIC_INFINIBAND] = "infiniband", NULL}},
        {"people", "accounts",
         (const char *const[]){[FALSE] = "managed", [TRUE] = "existing", NULL}},
        {"storage.*", "backup", (const char *const[]){[FALSE] = "none", [TRUE] = "daily", NULL}},
        {"storage.*", "for",
         (const char *const[]){[HOLDERS_NONE] = "nobody",
                               [HOLDERS_PEOPLE] = "people",
                               [HOLDERS_PROJECTS] = "projects",
                               [HOLDERS_COURSES] = "courses",
                               NULL}},
        {"storage.*", "mount",
         (const char *const[]){[MOUNT_FROM_HEAD] = "head", [MOUNT_EXISTING] = "existing", NULL}},
        {"storage.*.mount", "type",
         (const char *const[]){"nfs", [MOUNT_CEPHFS - MOUNT_NFS] = "cephfs",
                               [MOUNT_LUSTRE - MOUNT_NFS] = "lustre", NULL}},
    };
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpstrv(schema_key(expected[i].section, expected[i].name)->choices,
                         expected[i].choices);
}

static void slices_as_people_write_them(void)
{
    static const struct {
        const char *text, *described;
        guint parts;
    } cases[] = {
        {SLICED("type: h100, memory: 80 GB, mig: 7 X 1G.10GB"), "7x1g.10gb", 7},
        {SLICED("type: h100, mig: 7×1g.10gb"), "7x1g.10gb", 7},
        {SLICED("type: h100, mig: '1g.10gb:7'"), "7x1g.10gb", 7},
        {SLICED("type: h100, mig: MIG 1g.11gb x 7"), "7x1g.11gb", 7},
        {SLICED("type: a100, mig: 7x1g.10gb"), "7x1g.10gb", 7},
        {SLICED("type: a100, mig: [2g.10gb, 3g.20gb, 2g.10gb]"), "2x2g.10gb+1x3g.20gb", 7},
        {SLICED("type: h200, memory: 140 GB, mig: 3g.71gb + 4x1g.18gb"), "1x3g.71gb+4x1g.18gb", 7},
        {SLICED("type: b200, mig: [3g.90gb, 4g.90gb]"), "1x3g.90gb+1x4g.90gb", 7},
        {SLICED("type: h100, memory: 64 GB, mig: 7x1g.8gb"), "7x1g.8gb", 7},
        {SLICED("type: a30, mig: 4x1g.6gb"), "4x1g.6gb", 4},
        {SLICED("type: rtxpro6000, mig: [2x1g.24gb, 2g.48gb]"), "2x1g.24gb+1x2g.48gb", 4},
        {SLICED("type: z9, mig: 2x3g.200gb"), "2x3g.200gb", 7},
        {SLICED("type: a6000, mig: off"), "a6000 GPU", 7},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Findings) findings = findings_new("site.yaml");
        g_autoptr(Site) site = site_parse(cases[i].text, strlen(cases[i].text), findings);
        g_autofree char *errors = findings_format(findings);
        g_assert_cmpstr(errors, ==, "");
        const GPtrArray *sets = ((const NodeGroup *)site->groups->pdata[0])->gpu_sets;
        g_autofree char *described = gpu_sets_describe(sets);
        g_assert_true(g_str_has_suffix(described, cases[i].described));
        g_assert_cmpuint(((const GpuSet *)sets->pdata[0])->parts, ==, cases[i].parts);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *name = g_strconcat("/site/mistake/", mistakes[i].name, NULL);
        g_test_add_data_func(name, &mistakes[i], one_mistake_gives_one_error);
    }
    for (const SchemaKey *key = schema_keys; key < schema_keys + schema_key_count; key++) {
        g_autofree char *name = g_build_path("/", "/site/schema", key->section, key->name, NULL);
        g_test_add_data_func(name, key, reader_follows_the_schema);
    }
    g_test_add_func("/site/choices-are-in-the-order-of-the-model",
                    choices_are_in_the_order_of_the_model);
    g_test_add_func("/site/all-errors-come-in-order", all_errors_come_in_order);
    g_test_add_func("/site/slices-as-people-write-them", slices_as_people_write_them);
    g_test_add_func("/site/limits", limits);
    g_test_add_func("/site/files-as-people-save-them", files_as_people_save_them);
    g_test_add_func("/site/machines-and-mounts", machines_and_mounts);
    g_test_add_func("/site/fabrics-as-people-write-them", fabrics_as_people_write_them);
    g_test_add_func("/site/real-processors-decide-the-layout", real_processors_decide_the_layout);
    g_test_add_func("/site/slips-are-explained-or-harmless", slips_are_explained_or_harmless);
    return g_test_run();
}
