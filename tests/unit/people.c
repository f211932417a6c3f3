#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/host/file_blocks.h"
#include "lib/site/site_load.h"
#include "lib/state/member.h"
#include "lib/store/gpu_runs.h"
#include "lib/users/budget_rule.h"
#include "lib/users/class_roster.h"
#include "lib/users/names_and_ids.h"
#include "lib/users/ssh_keys.h"
#include "lib/users/user_directory_json.h"
#include "lib/users/user_directory_vet.h"

#include <glib/gstdio.h>
#include <string.h>

/* An Ed25519 key of 32 zero bytes, and the fingerprint that ssh-keygen gives it. */
#define BLOB "AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
#define KEY "ssh-ed25519 " BLOB
#define FINGERPRINT "SHA256:kmYcvdi2GkPeWxB6XLjrZB8JHsy2Hm8luHMFp9GMvqk"

static GRand *dice;

static void assert_says(const char *said, const char *expected)
{
    if (!strstr(said, expected))
        g_error("expected '%s' in: %s", expected, said);
}

/* As a command reads it. */
static char *through_file(const char *bytes, gssize length, GError **error)
{
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(dir, "file", NULL);
    g_assert_true(g_file_set_contents(path, bytes, length, NULL));
    char *text = text_read(path, 1 << 20, error);
    g_unlink(path);
    g_rmdir(dir);
    return text;
}

/* "email=name;" for each person, or the error. */
static char *read_class(const char *bytes, gssize length)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) roster =
        class_roster_parse(bytes, length < 0 ? strlen(bytes) : (gsize)length, "file", "", &error);
    const json_t *people = json_object_get(roster, "rows");
    GString *result = g_string_new(people ? "" : error->message);
    for (size_t i = 0; i < json_array_size(people); i++)
        g_string_append_printf(result, "%s=%s;", object_text(json_array_get(people, i), "email"),
                               object_text(json_array_get(people, i), "name"));
    return g_string_free(result, FALSE);
}

static void assert_class(const char *text, const char *expected)
{
    g_autofree char *result = read_class(text, -1);
    assert_says(result, expected);
}

static const char *pick(const char *const *choices)
{
    return choices[g_rand_int_range(dice, 0, (gint32)g_strv_length((char **)choices))];
}

static void append_row(GString *text, const char *const *cells, guint first, const char *separator,
                       const char *end)
{
    for (guint i = 0; i < 3; i++) {
        const char *cell = cells[(first + i) % 3];
        gboolean is_quoted = strstr(cell, separator) || g_rand_boolean(dice);
        g_string_append_printf(text, is_quoted ? "%s\"%s\"" : "%s%s", i ? separator : "", cell);
    }
    g_string_append(text, end);
    if (g_rand_boolean(dice))
        g_string_append_printf(text, "%s%s", g_rand_boolean(dice) ? separator : "", end);
}

static void any_export_gives_the_same_class(void)
{
    for (guint round = 0; round < 300; round++) {
        const char *separator = pick(WORDS(",", ";", "\t"));
        const char *end = pick(WORDS("\n", "\r\n", "\r"));
        guint first = g_rand_int_range(dice, 0, 3);
        gboolean is_wide = g_rand_boolean(dice);
        g_autoptr(GString) text =
            g_string_new(is_wide || g_rand_boolean(dice) ? "\xef\xbb\xbf" : "");
        if (g_rand_boolean(dice))
            g_string_append_printf(
                text, "%s%s",
                pick(WORDS("sep=;", "Email list, CS 101; autumn", "Teacher: t@example.org")), end);
        append_row(text,
                   WORDS(pick(WORDS("E-mail", "Email Address", " EMAIL ", "e_mail")),
                         pick(WORDS("Name", "FULL NAME", "Student")), "Grade"),
                   first, separator, end);
        append_row(text,
                   WORDS(pick(WORDS("zoe@example.org", " Zoe@Example.ORG\xc2\xa0",
                                    "mailto:zoe@example.org")),
                         pick(WORDS("Zoë Müller", "Müller, Zoë", "Zoe\xcc\x88  Müller")), "1,5"),
                   first, separator, end);
        append_row(text, WORDS("Al <al@example.org>", "Al Ng, Jr.", ""), first, separator, end);
        append_row(text, WORDS("ZOE@example.org", "Again", "2"), first, separator,
                   pick(WORDS("", end)));
        gsize length = text->len;
        g_autofree char *bytes =
            g_convert(text->str, -1, is_wide ? pick(WORDS("UTF-16LE", "UTF-16BE")) : "UTF-8",
                      "UTF-8", NULL, &length, NULL);
        g_autofree char *result = read_class(bytes, (gssize)length);
        g_assert_cmpstr(result, ==, "zoe@example.org=Zoë Müller;al@example.org=Al Ng, Jr.;");
    }
}

