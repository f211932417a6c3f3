#include "lib/store/store.h"

#include "lib/base/error.h"
#include "lib/base/share.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"

#include <math.h>
#include <sqlite3.h>
#include <string.h>

/* A migration never changes once it is released. The store's user_version counts those it has had.
 */
#define MIGRATIONS                                                                                 \
    WORDS("store/001.sql", "store/002.sql", "store/003.sql", "store/004.sql", "store/005.sql",     \
          "store/006.sql", "store/007.sql", "store/008.sql", "store/009.sql", "store/010.sql",     \
          "store/011.sql", "store/012.sql", "store/013.sql", "store/014.sql", "store/015.sql",     \
          "store/016.sql", "store/017.sql")
#define BUSY_TIMEOUT_MS 120000

struct Store {
    sqlite3 *database;
    GHashTable *statements; /* by their SQL */
    json_t *results;
    char *failure;
};

static gboolean check(Store *store, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !store->failure)
        store->failure = g_strdup(sqlite3_errmsg(store->database));
    return !store->failure;
}

static void execute(Store *store, const char *script)
{
    if (!store->failure)
        check(store, sqlite3_exec(store->database, script, NULL, NULL, NULL));
}

static int bind_value(sqlite3_stmt *statement, int index, const StoreValue *value)
{
    if (value->kind == STORE_NUMBER)
        return sqlite3_bind_int64(statement, index, value->number);
    return sqlite3_bind_text(statement, index, value->text, -1, SQLITE_TRANSIENT);
}

static sqlite3_stmt *prepare(Store *store, const char *sql, const StoreValue *values)
{
    sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);
    if (store->failure)
        return NULL;
    if (!statement) {
        if (!check(store, sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL)))
            return NULL;
        g_hash_table_insert(store->statements, g_strdup(sql), statement);
    }
    for (int i = 0; !store->failure && values[i].kind != STORE_END; i++)
        check(store, bind_value(statement, i + 1, &values[i]));
    return statement;
}

static void add_column(json_t *row, sqlite3_stmt *statement, int index)
{
    const char *name = sqlite3_column_name(statement, index);
    int type = sqlite3_column_type(statement, index);
    json_t *value = NULL;
    if (g_str_has_prefix(name, "is_")) {
        name += strlen("is_");
        value = json_boolean(sqlite3_column_int64(statement, index));
    } else if (g_str_has_prefix(name, "json_")) {
        name += strlen("json_");
        value = json_loads((const char *)sqlite3_column_text(statement, index), 0, NULL);
    } else if (type == SQLITE_INTEGER) {
        value = json_integer(sqlite3_column_int64(statement, index));
    } else if (type == SQLITE_FLOAT) {
        value = json_real(sqlite3_column_double(statement, index));
    } else {
        value = json_string((const char *)sqlite3_column_text(statement, index));
    }
    json_object_set_new(row, name, value ? value : json_null());
}

/* Runs SQL, and appends its rows to ROWS, which may be NULL. */
static void step(Store *store, const char *sql, const StoreValue *values, json_t *rows)
{
    sqlite3_stmt *statement = prepare(store, sql, values);
    if (store->failure)
        return;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            add_column(row, statement, i);
        json_array_append_new(rows, row);
    }
    check(store, status);
    sqlite3_reset(statement);
}

void store_each_with(Store *store, const char *sql, StoreRowHandler *take, gpointer data,
                     const StoreValue *values)
{
    sqlite3_stmt *statement = prepare(store, sql, values);
    if (store->failure)
        return;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        take(statement, data);
    check(store, status);
    sqlite3_reset(statement);
}

int store_run_with(Store *store, const char *sql, const StoreValue *values)
{
    step(store, sql, values, NULL);
    return store->failure ? 0 : sqlite3_changes(store->database);
}

json_t *store_rows_with(Store *store, const char *sql, const StoreValue *values)
{
    json_t *rows = json_array();
    json_array_append_new(store->results, rows);
    step(store, sql, values, rows);
    return rows;
}

void store_numbers_with(Store *store, StoreRowFunc *take, gpointer data, const char *sql,
                        const StoreValue *values)
{
    sqlite3_stmt *statement = prepare(store, sql, values);
    if (store->failure)
        return;
    int count = sqlite3_column_count(statement);
    g_autofree double *row = g_new(double, count);
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < count; i++) {
            sqlite3_value *value = sqlite3_column_value(statement, i);
            row[i] = sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
        }
        take(row, data);
    }
    check(store, status);
    sqlite3_reset(statement);
}

void store_begin(Store *store, gboolean writes)
{
    json_array_clear(store->results);
    execute(store, writes ? "BEGIN IMMEDIATE; SAVEPOINT start" : "BEGIN; SAVEPOINT start");
}

void store_undo(Store *store)
{
    execute(store, "ROLLBACK TO start");
}

gboolean store_commit(Store *store, GError **error)
{
    execute(store, "COMMIT");
    if (!store->failure)
        return TRUE;
    sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    g_autofree char *failure = g_steal_pointer(&store->failure);
    return error_fail(error, "the store %s failed, and nothing was changed: %s",
                      sqlite3_db_filename(store->database, "main"), failure);
}

static gint64 version_of(Store *store)
{
    return object_number(store_row(store, "PRAGMA user_version"), "user_version");
}

/* When two processes do this at once, SQLite refuses one without waiting, to avoid a deadlock. */
static void use_write_ahead_log(Store *store)
{
    int status = SQLITE_BUSY;
    for (Wait wait = wait_begin(BUSY_TIMEOUT_MS / 1000);
         status == SQLITE_BUSY && wait_again(&wait);)
        status = sqlite3_exec(store->database, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
    check(store, status);
}

static gboolean migrate(Store *store, const char *path, const char *const *migrations,
                        GError **error)
{
    gint64 newest = g_strv_length((char **)migrations);
    if (version_of(store) > newest)
        return error_fail(error, "%s was written by a newer tarn; use that one", path);
    if (version_of(store) == newest)
        return TRUE;
    use_write_ahead_log(store);
    store_begin(store, TRUE);
    for (gint64 had = MAX(version_of(store), 0); had < newest; had++) {
        g_autofree char *mark = g_strdup_printf("PRAGMA user_version = %d", (int)had + 1);
        execute(store, share_text(migrations[had]));
        execute(store, mark);
    }
    return store_commit(store, error);
}

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

Store *store_open_other(const char *path, const char *const *migrations, const char *settings,
                        GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    store->results = json_array();
    /* A Store belongs to one thread, so SQLite need not take a lock for each column it reads. */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (!check(store, sqlite3_open_v2(path, &store->database, flags, NULL))) {
        error_fail(error, "cannot open %s: %s", path, store->failure);
        return NULL;
    }
    sqlite3_busy_timeout(store->database, BUSY_TIMEOUT_MS);
    execute(store, settings);
    if (!migrate(store, path, migrations, error))
        return NULL;
    return g_steal_pointer(&store);
}

Store *store_open(const char *path, GError **error)
{
    return store_open_other(path, MIGRATIONS,
                            "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; "
                            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
                            error);
}

void store_free(Store *store)
{
    g_hash_table_unref(store->statements);
    sqlite3_close(store->database);
    json_decref(store->results);
    g_free(store->failure);
    g_free(store);
}

gboolean store_copy(const char *path, const char *copy, GError **error)
{
    g_autoptr(Store) store = store_open(path, error);
    if (!store)
        return FALSE;
    store_run(store, "VACUUM INTO ?", TEXT(copy));
    if (store->failure)
        return error_fail(error, "cannot copy %s: %s", path, store->failure);
    return TRUE;
}
