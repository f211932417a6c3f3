/* These verbs close, archive and reopen a project. */
#include "daemon/accountd/handover_queue.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/projects.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"

typedef struct {
    const char *project;
} ProjectArgs;

const RpcField project_fields[] = {RPC_REQUIRED(ProjectArgs, project), RPC_END(ProjectArgs)};

/* Returns the project that the call names, unless it has left the site file with no members. */
static const json_t *find_undropped(AccountdCall *call, GError **error)
{
    const ProjectArgs *args = call->args;
    const json_t *project = lookup_project(call, args->project, error);
    if (!g_str_equal(object_text(project, "state"), "dropped"))
        return project;
    error_fail(error, "%s is no longer in the site file, and takes no jobs until it is back there",
               object_text(project, "name"));
    return NULL;
}

gboolean projects_close(AccountdCall *call, GError **error)
{
    const json_t *project = find_undropped(call, error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    if (store_run(call->store,
                  "UPDATE projects SET state = 'closed' WHERE name = ? AND state != 'closed'",
                  TEXT(name)))
        call_change(call, "closed %s", name);
    words_add(call->said,
              "%s is closed. Its waiting jobs are cancelled, and running ones go on. Its members "
              "keep its files, and join no other project.",
              name);
    return projects_reply(call, name);
}

static gboolean set_archived(AccountdCall *call, const char *name, gboolean is_archived,
                             GError **error)
{
    if (store_run(call->store,
                  "UPDATE projects SET is_archived = ?1 WHERE name = ?2 AND is_archived != ?1",
                  NUMBER(is_archived), TEXT(name)))
        call_change(call, is_archived ? "archived %s" : "took %s out of the archive", name);
    return handover_queue_add(
        call, (NewHandover){is_archived ? "archive" : "restore", name, TRUE, NULL}, error);
}

gboolean projects_archive(AccountdCall *call, GError **error)
{
    const json_t *project = find_undropped(call, error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    store_run(call->store, "UPDATE projects SET state = 'closed' WHERE name = ?", TEXT(name));
    if (!set_archived(call, name, TRUE, error))
        return FALSE;
    words_add(call->said,
              READER_ENDING("%1$s is closed, and its directories go to the archive once its "
                            "running jobs have ended. ",
                            "'tarn project reopen %1$s' brings them back.",
                            "Reopening it brings them back."),
              name);
    return projects_reply(call, name);
}

gboolean projects_reopen(AccountdCall *call, GError **error)
{
    const json_t *project = find_undropped(call, error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    if (object_flag(project, "archived") && !set_archived(call, name, FALSE, error))
        return FALSE;
    if (store_run(call->store,
                  "UPDATE projects SET state = iif(ends < date('now', 'localtime'), 'ended', "
                  "'open') WHERE name = ? AND state = 'closed'",
                  TEXT(name)))
        call_change(call, "reopened %s", name);
    if (g_str_equal(object_text(project, "state"), "ended"))
        return lookup_check_open(project, error);
    if (lookup_check_open(lookup_project(call, name, NULL), NULL))
        words_add(call->said, "%s is open.", name);
    else
        words_add(call->said,
                  READER_ENDING("%s is no longer closed, but has ended; ",
                                "'tarn project set --ends' gives it more time.",
                                "a later last day gives it more time."),
                  name);
    return projects_reply(call, name);
}
