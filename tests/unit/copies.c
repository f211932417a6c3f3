/* Every copier is given the same random trees, and must keep all of them or name what it did not.
 * TARN_TEST_SEEDS=N tries more trees. Each test runs in a directory of its own, as an ordinary user
 * unless the copier is root's. */
#include "admin/home_copy.h"
#include "feature/backup/backup.h"
#include "feature/backup/restore_reader.h"
#include "feature/jobdir/jobdir.h"
#include "feature/jobdir/rescue.h"
#include "feature/transfer/stage.h"
#include "feature/transfer/transfer.h"
#include "lib/archive/pack.h"
#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/wait.h"
#include "lib/base/walk.h"
#include "lib/host/nfs_exports.h"
#include "lib/site/site_load.h"
#include "random_tree.h"

#include <grp.h>
#include <locale.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#define NOBODY 65534
#define DAY (24 * 3600)

static guint32 seeds = 4;

#define assert_contains(text, part)                                                                \
    G_STMT_START                                                                                   \
    {                                                                                              \
        if (!strstr(text, part))                                                                   \
            g_assert_cmpstr(text, ==, part);                                                       \
    }                                                                                              \
    G_STMT_END

static void shell(const char *script)
{
    g_autoptr(GError) error = NULL;
    run_system(WORDS("bash", "-exc", script), 0, NULL, &error);
    g_assert_no_error(error);
}

static char *here(const char *name)
{
    return g_canonicalize_filename(name, NULL);
}

static void start_tree(const char *top, guint32 seed)
{
    g_assert_true(walk_remove(AT_FDCWD, "copy", NULL) && walk_remove(AT_FDCWD, top, NULL));
    g_assert_no_errno(mkdir("copy", 0700));
    random_tree(top, seed);
}

static void the_comparison_sees_each_loss(void)
{
    start_tree("data", 1);
    shell("cp -a data copy/all");
    tree_assert_copy("data", "copy/all", COMPARE_ALL, "");
    g_autoptr(GHashTable) wanted = tree_facts("data", COMPARE_ALL);
    for (const char *const *option =
             WORDS("--no-preserve=links", "--no-preserve=timestamps", "--no-preserve=mode",
                   "--no-preserve=xattr", "--sparse=never");
         *option; option++) {
        g_assert_true(walk_remove(AT_FDCWD, "copy/less", NULL));
        g_assert_true(run_system(WORDS("cp", "-a", *option, "data", "copy/less"), 0, NULL, NULL));
        g_autoptr(GPtrArray) differences = tree_differences(wanted, "copy/less", COMPARE_ALL);
        g_assert_cmpuint(differences->len, >, 0);
    }
}

static char *stage(const char *name, const char *cache, CopyLosses *losses, GError **error)
{
    g_autoptr(GPtrArray) notes = words_new();
    g_autoptr(Source) source = stage_examine(name, error);
    return source ? stage_place(source, "copy", cache, notes, losses, error) : NULL;
}

static char *stage_whole(const char *name, const char *cache)
{
    g_auto(CopyLosses) losses = {0};
    g_autoptr(GError) error = NULL;
    char *path = stage(name, cache, &losses, &error);
    g_assert_no_error(error);
    g_autofree char *lost = copy_losses_describe(&losses, COPY_LOSSES_SHOWN);
    g_assert_cmpstr(lost, ==, "");
    return path;
}

/* Each tree is staged directly, through a new pack, and from that pack. */
static void stage_keeps_all(void)
{
    for (guint32 seed = 1; seed <= seeds; seed++) {
        start_tree("data", seed);
        for (guint round = 0; round < 3; round++) {
            g_assert_true(walk_remove(AT_FDCWD, "copy/staged", NULL));
            g_autofree char *copy = stage_whole("data", round ? "cache" : NULL);
            tree_assert_copy("data", copy, COMPARE_ALL, "");
        }
        shell("test -s cache/*/*.tar; [[ $(readlink cache/*/source) == $PWD/data ]]");
    }
}