static void names_come_from_any_columns(void)
{
    assert_class("Surname,First name,Email address\nNg,Al,a@b.org\n", "a@b.org=Al Ng;");
    assert_class("Name;Vorname;E-Mail-Adresse\nNg;Al;a@b.org\n", "a@b.org=Al Ng;");
    assert_class("Prénom;Nom;Courriel\nAl;Ng;a@b.org\n", "a@b.org=Al Ng;");
    assert_class("a@b.org\nc@d.org\n", "a@b.org=;c@d.org=;");
    assert_class("Email,Notes,Advisor email\na@b.org,\"two\nlines\",c@d.org\n", "a@b.org=;");
}

static void a_faulty_roster_names_the_cause(void)
{
    assert_class("", "a column such as 'Email'");
    assert_class("Name,ID\nAl,1\n", "a column such as 'Email'");
    assert_class("Name,Email\n\n", "nobody below the header in row 1");
    assert_class("Email,Work email\na@b.org,c@d.org\n", "2 columns hold email addresses");
    assert_class("Name,Email\nNg, Al,a@b.org\n", "row 2: it has more cells than the header");
    assert_class("Email,Name\na@b.org,\"Al\nc@d.org,Cy\n", "row 2: a quote is not closed");
    assert_class("Email,Notes\na@b.org,\"two\nlines\"\n\n-x@b.org,\n", "row 4: '-x@b.org' is not");
    assert_class("Email,Name\na@b.org,\x1b[2J\n", "row 2: a name is too long, or has a control");
    assert_class("Email,Name\na@b.org,Zo\xeb\n", ":2: this is not UTF-8");
}

static void assert_key(const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *read = through_file(text, -1, NULL);
    g_autoptr(json_t) keys = ssh_keys_parse(read, &error);
    const json_t *key = json_array_get(keys, json_array_size(keys) - 1);
    g_autofree char *result =
        keys ? g_strjoin("|", object_text(key, "key"), object_text(key, "comment"),
                         object_text(key, "fingerprint"), NULL)
             : g_strdup(error->message);
    assert_says(result, expected);
}

static void keys_are_read_as_people_paste_them(void)
{
    assert_key(KEY " me at home", KEY "|me at home|" FINGERPRINT);
    assert_key("\xef\xbb\xbf# mine\r\n\r\n  ssh-ed25519\t" BLOB " \r\n", KEY "||");
    assert_key(
        "---- BEGIN SSH2 PUBLIC KEY ----\r\nComment: \"my laptop\"\r\nx-note: one \\\r\ntwo\r\n"
        "AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAA\r\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\r\n---- END SSH2 "
        "PUBLIC KEY ----",
        KEY "|my laptop|");
    assert_key("-----BEGIN OPENSSH PRIVATE KEY-----\n" KEY, "private key");
    assert_key("PuTTY-User-Key-File-3: ssh-ed25519\n", "private key");
    assert_key("command=\"id\" " KEY, "keeps no options");
    assert_key(KEY "\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAA\nAAAA",
               "line 2: the key is damaged");
    assert_key("ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAwABAQ==", "at least 2048 bits");
    assert_key("ssh-dss AAAAB3NzaC1kc3M=", "DSA");
    assert_key("\n", "there is no key");
}

static void a_damaged_key_is_refused_or_stays_bare(void)
{
    for (guint round = 0; round < 3000; round++) {
        char text[] = KEY " comment";
        for (guint i = 0; i < 2; i++)
            text[g_rand_int_range(dice, 0, sizeof text - 1)] =
                "A/+= \n\",x-"[g_rand_int_range(dice, 0, 11)];
        g_autoptr(json_t) keys = ssh_keys_parse(text, NULL);
        for (size_t i = 0; i < json_array_size(keys); i++)
            g_assert_true(member_key_is_valid(object_text(json_array_get(keys, i), "key") +
                                              strlen("ssh-ed25519 ")));
    }
}

