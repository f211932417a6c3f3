#include "feature/apps/launch.h"

#include "feature/apps/app_booking.h"
#include "feature/apps/app_catalog.h"
#include "feature/apps/form_options.h"
#include "feature/apps/launch_file.h"
#include "feature/apps/launch_state.h"
#include "feature/apps/places.h"
#include "feature/submit/refusal.h"
#include "feature/submit/submit.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/run.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/job_control.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_SECONDS (2 * DURATION_HOUR)
#define KEPT_SECONDS (7 * DURATION_DAY)
#define VALUE_MAX 4096

char *launch_directory(const Site *site)
{
    return g_build_filename(g_get_home_dir(), ".local/state/tarn-apps", site->name, NULL);
}

static gboolean menus_allow(const Site *site, const char *app, const char *partition)
{
    for (guint i = 0; i < site->portal.menus->len; i++) {
        const Menu *menu = site->portal.menus->pdata[i];
        if (words_contain(menu->apps, app) &&
            (!menu->partitions->len || words_contain(menu->partitions, partition)))
            return TRUE;
    }
    return !portal_policy_lists(&site->portal, app);
}

/* Returns the partition of OFFERS that ARGS names, or else the default one, or else the first. */
static const json_t *choose_offer(const Site *site, const json_t *offers, const json_t *args,
                                  GError **error)
{
    const json_t *all = json_object_get(offers, "partitions");
    const char *wanted = object_text(args, "partition");
    const json_t *chosen = NULL;
    g_autoptr(GPtrArray) names = words_new();
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *offer = json_array_get(all, i);
        const char *name = object_text(offer, "name");
        if (!menus_allow(site, object_text(args, "app"), name) ||
            (*object_text(args, "account") &&
             !object_lists(offer, "accounts", object_text(args, "account"))))
            continue;
        words_add(names, "%s", *name ? name : "none");
        if (*wanted ? g_str_equal(name, wanted)
                    : !chosen || (object_flag(offer, "default") && !object_flag(chosen, "default")))
            chosen = offer;
    }
    g_autofree char *hint = words_suggest(wanted, words_of(names));
    if (!chosen && names->len)
        error_fail(error, "you cannot start this app in that partition; %s", hint);
    else if (!chosen)
        error_fail(error,
                   READER_ENDING("no partition takes this app under %s",
                                 "; 'tarn project list' shows yours", ""),
                   *object_text(args, "account") ? "that project" : "any of your projects");
    return chosen;
}

static gboolean add_count(GPtrArray *argv, const char *option, const char *what, const char *text,
                          GError **error)
{
    if (*text && !text_matches(text, "^\\d{1,6}\\z"))
        return error_fail(error, "the number of %s must be a whole one", what);
    if (g_ascii_strtoull(text, NULL, 10))
        words_add(argv, "%s%s", option, text);
    return TRUE;
}

static const char *choose_account(const json_t *offer, const char *default_account,
                                  const json_t *args)
{
    if (*object_text(args, "account"))
        return object_text(args, "account");
    if (object_lists(offer, "accounts", default_account))
        return default_account;
    return json_string_value(json_array_get(json_object_get(offer, "accounts"), 0));
}

/* Leaves SECONDS or BYTES as it is where ARGS has no value for it. */
static gboolean parse_time_and_memory(const json_t *args, guint64 *seconds, guint64 *bytes,
                                      GError **error)
{
    const char *time = object_text(args, "time");
    if (*time && !duration_parse(time, seconds, error))
        return FALSE;
    const char *memory = object_text(args, "memory");
    if (!*memory)
        return TRUE;
    return size_parse(memory, bytes, error);
}

static const json_t *find_choice(const json_t *choices, const char *type)
{
    for (size_t i = 0; i < json_array_size(choices); i++)
        if (g_str_equal(object_text(json_array_get(choices, i), "type"), type))
            return json_array_get(choices, i);
    return NULL;
}

/* Returns the number of GPUs, as text. */
static char *choose_gpus(const json_t *app, const json_t *offer, const json_t *args)
{
    if (*object_text(args, "gpus"))
        return g_strdup(object_text(args, "gpus"));
    const json_t *choice =
        find_choice(json_object_get(offer, "gpu_choices"), object_text(args, "gpu_type"));
    return g_strdup_printf("%u",
                           (guint)MIN(object_number(app, "gpus"), object_number(choice, "gpus")));
}