static void stage_keeps_what_a_tar_has(void)
{
    shell(
        "mkdir -p copy data/shut; cd data; echo a >a; ln a b; mkfifo pipe; truncate -s 3M holes\n"
        "setfacl -m u:daemon:r a; setfattr -n user.k -v v a; touch shut/f; chmod 555 shut; cd ..\n"
        "tar --posix --acls --xattrs --sparse -czf packed.tar.gz data");
    g_autofree char *top = stage_whole("packed.tar.gz", NULL);
    g_autofree char *copy = g_build_filename(top, "data", NULL);
    tree_assert_copy("data", copy, COMPARE_ALL, "");
}

static void stage_goes_on_past_unreadable_files(void)
{
    start_tree("data", 1);
    shell(
        "chmod u+w data; mkdir data/shut; touch data/{locked,shut/f}; chmod 0 data/{locked,shut}");
    for (guint again = 0; again < 2; again++) {
        g_auto(CopyLosses) losses = {0};
        g_autofree char *copy = stage("data", "cache", &losses, NULL);
        g_autofree char *lost = copy_losses_describe(&losses, COPY_LOSSES_SHOWN);
        g_assert_cmpstr(lost, ==,
                        "  data/locked: cannot read it: Permission denied\n"
                        "  data/shut: cannot read it: Permission denied");
        tree_assert_copy("data", copy, COMPARE_ALL, "locked shut");
    }
}

/* The files are made within one tick of the clock, so only their inodes differ. */
static void stage_notices_swaps_and_attributes(void)
{
    g_assert_no_errno(mkdir("copy", 0700));
    struct statx first, second;
    do {
        tree_put(AT_FDCWD, "data/a/f", "one");
        tree_put(AT_FDCWD, "data/b/f", "two");
        walk_look(AT_FDCWD, "data/a/f", &first);
        walk_look(AT_FDCWD, "data/b/f", &second);
    } while (first.stx_ctime.tv_nsec != second.stx_ctime.tv_nsec && g_random_int_range(0, 1000));
    for (const char *const *change =
             WORDS("touch -d 2020-01-01 data data/?",
                   "mv data/a x; mv data/b data/a; mv x data/b; touch -d 2020-01-01 data",
                   "setfacl -d -m u:daemon:r data/a", "setfattr -n user.k -v v data",
                   "chmod 750 data", "touch data/b");
         *change; change++) {
        shell(*change);
        for (const char *const *name = WORDS("data", "data/a"); *name; name++) {
            g_autofree char *copy = stage_whole(*name, "cache");
            tree_assert_copy(*name, copy, COMPARE_ALL, "");
        }
    }
}

static void stage_refuses_a_cut_archive(void)
{
    shell("mkdir copy data; for i in 1 2 3; do seq 200 >data/$(printf %0120d $i); done\n"
          "tar -b1 -cf gnu.tar data; tar -b1 --posix -cf pax.tar data; tar -czf small.tgz data\n"
          "python3 -m zipfile -c data.zip data; cat gnu.tar gnu.tar >twice.tar");
    for (const char *const *name = WORDS("gnu.tar", "pax.tar", "small.tgz", "data.zip"); *name;
         name++) {
        g_free(stage_whole(*name, NULL));
        struct statx status;
        walk_look(AT_FDCWD, *name, &status);
        gboolean is_tar = g_str_has_suffix(*name, ".tar");
        /* One of a tar's two last blocks of zeros is enough. */
        for (off_t size = (off_t)status.stx_size - (is_tar ? 768 : 12); size >= 0;
             size -= is_tar ? 256 : 37) {
            g_auto(CopyLosses) losses = {0};
            g_autoptr(GError) error = NULL;
            g_test_message("%s at %ld", *name, size);
            g_assert_no_errno(truncate(*name, size));
            g_assert_null(stage(*name, NULL, &losses, &error));
            g_assert_error(error, UNPACK_ERROR, UNPACK_ERROR_DAMAGED);
        }
    }
    g_free(stage_whole("twice.tar", NULL));
}