static void proposed_names_are_fit(void)
{
    static const char *const cases[][3] = {
        {"Ada King Lovelace", "x@b.org", "alovelace"},
        {"Zoë Müller-Öst", "x@b.org", "zmullerost"},
        {"王 芳", "wang.fang+x@b.org", "wangfang"},
        {"", "123@b.org", "u123"},
        {"", "-@b.org", "user"},
        {"A Wolfeschlegelsteinhausenbergerdorff", "x@b.org", "awolfeschlegelst"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = names_propose(cases[i][0], cases[i][1]);
        g_assert_cmpstr(name, ==, cases[i][2]);
    }
    g_assert_cmpint(names_id_after(99999), ==, 700000000);
}

static gint64 at(const char *moment)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(moment, zone);
    return g_date_time_to_unix(time);
}

static void a_budget_follows_the_calendar(void)
{
    g_autoptr(json_t) rule = json_pack("{si ss sI s[{sI si}]}", "minutes", 600, "per", "quarter",
                                       "until", (json_int_t)at("2027-08-01T00:00:00"), "grants",
                                       "at", (json_int_t)at("2027-03-31T23:00:00"), "minutes", 60);
    Budget budget = budget_at(rule, at("2027-03-31T23:30:00"));
    g_assert_true(budget.start == at("2027-01-01T00:00:00") &&
                  budget.end == at("2027-04-01T00:00:00") && budget.minutes == 660);
    g_assert_cmpint(budget_at(rule, at("2027-04-01T00:00:00")).minutes, ==, 600);
    g_assert_cmpint(budget_at(rule, at("2027-07-31T12:00:00")).end, ==, at("2027-08-01T00:00:00"));
    g_assert_cmpint(budget_at(rule, at("2027-08-01T00:00:00")).minutes, ==, 0);
    gint64 minutes = 0;
    g_assert_true(budget_parse("1.5K", &minutes, NULL) && minutes == 90000);
    g_assert_true(budget_parse("2 hours", &minutes, NULL) && minutes == 120);
    for (const char *const *text = WORDS("1,500", "-1", "5 days", "", "1e30", "999999999999");
         *text; text++)
        g_assert_false(budget_parse(*text, &minutes, NULL));
}

static UserDirectory *vet(const char *people, const UserDirectory *previous)
{
    g_autoptr(Site) site = site_load(SOURCE_ROOT "/examples/lab.yaml", NULL);
    g_autoptr(GPtrArray) adopted = adopted_user_list_new();
    adopted_user_list_add(adopted, "local", 1234, "");
    g_autofree char *text =
        g_strdup_printf("{'people': [%s], 'keys': [{'person': 'aa', 'key': '" KEY
                        "'}, {'person': 'local', 'key': '" KEY "'}]}",
                        people);
    g_autoptr(json_t) rows = json_loads(g_strdelimit(text, "'", '"'), 0, NULL);
    return user_directory_vet(rows, site, adopted, previous);
}

static void an_id_stays_bound_to_its_name(void)
{
    g_autoptr(UserDirectory) first =
        vet("{'name': 'aa', 'uid': 98765, 'managed': true}, {'name': 'local', 'uid': 0}", NULL);
    g_assert_true(words_contain(user_directory_person(first, "aa")->keys, KEY));
    g_assert_cmpint(user_directory_person(first, "local")->uid, ==, 1234);
    g_assert_false(words_contain(user_directory_person(first, "local")->keys, KEY));
    g_autoptr(UserDirectory) second =
        vet("{'name': 'bb', 'uid': 98765, 'managed': true}, {'name': 'cc', "
            "'uid': 4295066061, 'managed': true}",
            first);
    g_assert_null(user_directory_person(second, "bb"));
    g_assert_null(user_directory_person(second, "cc"));
    g_assert_cmpint(user_directory_person(second, "aa")->uid, ==, 98765);
    g_assert_false(words_contain(user_directory_person(second, "aa")->keys, KEY));
}

static UserDirectory *vet_projects(const char *projects, const UserDirectory *previous)
{
    g_autoptr(Site) site = site_load(SOURCE_ROOT "/examples/lab.yaml", NULL);
    g_autoptr(GPtrArray) adopted = adopted_user_list_new();
    g_autofree char *text = g_strdup_printf("{'projects': [%s]}", projects);
    g_autoptr(json_t) rows = json_loads(g_strdelimit(text, "'", '"'), 0, NULL);
    return user_directory_vet(rows, site, adopted, previous);
}

