#include "daemon/accountd/project_listing.h"

#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"

#include <string.h>

#define RESULTS_MAX 50

static const char *requests_of(const json_t *project)
{
    const char *declared = object_text(project, "site_requests");
    return *declared ? declared : object_text(project, "requests");
}

ProjectRequests project_listing_requests(const json_t *project)
{
    if (g_str_equal(requests_of(project), "open"))
        return REQUESTS_OPEN;
    return g_str_equal(requests_of(project), "with-code") ? REQUESTS_WITH_CODE : REQUESTS_UNLISTED;
}

/* Fails if the site file gives PROJECT's KEY, and VALUE is another. */
static gboolean check_undeclared(const json_t *project, const char *key, const char *value,
                                 GError **error)
{
    g_autofree char *column = g_strconcat("site_", key, NULL);
    const char *declared = object_text(project, column);
    if (!*declared || g_str_equal(declared, value))
        return TRUE;
    return error_fail(
        error,
        READER_ENDING("the site file gives '%s' for %s; an administrator changes it there",
                      ", and runs 'tarn apply'", ""),
        key, object_text(project, "name"));
}

/* KEY is the name of a column. */
static gboolean store_value(AccountdCall *call, const json_t *project, const char *key,
                            const char *value, GError **error)
{
    if (!check_undeclared(project, key, value, error))
        return FALSE;
    const char *name = object_text(project, "name");
    if (store_run(call->store,
                  "UPDATE projects SET title = iif(?1 = 'title', ?2, title),"
                  " description = iif(?1 = 'description', ?2, description),"
                  " requests = iif(?1 = 'requests', ?2, requests) WHERE name = ?3 AND ?2 !="
                  " CASE ?1 WHEN 'title' THEN coalesce(site_title, title)"
                  " WHEN 'description' THEN coalesce(site_description, description)"
                  " ELSE coalesce(site_requests, requests) END",
                  TEXT(key), TEXT(value), TEXT(name)))
        call_audit(call, "set the %s of %s to '%s'", key, name, value);
    return TRUE;
}

static gboolean set_text(AccountdCall *call, const json_t *project, const char *key,
                         const char *typed, guint most, GError **error)
{
    if (!call_is_given(typed))
        return TRUE;
    if (!text_is_prose(typed, most))
        return error_fail(error, "the %s takes up to %u characters, and no control characters", key,
                          most);
    g_autoptr(GPtrArray) words = words_split(typed, " \t\r\n");
    g_autofree char *text = words_join(words, " ");
    return store_value(call, project, key, text, error);
}

static gboolean set_requests(AccountdCall *call, const json_t *project, const char *typed,
                             GError **error)
{
    g_autofree char *value = g_strdelimit(g_ascii_strdown(typed, -1), "_ ", '-');
    const char *name = object_text(project, "name");
    if (!g_strv_contains(WORDS("open", "with-code", "unlisted"), value))
        return error_fail(error, "--requests takes open, with-code or unlisted");
    gboolean is_listed = !g_str_equal(value, "unlisted");
    if (is_listed && !call->is_administrator &&
        project_listing_requests(project) == REQUESTS_UNLISTED)
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            READER_ENDING(
                "only an administrator can list %s, since strangers can then read about it; ",
                "ask with 'tarn request new help'", "ask for that on the page Requests"),
            name);
    if (!store_value(call, project, "requests", value, error))
        return FALSE;
    if (is_listed)
        words_add(call->said,
                  "Anyone can find %s, read its title and description, and ask to join%s.", name,
                  g_str_equal(value, "open") ? "" : " with its code");
    if (g_str_equal(value, "with-code") && !*object_text(project, "code_hash"))
        words_add(call->notes,
                  READER_ENDING("%1$s has no join code yet; ", "'tarn project code %1$s' makes one",
                                "make one on its page"),
                  name);
    return TRUE;
}