static void a_dataset_keeps_all_but_rights(void)
{
    for (guint32 seed = 1; seed <= seeds; seed++) {
        start_tree("data", seed);
        files_autoclose int fd = walk_open(AT_FDCWD, "copy");
        g_auto(Unpacking) unpacking = {.mode = UNPACK_PUBLISH};
        g_assert_true(pack_copy(&(Packing){.parent = AT_FDCWD, .name = "data", .as = "data"}, fd,
                                &unpacking, NULL));
        g_assert_cmpuint(unpacking.losses.count, ==, 0);
        tree_assert_copy("data", "copy/data", COMPARE_NO_RIGHTS, "");
        shell(
            "[[ -z $(find copy/data ! -type l ! -perm 444 ! -perm 555; getfacl -Rs copy/data) ]]");
    }
}

/* A file of sysfs is shorter than its size says, like one that is cut while it is read. */
static void a_file_that_ends_early_is_left_out(void)
{
    files_autoclose int fd = walk_open(AT_FDCWD, ".");
    for (UnpackMode mode = UNPACK_FRESH; mode <= UNPACK_REPLACE; mode++) {
        g_auto(Unpacking) unpacking = {.mode = mode};
        Packing packing = {.parent = AT_FDCWD, .name = "/sys/devices/system/cpu/online", .as = "f"};
        g_assert_true(pack_copy(&packing, fd, &unpacking, NULL));
        g_autofree char *lost = copy_losses_describe(&unpacking.losses, COPY_LOSSES_SHOWN);
        assert_contains(lost, "f: cannot read all of it");
        shell("[[ -z $(ls -A) ]]");
    }
}

static gboolean note_mail(G_GNUC_UNUSED guint job, G_GNUC_UNUSED uid_t owner, const char *notice,
                          gpointer mails)
{
    words_add(mails, "%s", notice);
    return TRUE;
}

/* Clears the directory of job 7, whose results are in "out". Returns TRUE if all went well. */
static gboolean clear_job(GPtrArray *mails)
{
    g_autofree char *root = here(".");
    g_autofree char *jobs = here("jobs");
    Machine machine = {.platform = &platform_real, .root = root, .job_dirs = jobs};
    g_autoptr(GError) error = NULL;
    return jobdir_clear(&machine, "7.x", TRUE, note_mail, mails, &error);
}

static void start_job(guint32 seed)
{
    g_autofree char *into = here("copy");
    g_mkdir_with_parents("jobs/ended/7.x", 0700);
    start_tree("jobs/ended/7.x/out", seed);
    g_assert_true(rescue_request("jobs/ended/7.x", "out", into, NULL));
}

static void a_rescue_keeps_all(void)
{
    g_autoptr(GPtrArray) mails = words_new();
    for (guint32 seed = 1; seed <= seeds; seed++) {
        start_job(seed);
        g_autoptr(GHashTable) wanted = tree_facts("jobs/ended/7.x/out", COMPARE_ALL);
        shell("setfacl -d -m u:bin:rwx copy");
        g_assert_true(clear_job(mails));
        tree_assert_facts(wanted, "copy/out", COMPARE_ALL, "");
        shell("[[ -z $(ls jobs/ended) ]]");
    }
    g_assert_cmpuint(mails->len, ==, 0);
}

static void age_notice(void)
{
    json_t *record = json_load_file("jobs/ended/7.x.failed", 0, NULL);
    if (object_number(record, "noticed"))
        json_object_set_new(record, "noticed",
                            json_integer(object_number(record, "noticed") - 8 * DAY));
    g_assert_cmpint(json_dump_file(record, "jobs/ended/7.x.failed", 0), ==, 0);
    json_decref(record);
}

