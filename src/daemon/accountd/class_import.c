/* Enrols everybody on a class roster. This changes who is in a project, and nothing else about it.
 */
#include "daemon/accountd/applicants.h"
#include "daemon/accountd/enrol.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"
#include "lib/users/class_roster.h"

#include <string.h>

#define FAULTS_SHOWN 20

typedef struct {
    const char *project;
    RpcArray rows;
    RpcArray remarks; /* what the reader of the file had to say */
} ImportArgs;

const RpcField class_import_fields[] = {RPC_REQUIRED(ImportArgs, project),
                                        RPC_REQUIRED(ImportArgs, rows),
                                        RPC_OPTIONAL(ImportArgs, remarks), RPC_END(ImportArgs)};

typedef struct {
    gint64 row;
    const char *email;
    const char *name;
    const char *user;
} RosterRow;

static const RpcField row_fields[] = {RPC_REQUIRED(RosterRow, row), RPC_OPTIONAL(RosterRow, email),
                                      RPC_OPTIONAL(RosterRow, name), RPC_OPTIONAL(RosterRow, user),
                                      RPC_END(RosterRow)};

/* Finds an existing account by the roster's user name, or else by what stands before the @. */
static const json_t *find_existing(AccountdCall *call, const RosterRow *row)
{
    const char *email = row->email;
    g_autofree char *local = g_strndup(email, strcspn(email, "@"));
    const json_t *person = lookup_person(call, *row->user ? row->user : local, NULL);
    if (!person)
        return NULL;
    /* The account's mail would go to the roster's address, which is not a leader's to decide. */
    if (call->is_administrator)
        store_run(call->store, "UPDATE people SET email = ? WHERE name = ? AND email IS NULL",
                  TEXT(email), TEXT(object_text(person, "name")));
    return lookup_person(call, object_text(person, "name"), NULL);
}

static const json_t *make_account(AccountdCall *call, const RosterRow *row)
{
    const char *email = row->email;
    g_autofree char *local = g_strndup(email, strcspn(email, "+@"));
    g_autofree char *wanted = g_ascii_strdown(*row->user ? row->user : local, -1);
    const char *objection = enrol_objection(call, wanted);
    g_autofree char *name = enrol_choose_name(call, wanted, row->name, email);
    gboolean is_user =
        objection && store_row(call->store, "SELECT 1 FROM people WHERE name = ?", TEXT(wanted));
    if (objection && (*row->user || is_user))
        words_add(call->notes, "row %u: %s gets the new account %s and not '%s', as %s%s",
                  (guint)row->row, email, name, wanted, objection,
                  is_user ? "; to enrol that user instead, give their user name and no address"
                          : "");
    const json_t *person = enrol_managed(call, name, email, row->name);
    applicants_take_over(call, person, 0);
    return person;
}

typedef struct {
    guint made, joined, faulty;
    GString *faults;
} ImportCounts;

static void add_fault(ImportCounts *counts, const RosterRow *row, const char *fault)
{
    if (counts->faulty < FAULTS_SHOWN)
        g_string_append_printf(counts->faults, "\nrow %u: %s", (guint)row->row, fault);
    counts->faulty++;
}

static gboolean is_well_formed(const RosterRow *row)
{
    if (!text_is_line(row->name, CLASS_ROSTER_NAME_MAX) ||
        !text_is_line(row->user, CLASS_ROSTER_NAME_MAX))
        return FALSE;
    if (!*row->email)
        return *row->user != '\0';
    return text_is_email(row->email) && !text_matches(row->email, "[A-Z]");
}

/* Returns the account that ROW stands for, or NULL. Sets *IS_NEW if it had to be made. */
static const json_t *find_or_make(AccountdCall *call, const RosterRow *row, gboolean *is_new)
{
    if (!*row->email)
        return lookup_person(call, row->user, NULL);
    const json_t *person = enrol_find_by_email(call, row->email);
    if (!person && call->site->existing_accounts)
        return find_existing(call, row);
    *is_new = !person;
    if (!person)
        return make_account(call, row);
    if (*row->user && g_ascii_strcasecmp(row->user, object_text(person, "name")) != 0)
        words_add(call->notes,
                  "row %u: %s already has the account %s, so that account is enrolled and the name "
                  "'%s' is not used",
                  (guint)row->row, row->email, object_text(person, "name"), row->user);
    return person;
}

