/* What the gate's verbs share. Private to this folder.
 *
 * A verb runs in one transaction. If it fails, all that it wrote is undone, mail included. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/words.h"
#include "cluster/instance.h"
#include "store/store.h"

#define GATE_NAME_MAX 200
#define GATE_TEXT_MAX 20000
#define GATE_HOUR 3600
#define GATE_DAY (24 * GATE_HOUR)

/* A moment as ISO 8601, in SQL. */
#define GATE_ISO(column) "strftime('%Y-%m-%dT%H:%M:%SZ', " column ", 'unixepoch')"

typedef struct {
    const Instance *instance;
    const Site *site; /* NULL before the first start has ended */
    Store *store;
    const char *verb;
    const json_t *args;
    gint64 now;

    char *caller;      /* a user's name */
    char *origin;      /* whom rate limits count */
    const json_t *own; /* the caller's row of people, or NULL */
    gboolean is_administrator;
    gboolean is_portal; /* it speaks for a visitor who has not signed in */

    json_t *result; /* set by the verb; may stay NULL */
    GPtrArray *said;
    GPtrArray *notes;
    GPtrArray *attempts;   /* words: counted even if the verb fails */
    gboolean changed;      /* the machines must follow */
    gboolean tells_portal; /* what it remembers of sign-ins or incidents is out of date */
    GHashTable *suffixes;  /* the last number tried after each proposed user name */
} Gate;

typedef gboolean GateVerb(Gate *gate, GError **error);

/* "" if it was not given. */
const char *gate_arg(const Gate *gate, const char *key);
gboolean gate_has(const Gate *gate, const char *key);

/* Sets the result to VALUE, which the store owns. Returns TRUE. */
gboolean gate_give(Gate *gate, json_t *value);

void gate_audit(Gate *gate, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Audits a change that the machines must follow. */
#define gate_change(gate, ...) ((gate)->changed = TRUE, gate_audit(gate, __VA_ARGS__))

/* Counts an attempt at WHAT by WHO, or fails if there were MOST in the last hour. */
gboolean gate_attempt(Gate *gate, const char *what, const char *who, guint most, GError **error);

/* Takes back this call's attempts, where only failures count. */
void gate_forgive(Gate *gate);

/* These fail for a name that is unknown, in any letter case. The second takes "" for the caller,
 * and admits only them and administrators. */
const json_t *gate_person(Gate *gate, const char *name, GError **error);
const json_t *gate_person_in_reach(Gate *gate, const char *name, GError **error);
const json_t *gate_project(Gate *gate, const char *name, GError **error);

/* The project in the argument "project", if the caller leads it or is an administrator. */
const json_t *gate_led_project(Gate *gate, GError **error);
gboolean gate_leads(Gate *gate, const char *project);
gboolean gate_check_open(const json_t *project, GError **error);

/* The argument KEY as an address in lower case, or as a person's name. */
char *gate_email(const Gate *gate, const char *key, GError **error);
gboolean gate_check_line(const Gate *gate, const char *key, GError **error);

/* Asks the steward, which does it as root. Takes ARGS. */
json_t *gate_ask_steward(const Gate *gate, const char *verb, json_t *args, GError **error);