static void a_rescue_goes_on_and_tells_the_owner(void)
{
    g_autoptr(GPtrArray) mails = words_new();
    start_job(1);
    shell("chown -R nobody: jobs/ended/7.x copy; cd jobs/ended/7.x/out; echo root >foreign; chmod "
          "600 foreign\n"
          "mkdir own; echo mine >own/locked; chown -R nobody: own; chmod 0 own/locked; chmod 100 "
          "own");
    g_autoptr(GHashTable) wanted = tree_facts("jobs/ended/7.x/out", COMPARE_ALL);
    g_assert_false(clear_job(mails));
    tree_assert_facts(wanted, "copy/out", COMPARE_ALL, "foreign");
    shell("grep -q 'out/foreign: cannot read it' copy/NOT-RESCUED.txt; rm -r copy/out/own\n"
          "[[ $(ls -A jobs/ended/7.x/out) == foreign ]]");

    g_assert_false(clear_job(mails));
    shell("test ! -e copy/out/own -a -e jobs/ended/7.x/out/foreign");
    g_assert_cmpuint(mails->len, ==, 1);
    assert_contains(mails->pdata[0], "out/foreign: cannot read it");

    age_notice();
    g_assert_false(clear_job(mails));
    g_assert_cmpuint(mails->len, ==, 2);
    assert_contains(mails->pdata[1], "has now been deleted");
    shell("grep -q 'has now been deleted' copy/NOT-RESCUED.txt; [[ -z $(ls jobs/ended) ]]");
}

/* The user nobody has no home. */
static void a_rescue_deletes_nothing_without_a_notice(void)
{
    g_autoptr(GPtrArray) mails = words_new();
    start_job(1);
    shell("chown -R nobody: jobs/ended/7.x");
    g_autoptr(GHashTable) wanted = tree_facts("jobs/ended/7.x/out", COMPARE_ALL);
    g_assert_false(clear_job(mails));
    age_notice();
    g_assert_false(clear_job(mails));
    shell("chown nobody: copy");
    g_assert_true(clear_job(mails));
    tree_assert_facts(wanted, "copy/out", COMPARE_ALL, "");
}

static void a_rescue_names_a_file_in_its_way(void)
{
    g_autoptr(GPtrArray) mails = words_new();
    start_job(1);
    shell("chmod u+w jobs/ended/7.x/out; echo new >jobs/ended/7.x/out/f; mkdir copy/out; echo "
          "older >copy/out/f");
    g_assert_false(clear_job(mails));
    assert_contains(mails->pdata[0], "out/f: another file is in its place");
    shell("grep -q new jobs/ended/7.x/out/f; grep -q older copy/out/f");
}

/* Returns the record of the transfer once that has ended. */
static json_t *transfer(const char *source, const char *destination, const char *state)
{
    g_autoptr(GError) error = NULL;
    guint id = transfer_create(source, destination, &error);
    g_assert_true(id && transfer_launch(id, 0, &error));
    json_t *record = NULL;
    for (Wait wait = wait_begin(120);
         (!record || transfer_is_active(record)) && wait_again(&wait);) {
        json_decref(record);
        record = transfer_load(id, &error);
    }
    if (!g_str_equal(object_text(record, "state"), state))
        g_error("%s, and not %s: %s", object_text(record, "state"), state,
                object_text(record, "message"));
    return record;
}

static void rsync_keeps_all(void)
{
    for (guint32 seed = 1; seed <= seeds; seed++) {
        start_tree("data", seed);
        json_decref(transfer("data", "copy", "done"));
        tree_assert_copy("data", "copy/data", COMPARE_ALL, "");
        json_decref(transfer("data/", "copy/new", "done"));
        tree_assert_copy("data", "copy/new", COMPARE_ALL, "");
        shell("mkdir -m 711 copy/home");
        json_decref(transfer("data/", "copy/home", "done"));
        tree_assert_copy("data", "copy/home", COMPARE_NO_TOP, "");
        shell("[[ $(stat -c %a copy/home; getfacl -s copy/home) == 711 ]]");
    }
}