gboolean project_listing_set(AccountdCall *call, const json_t *project, ProjectListing listing,
                             GError **error)
{
    if (!set_text(call, project, "title", listing.title, SITE_MAX_TITLE, error))
        return FALSE;
    if (!set_text(call, project, "description", listing.description, SITE_MAX_DESCRIPTION, error))
        return FALSE;
    if (!call_is_given(listing.requests))
        return TRUE;
    return set_requests(call, project, listing.requests, error);
}

/* A project that the site file stops listing is unlisted, whatever a command had set before. */
void project_listing_declare(AccountdCall *call, const char *name, ProjectListing listing)
{
    if (store_run(call->store,
                  "UPDATE projects SET site_title = nullif(?1, ''), site_description = nullif(?2, "
                  "''), site_requests = nullif(?3, ''), requests = iif(?3 = '', requests, "
                  "'unlisted') WHERE name = ?4 AND (site_title, site_description, site_requests) "
                  "IS NOT (nullif(?1, ''), nullif(?2, ''), nullif(?3, ''))",
                  TEXT(listing.title), TEXT(listing.description), TEXT(listing.requests),
                  TEXT(name)))
        call_audit(call, "took the title, description and requests of %s from the site file", name);
}

/* Returns TEXT without accents, and in one letter case. */
static char *fold(const char *text)
{
    g_autofree char *folded = g_utf8_casefold(text, -1);
    g_autofree char *split = g_utf8_normalize(folded, -1, G_NORMALIZE_NFKD);
    GString *plain = g_string_new(NULL);
    for (const char *at = split; at && *at; at = g_utf8_next_char(at))
        if (!g_unichar_combining_class(g_utf8_get_char(at)))
            g_string_append_unichar(plain, g_utf8_get_char(at));
    return g_string_free(plain, FALSE);
}

static gboolean has_words(const json_t *project, const GPtrArray *words)
{
    if (!words->len)
        return TRUE;
    g_autofree char *all =
        g_strjoin(" ", object_text(project, "name"), object_text(project, "title"),
                  object_text(project, "description"), NULL);
    g_autofree char *text = fold(all);
    for (const char *const *word = words_of(words); *word; word++)
        if (!strstr(text, *word))
            return FALSE;
    return TRUE;
}

typedef struct {
    const char *words;
} SearchArgs;

const RpcField project_search_fields[] = {RPC_OPTIONAL(SearchArgs, words), RPC_END(SearchArgs)};

/* Strangers call this, so it gives nothing about a project's people. */
gboolean project_listing_search(AccountdCall *call, GError **error)
{
    const SearchArgs *args = call->args;
    if (call->is_portal && !call->site->sign_up)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "this cluster has no open sign-up; sign in to search its projects");
    if (!call_check_line("search", args->words, error))
        return FALSE;
    g_autofree char *folded = fold(args->words);
    g_autoptr(GPtrArray) words = words_split(folded, " ,\"");
    const json_t *listed =
        store_rows(call->store, "SELECT name, " PROJECT_LISTING_COLUMNS " FROM projects"
                                " WHERE state = 'open' AND coalesce(site_requests, requests) !="
                                " 'unlisted' ORDER BY name");
    call->result = json_array();
    guint count = 0;
    for (size_t i = 0; i < json_array_size(listed) && count <= RESULTS_MAX; i++) {
        json_t *project = json_array_get(listed, i);
        if (!has_words(project, words))
            continue;
        if (++count <= RESULTS_MAX)
            json_array_append(call->result, project);
    }
    if (count > RESULTS_MAX)
        words_add(call->notes, "these are the first %d; add a word to see the others", RESULTS_MAX);
    if (!count && json_array_size(listed))
        words_add(call->said, "No project that is open to requests has all of those words.");
    if (!json_array_size(listed))
        words_add(call->said,
                  "No project is listed. Ask a project's leader for its name and join code.");
    return TRUE;
}