static gboolean add_request(GPtrArray *argv, const json_t *app, const json_t *offer,
                            const char *default_account, const json_t *args, GError **error)
{
    const char *account = choose_account(offer, default_account, args);
    guint64 seconds =
        MIN(DEFAULT_SECONDS,
            (guint64)object_number(json_object_get(offer, "max_seconds_by_account"), account));
    guint64 bytes = 0;
    if (!parse_time_and_memory(args, &seconds, &bytes, error)) {
        g_prefix_error(error, "the time or the memory ");
        return FALSE;
    }
    words_add(argv, "--account=%s", account);
    if (*object_text(args, "reservation"))
        words_add(argv, "--reservation=%s", object_text(args, "reservation"));
    words_add(argv, "--time=%u", (guint)MAX((seconds + 59) / 60, 1));
    if (*object_text(offer, "name"))
        words_add(argv, "--partition=%s", object_text(offer, "name"));
    if (bytes)
        words_add(argv, "--mem=%uM", (guint)MAX(bytes / SIZE_MIB, 1));
    const char *type = object_text(args, "gpu_type");
    const json_t *choice = find_choice(json_object_get(offer, "gpu_choices"), type);
    if (*type && !choice)
        return error_fail(error, "that partition has no such type of GPU");
    g_autofree char *gres = g_strdup_printf("--gres=gpu:%s%s", type, *type ? ":" : "");
    g_autofree char *gpus = choose_gpus(app, offer, args);
    if (!add_count(argv, gres, "GPUs", gpus, error))
        return FALSE;
    return add_count(argv, "--cpus-per-task=", "cores", object_text(args, "cores"), error);
}

/* Sets the reservation in ARGS to the caller's booking that the app fits, if there is one, and the
 * account to one that holds it. A reservation that ARGS names is left for Slurm to judge. It also
 * sets "booking_end". */
static void choose_booking(const Instance *instance, const Site *site, const json_t *app,
                           const json_t *offer, const char *default_account, json_t *args)
{
    if (g_str_equal(object_text(args, "reservation"), "none")) {
        json_object_del(args, "reservation");
        return;
    }
    g_autoptr(GPtrArray) accounts = words_new();
    words_add(accounts, "%s", choose_account(offer, default_account, args));
    const json_t *others =
        *object_text(args, "account") ? NULL : json_object_get(offer, "accounts");
    for (size_t i = 0; i < json_array_size(others); i++)
        words_add(accounts, "%s", json_string_value(json_array_get(others, i)));
    guint64 seconds = APP_BOOKING_LEAST_SECONDS;
    if (*object_text(args, "time"))
        duration_parse(object_text(args, "time"), &seconds, NULL);
    g_autofree char *gpus = choose_gpus(app, offer, args);
    const AppNeeds needs = {object_text(args, "reservation"), object_text(offer, "name"),
                            object_text(args, "gpu_type"), text_number(gpus),
                            clock_now() + (gint64)seconds};
    g_autoptr(json_t) bookings = app_booking_list(instance, site, accounts);
    const json_t *booking = app_booking_find(bookings, &needs);
    if (!booking)
        return;
    json_object_set(args, "booking_end", json_object_get(booking, "end"));
    json_object_set(args, "reservation", json_object_get(booking, "name"));
    json_object_set(args, "account", json_array_get(json_object_get(booking, "accounts"), 0));
}

/* A job that would outlast its booking does not start if another one follows that. */
static void shorten_to(GPtrArray *argv, gint64 end)
{
    gint64 minutes = MAX((end - clock_now()) / 60, 1);
    for (guint i = 0; end && i < argv->len; i++) {
        char *option = argv->pdata[i];
        if (!g_str_has_prefix(option, "--time=") ||
            text_number(option + strlen("--time=")) <= minutes)
            continue;
        argv->pdata[i] = g_strdup_printf("--time=%u", (guint)minutes);
        g_free(option);
        return;
    }
}

static void append_word(GString *text, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(text, " %s", quoted);
}

/* Returns the directory that VALUE names. As in a shell, it may start with ~ or a variable. */
static char *find_folder(const json_t *field, const char *value, GError **error)
{
    gsize first = strcspn(value, "/");
    g_autofree char *start = g_strndup(value, first);
    const char *meant = g_str_equal(start, "~") ? g_get_home_dir() : start;
    if (*start == '$')
        meant = g_getenv(g_strstrip(g_strdelimit(start, "${}", ' ')));
    g_autofree char *joined = meant ? g_strconcat(meant, value + first, NULL) : g_strdup(value);
    g_autofree char *path = g_canonicalize_filename(joined, g_get_home_dir());
    g_autofree char *inside = g_build_filename(path, ".", NULL);
    if (access(inside, X_OK) == 0)
        return g_steal_pointer(&path);
    error_set_errno(error, "%s: cannot open %s", object_text(field, "label"), path);
    return NULL;
}