static void rsync_leaves_a_project_shared(void)
{
    shell("mkdir -p data/sub project; touch data/sub/f; setfacl -m u:daemon:r data/sub/f\n"
          "chmod 2770 project; setfacl -d -m g::rwx,o::- project");
    json_decref(transfer("data", "project", "done"));
    shell("[[ $(stat -c %a project project/data/sub{,/f} | xargs) == '2770 2750 640' ]]\n"
          "getfacl project/data/sub/f | grep user:daemon:r; getfacl project/data/sub | grep "
          "default:group::rwx");
}

static void a_transfer_goes_on_past_an_unreadable_file(void)
{
    shell(
        "mkdir -p data/sub; seq 9999 | tee data/{a,locked,sub/z} >/dev/null; chmod 0 data/locked");
    for (const char *const *place = WORDS("by-rsync", ":local:by-rclone"); *place; place++) {
        g_autofree char *top = here(*place + (**place == ':' ? strlen(":local:") : 0));
        g_autofree char *destination = g_strconcat(**place == ':' ? ":local:" : "", top, NULL);
        g_autoptr(json_t) record = transfer("data/", destination, "failed");
        assert_contains(object_text(record, "message"), "locked");
        g_assert_cmpint(object_number(record, "attempts"), <=, 3);
    }
    shell("for copy in by-*; do cmp data/a $copy/a; cmp data/sub/z $copy/sub/z; done");
}

static void rclone_names_all_that_it_loses(void)
{
    g_autofree char *copy = here("copy");
    g_autofree char *remote = g_strconcat(":local:", copy, NULL);
    for (guint32 seed = 1; seed <= MAX(seeds / 2, 1); seed++) {
        start_tree("data", seed);
        g_autoptr(json_t) record = transfer("data", remote, "failed");
        g_autofree char *path = g_strdup_printf("state/tarn/transfers/%d/not-kept.txt",
                                                (int)object_number(record, "id"));
        g_autofree char *longer = files_peek(path);
        g_autofree char *named = g_strconcat(object_text(record, "message"), "\n", longer, NULL);
        g_autoptr(GHashTable) wanted = tree_facts("data", COMPARE_NO_TOP);
        g_autoptr(GPtrArray) differences = tree_differences(wanted, "copy", COMPARE_NO_TOP);
        g_assert_cmpuint(differences->len, >, 0);
        for (const char *const *each = words_of(differences); *each; each++) {
            g_autofree char *shown = text_show(*each);
            g_autofree char *line = g_strconcat(" ", shown, ": ", NULL);
            assert_contains(named, line);
        }
    }
}

static void rclone_keeps_links_and_empty_directories(void)
{
    shell("mkdir -p model/{blobs,snapshots/1,refs/empty} stored; echo weights >model/blobs/ab\n"
          "ln -s ../../blobs/ab model/snapshots/1/model.bin; ln -s absent model/dangling; ln -s "
          "model link\n"
          "rclone config create vault crypt remote=$PWD/stored password=word --obscure --config "
          "rclone.conf");
    g_autofree char *copy = here("copy");
    g_autofree char *remote = g_strconcat(":local:", copy, NULL);
    json_decref(transfer("link", remote, "done"));
    tree_assert_copy("model", "copy", COMPARE_NO_TOP, "");
    g_autoptr(json_t) record = transfer("model", "vault:", "done");
    assert_contains(object_text(record, "message"), ".rclonelink");
    json_decref(transfer("vault:", "back", "done"));
    shell("diff -r --no-dereference model back");
    g_assert_null(strstr(object_text(record, "message"), "lead out"));
    g_autoptr(json_t) part = transfer("model/snapshots/1", "part", "done");
    assert_contains(object_text(part, "message"), "Links that lead out of the source (1)");
}

static json_t *adopt(json_t *(*step)(gpointer, GError **), gint64 since)
{
    g_autofree char *from = here("data");
    g_autofree char *to = here("copy");
    g_autoptr(GError) error = NULL;
    json_t *result = step(&(HomeCopy){from, to, "node", since}, &error);
    g_assert_no_error(error);
    return result;
}