static void a_renamed_project_keeps_its_id_and_takes_no_others_name(void)
{
    g_autoptr(UserDirectory) first =
        vet_projects("{'name': 'pa', 'gid': 98761}, {'name': 'pb', 'gid': 98762}", NULL);
    g_autoptr(UserDirectory) second =
        vet_projects("{'name': 'pc', 'gid': 98761, 'former_names': ['../x', 'other', 'pa']}, "
                     "{'name': 'pd', 'gid': 98763, 'former_names': ['pb']}",
                     first);
    g_assert_null(user_directory_project(second, "pa"));
    g_assert_cmpstr(user_directory_project(second, "pc")->group, ==, "pc");
    g_assert_cmpstr(user_directory_current_name(second, "pa"), ==, "pc");
    g_assert_cmpstr(user_directory_first_name(user_directory_project(second, "pc")), ==, "pa");
    g_assert_cmpuint(second->renames->len, ==, 1);
    g_assert_null(user_directory_project(second, "pd"));
    g_assert_nonnull(user_directory_project(second, "pb"));

    g_autoptr(UserDirectory) stolen = vet_projects("{'name': 'pa', 'gid': 98764}", second);
    g_assert_null(user_directory_project(stolen, "pa"));
    g_assert_cmpstr(user_directory_current_name(stolen, "pa"), ==, "pc");

    /* A store from a backup does not know of the rename. */
    g_autoptr(UserDirectory) restored = vet_projects("{'name': 'pa', 'gid': 98761}", second);
    g_assert_null(user_directory_project(restored, "pc"));
    g_assert_cmpstr(user_directory_current_name(restored, "pc"), ==, "pa");
}

static void a_failed_statement_loses_the_whole_transaction(void)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    g_autoptr(GError) error = NULL;
    store_begin(store, TRUE);
    store_run(store, "INSERT INTO people (name, uid) VALUES (?, ?)", TEXT("a'); --"), NUMBER(1));
    g_assert_cmpstr(object_text(store_row(store, "SELECT name FROM people"), "name"), ==,
                    "a'); --");
    store_run(store, "INSERT INTO people (name, uid) VALUES ('b', 1)");
    g_assert_cmpint(store_run(store, "DELETE FROM people"), ==, 0);
    g_assert_false(store_commit(store, &error));
    assert_says(error->message, "UNIQUE");
    g_assert_cmpint(
        object_number(store_row(store, "SELECT count(*) + 1 AS more FROM people"), "more"), ==, 1);
}

static void a_job_is_ended_for_idleness_once(void)
{
    g_autoptr(Store) store = store_open(":memory:", NULL);
    g_autoptr(GString) verdicts = g_string_new("");
    store_begin(store, TRUE);
    for (int idle = 5; idle <= 25; idle += 5) {
        g_autoptr(json_t) run =
            json_pack("{si ss si si si si si si}", "job", 1, "node", "n", "began", 1000, "seen",
                      1000 + idle, "nodes", 1, "idle", idle, "warn_after", 10, "end_after", 20);
        g_autoptr(json_t) reply = gpu_runs_put(store, run, 1000 + idle);
        g_string_append_printf(verdicts, "%s%s,", object_text(reply, "verdict"),
                               object_flag(reply, "repeated") ? " again" : "");
    }
    g_assert_cmpstr(verdicts->str, ==, ",warn,,end,end again,");
}

static void a_block_leaves_the_file_as_it_was(void)
{
    for (const char *const *text = WORDS("", "auth x\n", "no end", "a\r\n\r\n"); *text; text++) {
        g_autofree char *once = file_blocks_rewrite(*text, "one\n");
        g_autofree char *twice = file_blocks_rewrite(once, "two\n");
        g_autofree char *undone = file_blocks_rewrite(twice, "");
        g_assert_true(strstr(twice, "two") && !strstr(twice, "one\n"));
        g_assert_cmpstr(undone, ==, *text);
    }
}

static json_t *json_of(const char *text)
{
    g_autofree char *copy = g_strdup(text);
    json_t *value = json_loads(g_strdelimit(copy, "'", '"'), JSON_DECODE_ANY, NULL);
    g_assert_nonnull(value);
    return value;
}

