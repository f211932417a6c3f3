#include "steward/desk.h"

#include "base/error.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/charging.h"
#include "cluster/deskcall.h"
#include "cluster/forgotten.h"
#include "cluster/gatecall.h"
#include "cluster/population.h"
#include "cluster/purging.h"
#include "guide/book.h"
#include "render/render.h"
#include "slurm/survey.h"
#include "steward/usher.h"
#include "storage/backup.h"
#include "storage/pack.h"
#include "storage/reader.h"
#include "storage/usage.h"
#include "why/why.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Each restic holds the repository's index in memory. */
#define READERS_AT_ONCE 4
#define TURN_TIMEOUT 1800

typedef struct {
    const Instance *instance;
    const Estate *estate;
    const json_t *args;
    const char *name;
    uid_t uid;
    gid_t gid;
    gboolean is_administrator;
} Visit;

/* Long work is done for one of a user's calls at a time. */
static int await_turn(const Visit *visit, GError **error)
{
    g_autofree char *name = g_strdup_printf("user-%u", visit->uid);
    return estate_lock(visit->estate->target, name, TURN_TIMEOUT, error);
}

static int await_reader(const Visit *visit, GError **error)
{
    for (Wait wait = wait_begin(TURN_TIMEOUT); wait_again(&wait);) {
        for (guint i = 0; i < READERS_AT_ONCE; i++) {
            g_autofree char *name = g_strdup_printf("reader-%u", i);
            int lock = estate_lock(visit->estate->target, name, 0, NULL);
            if (lock >= 0)
                return lock;
        }
    }
    error_fail(error, "others have been restoring for half an hour; try again later");
    return -1;
}

static json_t *quota(const Visit *visit, GError **error)
{
    const char *named = object_text(visit->args, "user");
    const char *user = *named ? named : visit->name;
    gboolean wants_all = object_flag(visit->args, "all") || (!visit->uid && !*named);
    if ((wants_all || !g_str_equal(user, visit->name)) && !visit->is_administrator)
        error_fail(error, "only an administrator sees others' usage");
    else if (!wants_all && !census_person(visit->estate->census, user))
        error_fail(error, "that is no user of the cluster; 'tarn user list' shows them");
    return *error ? NULL
                  : json_pack("{so}", "rows",
                              usage_report(visit->estate, wants_all ? NULL : user, error));
}

static json_t *purge(const Visit *visit, GError **error)
{
    files_autoclose int turn = await_turn(visit, error);
    gint64 until = CLAMP(object_number(visit->args, "until"), 0, (gint64)1 << 40);
    return turn < 0 ? NULL
                    : purging_foresee(visit->instance, visit->estate,
                                      visit->uid ? visit->name : NULL, until, error);
}

static json_t *update_usage(const Visit *visit, GError **error)
{
    return charging_update(visit->instance, error) ? json_object() : NULL;
}

static la_ssize_t write_frame(G_GNUC_UNUSED ArchiveWriter *writer, G_GNUC_UNUSED void *data,
                              const void *bytes, size_t length)
{
    return deskcall_write(bytes, length) ? (la_ssize_t)length : -1;
}

static json_t *send_files(const Visit *visit, const Restic *restic, GError **error)
{
    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
    Credentials who = {visit->uid, groups, NGROUPS_MAX};
    g_autofree char *given = g_uri_unescape_string(object_text(visit->args, "path"), NULL);
    if (!given || getgrouplist(visit->name, visit->gid, groups, &who.count) < 0) {
        error_fail(error, "the request is malformed");
        return NULL;
    }
    g_autofree char *path = g_canonicalize_filename(given, "/");
    g_autoptr(ArchiveWriter) writer = pack_writer_new();
    archive_write_open(writer, NULL, NULL, write_frame, NULL);
    json_t *reply = reader_send(restic, &who, path, visit->estate->census,
                                object_number(visit->args, "at"), writer, error);
    if (!reply)
        archive_write_fail(writer);
    return reply;
}

/* restic's own words can name the repository, with its password. */
static json_t *read_backups(const Visit *visit, GError **error)
{
    g_autoptr(GError) failure = NULL;
    const Estate *estate = visit->estate;
    files_autoclose int turn = await_turn(visit, error);
    files_autoclose int reader = turn < 0 ? -1 : await_reader(visit, error);
    if (reader < 0 ||
        (!site_has_backups(estate->site) && !error_fail(error, "this site makes no backups")))
        return NULL;
    g_autoptr(Restic) restic = restic_open(estate->site, estate->target, &failure);
    json_t *reply = NULL;
    if (restic && json_object_get(visit->args, "path"))
        reply = send_files(visit, restic, &failure);
    else if (restic)
        reply = json_pack("{so}", "backups", restic_snapshots(restic, NULL, &failure));
    if (reply)
        return reply;
    gboolean is_restics = !restic || g_str_has_prefix(failure->message, "restic ");
    if (is_restics && restic && !backup_knows(restic, estate->target))
        error_fail(error, "there is no backup yet");
    else
        error_fail(error, "%s",
                   is_restics && visit->uid
                       ? "the backups cannot be read now; an administrator who tries it sees why"
                       : failure->message);
    return NULL;
}