static void adopt_keeps_all_and_follows_edits(void)
{
    for (guint32 seed = 1; seed <= seeds; seed++) {
        start_tree("data", seed);
        shell("chmod u+w data; mkdir data/{old,shut}; touch data/shut/f; setfattr -n user.k -v v "
              "data/shut\n"
              "chmod 500 data/shut; echo 1 | tee data/{edited,deleted,old/f}");
        json_decref(adopt(home_copy_draft, 0));
        shell("cd data; sleep 0.01; echo 2 >edited; rm deleted; mv old renamed; echo 3 >new");
        g_autoptr(json_t) result = adopt(home_copy_finish, 0);
        g_assert_cmpint(object_number(result, "lost"), ==, 0);
        tree_assert_copy("data", "copy", COMPARE_NO_TOP, "");
    }
    g_usleep(20000);
    gint64 since = g_get_real_time();
    g_autoptr(json_t) nothing = adopt(home_copy_collect_late, since);
    g_assert_cmpuint(json_object_size(nothing), ==, 0);
    shell("sleep 0.02; echo late >data/renamed/f; mkdir data/more; echo late >'data/more/#'");
    json_decref(adopt(home_copy_collect_late, since));
    shell("cd copy/from-node-late; [[ $(find . -type f | sort | xargs cat | xargs) == 'late late' "
          "]]");
}