static const char whole_directory[] =
    "{'format': 1, 'revision': 7, 'people': {"
    "'zz': {'kind': 'managed', 'uid': 98765, 'gid': 98000, 'group': 'g', 'disabled': false, "
    "'projects': ['pc', 'gone'], 'keys': ['" KEY "']}, "
    "'aa': {'kind': 'local', 'uid': 1234, 'gid': 0, 'group': 'root', 'disabled': true, "
    "'projects': [], 'keys': []}, "
    "'kept': {'kind': 'existing', 'uid': 4000000000, 'gid': 5, 'group': '', 'disabled': false, "
    "'projects': []}}, "
    "'projects': {'pc': {'gid': 98761, 'group': 'pc', 'share': 3, 'open': true, 'course': true, "
    "'budget': {'minutes': 60}, 'former_names': ['pa'], 'first_name': 'pa', 'leader': 'zz'}, "
    "'pb': {'gid': 98762, 'group': 'pb', 'share': 1, 'open': false, 'course': false}}, "
    "'renames': {'pa': 'pc'}, 'domains': [{'domain': 'example.org', 'project': '', 'until': 9}], "
    "'quotas': {'home/zz': {'bytes': 0}, 'project/pa': {'files': 5}, 'home/aa': {}}, "
    "'refused': ['a sentence']}";

static void assert_round_trip(const json_t *stored)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(UserDirectory) user_directory = user_directory_from_json(stored, &error);
    g_assert_no_error(error);
    g_autoptr(json_t) again = user_directory_to_json(user_directory);
    g_autofree char *expected = json_dumps(stored, JSON_COMPACT);
    g_autofree char *text = json_dumps(again, JSON_COMPACT);
    g_assert_cmpstr(text, ==, expected);
}

static void a_user_directory_is_stored_as_it_was_read(void)
{
    g_autoptr(json_t) stored = json_of(whole_directory);
    assert_round_trip(stored);
    json_object_del(stored, "renames");
    assert_round_trip(stored);
}

static void an_entry_without_a_proper_id_is_refused(void)
{
    const struct {
        const char *part, *name, *key, *value, *reason;
    } cases[] = {
        {"people", "zz", "uid", NULL, "the user 'zz': \"uid\" is missing"},
        {"people", "zz", "uid", "'98765'", "the user 'zz': \"uid\" is not a user or group id"},
        {"people", "zz", "uid", "null", "the user 'zz': \"uid\" is not a user or group id"},
        {"people", "zz", "uid", "4294967296", "the user 'zz': \"uid\" is not a user or group id"},
        {"people", "aa", "gid", "-1", "the user 'aa': \"gid\" is not a user or group id"},
        {"projects", "pb", "gid", NULL, "the project 'pb': \"gid\" is missing"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) stored = json_of(whole_directory);
        json_t *entry = json_object_get(json_object_get(stored, cases[i].part), cases[i].name);
        json_object_del(entry, cases[i].key);
        if (cases[i].value)
            json_object_set_new(entry, cases[i].key, json_of(cases[i].value));
        g_autoptr(GError) error = NULL;
        g_assert_null(user_directory_from_json(stored, &error));
        g_assert_cmpstr(error->message, ==, cases[i].reason);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    dice = g_rand_new_with_seed(4);
    g_test_add_func("/people/any-export-gives-the-same-class", any_export_gives_the_same_class);
    g_test_add_func("/people/names-come-from-any-columns", names_come_from_any_columns);
    g_test_add_func("/people/a-faulty-roster-names-the-cause", a_faulty_roster_names_the_cause);
    g_test_add_func("/people/keys-are-read-as-people-paste-them",
                    keys_are_read_as_people_paste_them);
    g_test_add_func("/people/a-damaged-key-is-refused-or-stays-bare",
                    a_damaged_key_is_refused_or_stays_bare);
    g_test_add_func("/people/proposed-names-are-fit", proposed_names_are_fit);
    g_test_add_func("/people/a-budget-follows-the-calendar", a_budget_follows_the_calendar);
    g_test_add_func("/people/an-id-stays-bound-to-its-name", an_id_stays_bound_to_its_name);
    g_test_add_func("/people/a-renamed-project-keeps-its-id-and-takes-no-others-name",
                    a_renamed_project_keeps_its_id_and_takes_no_others_name);
    g_test_add_func("/people/a-failed-statement-loses-the-whole-transaction",
                    a_failed_statement_loses_the_whole_transaction);
    g_test_add_func("/people/a-block-leaves-the-file-as-it-was", a_block_leaves_the_file_as_it_was);
    g_test_add_func("/people/a-job-is-ended-for-idleness-once", a_job_is_ended_for_idleness_once);
    g_test_add_func("/people/a-user-directory-is-stored-as-it-was-read",
                    a_user_directory_is_stored_as_it_was_read);
    g_test_add_func("/people/an-entry-without-a-proper-id-is-refused",
                    an_entry_without_a_proper_id_is_refused);
    return g_test_run();
}