static void export_places(GString *script, const Site *site, const Machine *machine)
{
    g_autoptr(GArray) places = places_list(site, machine);
    g_autoptr(GString) setting = g_string_new("APP_PLACES=");
    for (guint i = 0; i < places->len; i++)
        g_string_append_printf(setting, "%s%s=%s", i ? "\n" : "",
                               g_array_index(places, UserPlace, i).name,
                               g_array_index(places, UserPlace, i).path);
    append_word(g_string_append(script, "export"), setting->str);
    g_string_append_c(script, '\n');
}

/* Modules load after tarn has started, since they may bring other libraries of the same names. */
static char *write_script(const json_t *app, const json_t *values, const Site *site,
                          const Machine *machine, const char *directory, GError **error)
{
    g_autoptr(GString) script = g_string_new("#!/bin/bash\n");
    export_places(script, site, machine);
    const json_t *fields = json_object_get(app, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const char *name = object_text(field, "name");
        const char *value = json_object_get(values, name) ? object_text(values, name)
                                                          : object_text(field, "default");
        if (!text_is_line(value, VALUE_MAX)) {
            error_set(error, "'%s' takes one line of text", object_text(field, "label"));
            return NULL;
        }
        g_autofree char *folder =
            object_flag(field, "folder") ? find_folder(field, value, error) : NULL;
        if (object_flag(field, "folder") && !folder)
            return NULL;
        value = folder ? folder : value;
        g_autofree char *setting =
            g_strconcat(name, "=", g_str_has_prefix(value, "~/") ? g_get_home_dir() : "",
                        value + g_str_has_prefix(value, "~/"), NULL);
        append_word(g_string_append(script, "export"), setting);
        g_string_append_c(script, '\n');
    }
    g_autoptr(GString) inner = g_string_new(NULL);
    const json_t *modules = json_object_get(app, "modules");
    for (size_t i = 0; i < json_array_size(modules); i++) {
        /* Lmod 8.6's load-any fails over the names that it did not need. */
        g_auto(GStrv) names = g_strsplit(json_string_value(json_array_get(modules, i)), "|", -1);
        g_autofree char *tries = g_strjoinv(" 2>/dev/null || module load ", names);
        g_string_append_printf(inner, "module load %s\n", tries);
    }
    g_string_append(inner, object_text(app, "run"));
    append_word(g_string_append(script, "export APP_TARN=$(command -v tarn)\nexec tarn app serve"),
                directory);
    g_string_append(script, machine->loopback_only ? " loopback" : " any");
    if (object_number(app, "port"))
        g_string_append_printf(script, " tarn app fence %u", (guint)object_number(app, "port"));
    append_word(g_string_append(script, " bash -ec"), inner->str);
    return g_strconcat(script->str, "\n", NULL);
}

static json_t *load_launch(const char *directory, const char *id)
{
    g_autofree char *record_file = launch_file(directory, id, "json");
    g_autofree char *state_file = launch_file(directory, id, "state");
    if (!record_file)
        return NULL;
    json_t *record = files_load_json(record_file, LAUNCH_FORMAT, NULL);
    if (!record)
        return NULL;
    g_autoptr(json_t) state = files_load_json(state_file, LAUNCH_FORMAT, NULL);
    const char *phase = state ? object_text(state, "phase") : "submitted";
    if (launch_state_is_over(record))
        phase = "ended";
    json_object_del(record, "format");
    json_object_update_new(record, json_pack("{ss ss ss sO?}", "id", id, "phase", phase, "host",
                                             object_text(state, "node"), "status",
                                             json_object_get(state, "status")));
    return record;
}

/* The log stays, until remove_old_log(). */
static void remove_files(const char *directory, const char *id)
{
    for (const char *const *ending = WORDS("json", "state"); *ending; ending++) {
        g_autofree char *path = launch_file(directory, id, *ending);
        unlink(path);
    }
}

