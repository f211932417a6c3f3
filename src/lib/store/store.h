/* The store is the SQLite database of people, projects and requests. Only accountd's user opens it.
 *
 * The first statement that fails is remembered. Later ones do nothing, and store_commit() reports
 * it, so callers need not check each. */
#pragma once

#include "lib/base/json_objects.h"

typedef struct Store Store;

/* Makes PATH if it is not there, and runs the migrations in share/store that it lacks. Refuses a
 * store from a newer tarn. */
Store *store_open(const char *path, GError **error);

/* Opens another database in the same way. MIGRATIONS are files of share/, and SETTINGS is SQL. */
Store *store_open_other(const char *path, const char *const *migrations, const char *settings,
                        GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* Writes the store at PATH, as of one moment, to the new file COPY. Fails if it is damaged. */
gboolean store_copy(const char *path, const char *copy, GError **error);

typedef struct {
    enum {
        STORE_END,
        STORE_TEXT,
        STORE_NUMBER
    } kind;
    const char *text;
    gint64 number;
} StoreValue;

/* TEXT and NUMBER give the values for a statement's parameters, in order. A TEXT may be NULL. */
#define TEXT(value)                                                                                \
    {                                                                                              \
        .kind = STORE_TEXT, .text = (value)                                                        \
    }
#define NUMBER(value)                                                                              \
    {                                                                                              \
        .kind = STORE_NUMBER, .number = (value)                                                    \
    }
#define STORE_VALUES(...) ((const StoreValue[]){__VA_ARGS__ __VA_OPT__(, ){.kind = STORE_END}})

/* Runs SQL, and returns the number of rows that changed. */
#define store_run(store, sql, ...) store_run_with(store, sql, STORE_VALUES(__VA_ARGS__))

/* Runs SQL, and returns an array with an object for each row. It lasts until the next transaction
 * begins. A column called is_X becomes the boolean X, and one called json_X is parsed as X. */
#define store_rows(store, sql, ...) store_rows_with(store, sql, STORE_VALUES(__VA_ARGS__))

/* Runs SQL as store_rows() does, and returns the first row or NULL. */
#define store_row(...) json_array_get(store_rows(__VA_ARGS__), 0)

/* Runs SQL, and calls TAKE with the columns of each row. NULL becomes NAN. It is for many rows. */
typedef void StoreRowFunc(const double *row, gpointer data);
#define store_numbers(store, take, data, sql, ...)                                                 \
    store_numbers_with(store, take, data, sql, STORE_VALUES(__VA_ARGS__))

void store_numbers_with(Store *store, StoreRowFunc *take, gpointer data, const char *sql,
                        const StoreValue *values);

/* Runs SQL, and gives each row to TAKE, which may run other statements. It is for more rows than
 * should be held at once. */
#define store_each(store, sql, take, data, ...)                                                    \
    store_each_with(store, sql, take, data, STORE_VALUES(__VA_ARGS__))

struct sqlite3_stmt;
typedef void StoreRowHandler(struct sqlite3_stmt *row, gpointer data);

void store_each_with(Store *store, const char *sql, StoreRowHandler *take, gpointer data,
                     const StoreValue *values);

int store_run_with(Store *store, const char *sql, const StoreValue *values);
json_t *store_rows_with(Store *store, const char *sql, const StoreValue *values);

/* Writers take turns. A reader sees the store as it was when it began. */
void store_begin(Store *store, gboolean writes);
gboolean store_commit(Store *store, GError **error);

/* Undoes what was written since store_begin(), and keeps the transaction open. */
void store_undo(Store *store);