static void become_nobody(void)
{
    g_assert_no_errno(chown(".", NOBODY, NOBODY));
    g_assert_true(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

/* ramfs, like NFS 4, takes no POSIX ACLs. */
static void a_lost_acl_is_named_and_admits_nobody(void)
{
    shell("mkdir copy data; mount -t ramfs none copy; touch data/f; chmod 600 data/f\n"
          "setfacl -m u:daemon:rw data/f; chown -R nobody: copy data; touch data/roots; chmod 600 "
          "data/roots");
    become_nobody();
    g_autoptr(json_t) result = adopt(home_copy_finish, 0);
    g_assert_cmpint(object_number(result, "lost"), ==, 2);
    shell("[[ $(stat -c %a copy/f) == 600 ]]; grep -w f copy/NOT-COPIED*; grep roots "
          "copy/NOT-COPIED*");
    files_autoclose int fd = walk_open(AT_FDCWD, "copy");
    g_auto(Unpacking) unpacking = {.mode = UNPACK_MISSING};
    g_assert_true(pack_copy(&(Packing){.parent = AT_FDCWD, .name = "data/f", .as = "g"}, fd,
                            &unpacking, NULL));
    g_autofree char *lost = copy_losses_describe(&unpacking.losses, COPY_LOSSES_SHOWN);
    g_assert_cmpstr(lost, ==, "  g: cannot keep its ACL: Operation not supported");
    shell("[[ $(stat -c %a copy/g) == 600 ]]");
}

typedef struct {
    Site *site;
    Machine machine;
    Restic *restic;
} Head;

/* The area "home" is the directory of that name. */
static void head_open(Head *head)
{
    const char *text = "version: 1\nname: lab\nnodes: {g: {cores: 1, memory: 1G}}\n"
                       "storage: {home: {backup: daily}}";
    g_autoptr(Findings) findings = findings_new("");
    Site *site = site_parse(text, strlen(text), findings);
    StorageArea *home = (StorageArea *)site_find_area(site, "home");
    g_autofree char *path = here("home");
    home->path = (char *)g_intern_string(path);
    *head =
        (Head){site, {.platform = &platform_real, .root = here("state"), .is_head = TRUE}, NULL};
    head->restic = restic_open(site, &head->machine, NULL);
    g_assert_nonnull(head->restic);
}

static gboolean back_up(const Head *head, GError **error)
{
    g_autoptr(GPtrArray) said = words_new();
    return backup_run(head->restic, &head->machine, said, error);
}

/* Restores NAME, which is in the area, into the directory INTO. Returns the head's reply. */
static json_t *restore(const Head *head, const char *name, const char *into)
{
    g_autofree char *path = g_build_filename(site_find_area(head->site, "home")->path, name, NULL);
    g_autoptr(ArchiveWriter) writer = pack_writer_new();
    g_autoptr(GError) error = NULL;
    archive_write_open_filename(writer, "stream");
    json_t *reply = restore_reader_read(head->restic, &(Credentials){0}, path, NULL, G_MAXINT64,
                                        writer, &error);
    g_assert_no_error(error);
    archive_write_close(writer);
    g_autoptr(ArchiveReader) reader = unpack_reader_new();
    archive_read_open_filename(reader, "stream", 1 << 20);
    files_autoclose int fd = walk_descend(AT_FDCWD, into, 0700);
    g_auto(Unpacking) unpacking = {.mode = UNPACK_MISSING, .makes_holes = TRUE};
    unpack_archive(reader, fd, &unpacking, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(unpacking.losses.count + object_number(reply, "lost"), ==, 0);
    return reply;
}

/* Each call of restic takes half a second, so one backup has all the trees. */
static void a_restore_keeps_all(void)
{
    shell("mkdir -p home/{a-empty,'tree[s]'}; cd home/tree*; echo 1 | tee gone first; ln first "
          "second; mkfifo pipe");
    for (guint32 seed = 1; seed <= MAX(seeds / 4, 1); seed++) {
        g_autofree char *top = g_strdup_printf("home/tree[s]/%u", seed);
        random_tree(top, seed);
    }
    Head head;
    head_open(&head);
    g_assert_true(back_up(&head, NULL));
    shell("rm home/tree*/gone");
    g_assert_true(back_up(&head, NULL));
    g_autoptr(json_t) reply = restore(&head, "tree[s]", "copy");
    tree_assert_copy("home/tree[s]", "copy/tree[s]", COMPARE_ALL, "");
    g_assert_cmpint(object_number(json_object_get(reply, "earlier"), "files"), ==, 1);
}

static void homes_that_are_mounts_or_links_are_backed_up(void)
{
    shell(
        "mkdir -p home/{plain,mounted} disk/{linked,theirs/home} secret; chown nobody disk/theirs\n"
        "mount -t tmpfs none home/mounted; mkdir home/mounted/{inner,proc}\n"
        "mount -t tmpfs none home/mounted/inner; mount -t proc none home/mounted/proc\n"
        "touch home/{top,plain/f,mounted/f,mounted/inner/f} disk/{linked,theirs/home}/f secret/f\n"
        "ln -s ../disk/linked home/daemon; ln -s ../disk/theirs/home home/nobody\n"
        "ln -s $PWD/secret disk/linked/planted; ln -s ../secret home/no-such-user");
    Head head;
    head_open(&head);
    g_autoptr(GError) error = NULL;
    g_assert_false(back_up(&head, &error));
    assert_contains(error->message,
                    "home/nobody: it is a link that tarn does not follow: others than root");
    g_autofree char *printed = NULL;
    g_assert_true(restic_call(head.restic, WORDS("ls", "latest"), &printed, NULL));
    g_assert_cmpstr(g_strdelimit(printed, "\n", ' '), ==,
                    "/daemon /daemon/f /daemon/planted /mounted /mounted/f /mounted/inner "
                    "/mounted/inner/f /mounted/proc /no-such-user /nobody /plain /plain/f /top ");

    g_autoptr(GPtrArray) faults = faults_new();
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    Member member = {.address = (char[]){"192.0.2.2"}};
    g_ptr_array_add(members, &member);
    g_ptr_array_add(members, &member);
    head.machine.members = members;
    g_autofree char *exports = nfs_exports_render(head.site, &head.machine);
    assert_contains(exports, ",crossmnt)");
    nfs_exports_check(head.site, &head.machine, faults);
    g_assert_cmpuint(faults->len, ==, 4);
    assert_contains(((Fault *)faults->pdata[0])->what, "home/mounted is a mount (tmpfs)");
    assert_contains(((Fault *)faults->pdata[3])->what, "is a link to a place");
}

typedef struct {
    const char *name;
    void (*run)(void);
    gboolean needs_root;
} TestCase;

/* The child has its own mounts, and may give up root. */
static void run_case(gconstpointer data)
{
    const TestCase *test = data;
    if (test->needs_root && geteuid() != 0) {
        g_test_skip("needs root");
        return;
    }
    g_auto(Plot) plot = tree_new();
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0) {
        g_assert_true(chdir(plot.path) == 0 && chmod(".", 0755) == 0);
        umask(022);
        g_setenv("HOME", plot.path, TRUE);
        g_setenv("XDG_STATE_HOME", here("state"), TRUE);
        g_setenv("RCLONE_CONFIG", here("rclone.conf"), TRUE);
        if (test->needs_root)
            g_assert_true(unshare(CLONE_NEWNS) == 0 &&
                          mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
        else if (geteuid() == 0)
            become_nobody();
        test->run();
        fflush(NULL);
        _exit(0);
    }
    int status = -1;
    waitpid(pid, &status, 0);
    if (status != 0)
        g_test_fail();
}

int main(int argc, char **argv)
{
    static const TestCase cases[] = {
        {"/copies/comparison/sees-each-loss", the_comparison_sees_each_loss, FALSE},
        {"/copies/stage/keeps-all", stage_keeps_all, FALSE},
        {"/copies/stage/keeps-what-a-tar-has", stage_keeps_what_a_tar_has, FALSE},
        {"/copies/stage/goes-on", stage_goes_on_past_unreadable_files, FALSE},
        {"/copies/stage/notices-swaps", stage_notices_swaps_and_attributes, FALSE},
        {"/copies/stage/refuses-a-cut-archive", stage_refuses_a_cut_archive, FALSE},
        {"/copies/dataset/keeps-all-but-rights", a_dataset_keeps_all_but_rights, FALSE},
        {"/copies/pack/leaves-out-a-cut-file", a_file_that_ends_early_is_left_out, FALSE},
        {"/copies/rescue/keeps-all", a_rescue_keeps_all, FALSE},
        {"/copies/rescue/goes-on", a_rescue_goes_on_and_tells_the_owner, TRUE},
        {"/copies/rescue/needs-a-notice", a_rescue_deletes_nothing_without_a_notice, TRUE},
        {"/copies/rescue/names-a-file-in-its-way", a_rescue_names_a_file_in_its_way, FALSE},
        {"/copies/transfer/rsync-keeps-all", rsync_keeps_all, FALSE},
        {"/copies/transfer/rsync-leaves-a-project-shared", rsync_leaves_a_project_shared, FALSE},
        {"/copies/transfer/goes-on", a_transfer_goes_on_past_an_unreadable_file, FALSE},
        {"/copies/transfer/rclone-names-its-losses", rclone_names_all_that_it_loses, FALSE},
        {"/copies/transfer/rclone-keeps-links", rclone_keeps_links_and_empty_directories, FALSE},
        {"/copies/adopt/keeps-all", adopt_keeps_all_and_follows_edits, FALSE},
        {"/copies/adopt/names-a-lost-acl", a_lost_acl_is_named_and_admits_nobody, TRUE},
        {"/copies/backup/restore-keeps-all", a_restore_keeps_all, TRUE},
        {"/copies/backup/mounts-and-links", homes_that_are_mounts_or_links_are_backed_up, TRUE},
    };
    g_test_init(&argc, &argv, NULL);
    setlocale(LC_CTYPE, "C.UTF-8");
    if (g_getenv("TARN_TEST_SEEDS"))
        seeds = text_number(g_getenv("TARN_TEST_SEEDS"));
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], run_case);
    return g_test_run();
}