json_t *launch_start(const Instance *instance, const Site *site, const json_t *args, GError **error)
{
    g_autoptr(json_t) app =
        app_catalog_find(site, instance->machine, object_text(args, "app"), error);
    if (!app)
        return NULL;
    g_autoptr(json_t) offers = form_options_find(instance, site, error);
    if (!offers)
        return NULL;
    const json_t *offer = choose_offer(site, offers, args, error);
    if (!offer)
        return NULL;
    g_autofree char *directory = launch_directory(site);
    g_autoptr(GPtrArray) argv = words_split(
        "sbatch --parsable --nodes=1 --ntasks=1 --no-requeue --open-mode=truncate", " ");
    g_autoptr(json_t) settled = json_deep_copy(args);
    choose_booking(instance, site, app, offer, object_text(offers, "account"), settled);
    if (!add_request(argv, app, offer, object_text(offers, "account"), settled, error))
        return NULL;
    words_add(argv, "--job-name=app-%s", object_text(app, "name"));
    words_add(argv, "--chdir=%s", g_get_home_dir());
    words_add(argv, "--output=%s/%%j.log", directory);
    g_autofree char *script = write_script(app, json_object_get(args, "fields"), site,
                                           instance->machine, directory, error);
    if (!script)
        return NULL;
    g_auto(GStrv) env = g_environ_setenv(instance->machine->platform->uses_owner_environment
                                             ? instance_user_environment(instance)
                                             : g_get_environ(),
                                         "TARN_NO_CHECK", "1", TRUE);
    if (!files_make_dir(directory, 0700, NULL, error))
        return NULL;
    g_autofree char *options = words_quote(words_of(argv));
    /* This comes after the options that a repeat with the same key must match. */
    shorten_to(argv, object_number(settled, "booking_end"));
    SubmitRequest request = {.argv = words_of(argv),
                             .env = env,
                             .input = script,
                             .content = WORDS(options, script),
                             .key = object_text(args, "key")};
    g_autoptr(json_t) submitted = submit_once(instance, &request, error);
    if (!submitted) {
        refusal_explain_form(instance, &request, error);
        return NULL;
    }
    const char *id = object_text(submitted, "id");
    g_autofree char *path = launch_file(directory, id, "json");
    g_autoptr(json_t) record =
        json_pack("{sO sO sI}", "app", json_object_get(app, "name"), "title",
                  json_object_get(app, "title"), "submitted", (json_int_t)clock_now());
    json_object_set(record, "reservation", json_object_get(settled, "reservation"));
    if (path && files_save_json(path, LAUNCH_FORMAT, record, error))
        return load_launch(directory, id);
    g_autoptr(GPtrArray) ids = words_split(id, "");
    jobs_cancel(env, ids, FALSE);
    return NULL;
}

static void remove_old_log(const char *directory, const char *name)
{
    g_autofree char *id = g_strndup(name, strcspn(name, "."));
    g_autofree char *log = launch_file(directory, id, "log");
    g_autofree char *record = launch_file(directory, id, "json");
    if (log && access(record, F_OK) < 0 && files_age(log) > (gint64)KEPT_SECONDS)
        unlink(log);
}

json_t *launch_list(const Instance *instance, const Site *site, gboolean wants_end)
{
    g_autofree char *directory = launch_directory(site);
    g_autoptr(GPtrArray) names = files_list(directory);
    json_t *list = json_array();
    for (const char *const *name = words_of(names); *name; name++) {
        if (g_str_has_suffix(*name, ".log"))
            remove_old_log(directory, *name);
        if (!g_str_has_suffix(*name, ".json"))
            continue;
        g_autofree char *id = g_strndup(*name, strcspn(*name, "."));
        g_autoptr(json_t) launch = load_launch(directory, id);
        if (!launch)
            continue;
        gint64 submitted = object_number(launch, "submitted");
        size_t place = 0;
        while (place < json_array_size(list) &&
               strverscmp(object_text(json_array_get(list, place), "id"), id) > 0)
            place++;
        if (g_str_equal(object_text(launch, "phase"), "ended") &&
            clock_now() - submitted > (gint64)KEPT_SECONDS)
            remove_files(directory, id);
        else
            json_array_insert(list, place, launch);
    }
    g_auto(GStrv) env = instance_plain_environment(instance);
    launch_state_add(env, directory, list, wants_end);
    return list;
}

gboolean launch_stop(const Instance *instance, const Site *site, const char *id, GError **error)
{
    g_autofree char *directory = launch_directory(site);
    g_autoptr(json_t) launch = load_launch(directory, id);
    if (!launch)
        return error_of_kind(error, TARN_ERROR_MISSING,
                             READER_ENDING("you have no app session with that number",
                                           "; 'tarn app list' shows yours", ""));
    g_auto(GStrv) env = instance_plain_environment(instance);
    /* After the accounting database has been replaced, the number may be another job's. */
    g_autofree char *name = g_strconcat("--name=app-", object_text(launch, "app"), NULL);
    Run cancel = {.argv = WORDS("scancel", "--quiet", name, id), .env = env};
    if (!launch_state_is_over(launch) && !run_to_end(&cancel, NULL, NULL)) {
        g_autoptr(json_t) list = json_pack("[O]", launch);
        launch_state_add(env, directory, list, FALSE);
        if (!launch_state_is_over(launch))
            return error_of_kind(error, TARN_ERROR_UNREACHABLE,
                                 "Slurm does not answer, so the app may go on; try again later");
    }
    remove_files(directory, id);
    return TRUE;
}