static char *describe_stranger(const AccountdCall *call, const RosterRow *row)
{
    if (!call->site->existing_accounts)
        return g_strdup_printf("there is no user '%s'; a new account needs an address, in a column "
                               "'Email'",
                               row->user);
    if (*row->user)
        return g_strdup_printf("the head knows no such account as '%s'", row->user);
    return g_strdup("the head knows no such account; give its name in a column 'Username'");
}

static void enrol_row(AccountdCall *call, const RosterRow *row, const char *project,
                      ImportCounts *counts)
{
    const char *email = row->email;
    if (!is_well_formed(row)) {
        add_fault(counts, row, "it is malformed");
        return;
    }
    gboolean is_new = FALSE;
    const json_t *person = find_or_make(call, row, &is_new);
    if (!person) {
        g_autofree char *fault = describe_stranger(call, row);
        add_fault(counts, row, fault);
        return;
    }
    gboolean joins = enrol_in_project(call, object_text(person, "name"), project);
    if (joins && object_flag(person, "ended"))
        person = lookup_person(call, object_text(person, "name"), NULL);
    if (joins && !object_flag(person, "disabled"))
        enrol_welcome(call, person, project);
    if (object_flag(person, "disabled"))
        words_add(call->notes, "row %u: the account %s is disabled, and stays so", (guint)row->row,
                  object_text(person, "name"));
    counts->made += is_new;
    counts->joined += joins;
    const char *change = joins ? "enrolled" : "none";
    json_array_append_new(call->result,
                          json_pack("{sI ss ss ss ss}", "row", (json_int_t)row->row, "user",
                                    object_text(person, "name"), "email", email, "name", row->name,
                                    "change", is_new ? "created" : change));
}

static void pass_on_remarks(AccountdCall *call, const json_t *remarks)
{
    for (size_t i = 0; i < json_array_size(remarks); i++) {
        const char *remark = json_string_value(json_array_get(remarks, i));
        if (remark && text_is_line(remark, CLASS_ROSTER_REMARK_MAX))
            words_add(call->notes, "%s", remark);
    }
}

gboolean class_import(AccountdCall *call, GError **error)
{
    const ImportArgs *args = call->args;
    const json_t *project = lookup_led_project(call, args->project, error);
    if (!project)
        return FALSE;
    if (!lookup_check_open(project, error))
        return FALSE;
    const char *name = object_text(project, "name");
    g_autoptr(GPtrArray) rows = call_unpack_records(args->rows, row_fields, error);
    if (!rows)
        return FALSE;
    if (rows->len > CLASS_ROSTER_MAX_ROWS)
        return error_fail(error, "a class has at most %d rows", CLASS_ROSTER_MAX_ROWS);
    g_autoptr(GString) faults = g_string_new(NULL);
    ImportCounts counts = {.faults = faults};
    call->result = json_array();
    pass_on_remarks(call, args->remarks.items);
    for (guint i = 0; i < rows->len; i++)
        enrol_row(call, rows->pdata[i], name, &counts);
    if (counts.faulty)
        return error_fail(error, "%u faulty row%s, so nobody was enrolled%s", counts.faulty,
                          words_plural(counts.faulty), faults->str);
    words_add(call->said, "%s %u in %s, with %u new account%s; %u already there.",
              call->is_dry_run ? "Would enrol" : "Enrolled", counts.joined, name, counts.made,
              words_plural(counts.made), rows->len - counts.joined);
    gboolean is_course = object_flag(project, "course");
    const StorageArea *area = site_find_area(call->site, "class");
    if (area && is_course)
        words_add(call->said, "The course's directory is %s/%s.", area->path, name);
    if (area && !is_course && !object_flag(project, "declared"))
        words_add(
            call->notes,
            READER_ENDING("%1$s is not a course, so it has no directory in %2$s",
                          "; an administrator makes it one with 'tarn project set %1$s --course'",
                          "; an administrator can make it one"),
            name, area->path);
    if (is_course && !*object_text(project, "ends") && !object_flag(project, "declared"))
        words_add(call->notes,
                  READER_ENDING(
                      "%1$s has no last day",
                      "; an administrator gives it one with 'tarn project set %1$s --ends DATE'",
                      "; an administrator can give it one on its page"),
                  name);
    return TRUE;
}