static json_t *admit(const Visit *visit, GError **error)
{
    const char *named =
        *object_text(visit->args, "user") ? object_text(visit->args, "user") : RENDER_OPERATOR_USER;
    if (visit->uid && !census_person(visit->estate->census, visit->name)) {
        error_fail(error, "only root can prolong this account's sign-in");
        return NULL;
    }
    return usher_admit(visit->instance, visit->estate->site, visit->uid ? visit->name : named,
                       error);
}

static json_t *renew_session(const Visit *visit, GError **error)
{
    const char *predecessor = object_text(visit->args, "predecessor");
    if (visit->instance->target->portal_port && g_uuid_string_is_valid(predecessor))
        return usher_start_session(visit->instance, visit->name, predecessor, error);
    error_fail(error, "only a session of the portal asks for that");
    return NULL;
}

static json_t *guide(const Visit *visit, GError **error)
{
    return book_extras(visit->instance, visit->estate->site, error);
}

static json_t *set_nodes(const Visit *visit, GError **error)
{
    if (!visit->is_administrator)
        error_fail(error, "only an administrator can do that");
    return *error ? NULL : usher_set_nodes(visit->instance, visit->name, visit->args, error);
}

/* Only root and a job's owner can ask its nodes. */
static json_t *serve_portal(const Instance *instance, const json_t *request, GError **error)
{
    const json_t *args = json_object_get(request, "args");
    if (g_str_equal(object_text(request, "verb"), "session"))
        return usher_start_session(instance, object_text(args, "user"), NULL, error);
    g_auto(GStrv) env = instance_plain_environment(instance);
    return survey_use(env, json_object_get(args, "jobs"));
}

/* For the mail that the controller sends to a job's owner. */
static json_t *explain_job(const Instance *instance, const json_t *args, GError **error)
{
    g_autoptr(json_t) explained = why_explain(instance, object_text(args, "job"), error);
    if (!explained || !g_str_equal(object_text(json_object_get(explained, "details"), "user"),
                                   object_text(args, "user")))
        return NULL;
    g_autofree char *text = why_text(explained);
    return json_pack("{ss+}", "text", text, "\n");
}

static json_t *answer(const Instance *instance, const json_t *request, const struct passwd *account,
                      GError **error)
{
    static const struct {
        const char *verb;
        json_t *(*run)(const Visit *visit, GError **error);
    } verbs[] = {{"quota", quota},
                 {"purge", purge},
                 {"backups", read_backups},
                 {"admit", admit},
                 {"guide", guide},
                 {"nodes", set_nodes},
                 {"renew session", renew_session},
                 {"usage", update_usage}};
    if (g_str_equal(object_text(request, "verb"), "forgotten"))
        return forgotten_answer(instance, account->pw_uid, json_object_get(request, "args"), error);
    g_autofree char *name = g_strdup(account->pw_name);
    Visit visit = {instance,        NULL, json_object_get(request, "args"), name, account->pw_uid,
                   account->pw_gid, FALSE};
    g_autoptr(Site) site = instance_load_site(instance, error);
    g_autoptr(json_t) census = site ? population_load(instance, error) : NULL;
    Estate estate = {site, instance->target, census};
    visit.estate = &estate;
    if (!census)
        return NULL;
    const json_t *person = census_person(census, name);
    gboolean is_operator = g_str_equal(name, RENDER_OPERATOR_USER);
    visit.is_administrator = !visit.uid || is_operator || words_contain(site->administrators, name);
    if (visit.uid && !is_operator &&
        (object_number(person, "uid") != visit.uid || object_flag(person, "disabled"))) {
        error_fail(error, "%s is no user of the cluster; an administrator runs this with sudo",
                   name);
        return NULL;
    }
    for (guint i = 0;
         i < G_N_ELEMENTS(verbs) && object_number(request, "format") <= GATECALL_FORMAT; i++)
        if (g_str_equal(verbs[i].verb, object_text(request, "verb")))
            return verbs[i].run(&visit, error);
    error_fail(error, "the head's tarn " TARN_VERSION " does not know this request");
    return NULL;
}

json_t *desk_answer_relayed(const Instance *instance, const json_t *request, GError **error)
{
    const json_t *who = json_object_get(request, "for");
    const struct passwd *account = getpwnam(object_text(who, "name"));
    if (account && account->pw_uid && account->pw_uid == object_number(who, "uid"))
        return answer(instance, request, account, error);
    error_fail(error, "run this on the head, %s", instance->target->head);
    return NULL;
}

void desk_serve(const Instance *instance)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    g_autoptr(json_t) request = gatecall_receive(DESKCALL_MAX_BYTES);
    const struct passwd *account = getpwuid(peer.uid);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = NULL;
    if (account && g_str_equal(account->pw_name, RENDER_SLURM_USER) &&
        g_str_equal(object_text(request, "verb"), "why"))
        reply = explain_job(instance, json_object_get(request, "args"), &error);
    else if (request && account && g_str_equal(account->pw_name, RENDER_PORTAL_USER))
        reply = serve_portal(instance, request, &error);
    else if (request && account)
        reply = answer(instance, request, account, &error);
    g_autofree char *message = g_utf8_make_valid(
        error ? error->message : "the request is malformed, or its user unknown", -1);
    g_autoptr(json_t) refusal = json_pack("{ss}", "error", message);
    json_dumpf(reply ? reply : refusal, stdout, JSON_COMPACT);
}
