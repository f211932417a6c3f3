#include "cli/booking_command.h"

#include "feature/booking/series.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/json_objects.h"
#include "lib/base/words.h"

#include <stdio.h>
#include <string.h>

#define JOBS_SHOWN_MAX 20

typedef struct {
    char *from;
    char *until;
    char *length;
    char *every;
    char *last;
    gboolean next;
    gboolean dry_run;
    gboolean json;
} Options;

typedef struct {
    const BookingCommand *command;
    const Options *options;
    const Instance *instance;
    const Calendar *calendar;
    char **env;
} BookingContext;

static void options_clear(Options *options)
{
    g_free(options->from);
    g_free(options->until);
    g_free(options->length);
    g_free(options->every);
    g_free(options->last);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static char *format_time(const json_t *object, const char *key)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(object_text(object, key), NULL);
    return datetime_format(g_date_time_to_unix(time));
}

static void print_list(const char *label, const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        printf("%s%s%s", i ? ", " : label, json_string_value(json_array_get(items, i)),
               i + 1 == json_array_size(items) ? "\n" : "");
}

static void print_jobs(const json_t *jobs)
{
    size_t count = json_array_size(jobs);
    for (size_t i = 0; i < MIN(count, JOBS_SHOWN_MAX); i++) {
        const json_t *job = json_array_get(jobs, i);
        g_autofree char *end = format_time(job, "end");
        printf("  %-9s job %s of %s on %s, until %s\n", i ? "" : "running", object_text(job, "id"),
               object_text(job, "user"), object_text(job, "nodes"), end);
    }
    if (count > JOBS_SHOWN_MAX)
        printf("  %-9s and %zu more, which --json lists\n", "", count - JOBS_SHOWN_MAX);
}

static void print_booking(const char *verb, const json_t *booking, gboolean is_maintenance)
{
    g_autofree char *start = format_time(booking, "start");
    g_autofree char *end = format_time(booking, "end");
    guint gpus = object_number(booking, "gpus");
    guint cores = object_number(booking, "cores");
    printf("%s%s%s%s\n", verb, object_text(booking, "name"),
           *object_text(booking, "reason") ? ": " : "", object_text(booking, "reason"));
    printf("  from      %s\n  until     %s\n", start, end);
    const char *last_day = object_text(booking, "last_day");
    if (*object_text(booking, "every"))
        printf("  every     %s%s%s\n", object_text(booking, "every"),
               *last_day ? ", until " : ", with no last day", last_day);
    printf("  nodes     %s%s: %u GPU%s, %u core%s\n", object_text(booking, "nodes"),
           !object_flag(booking, "whole_nodes") ? " (in part)"
           : object_flag(booking, "all_nodes")  ? " (all)"
                                                : "",
           gpus, words_plural(gpus), cores, words_plural(cores));
    if (!is_maintenance) {
        print_list("  users     ", json_object_get(booking, "users"));
        print_list("  projects  ", json_object_get(booking, "projects"));
    }
    print_list("  overlaps  ", json_object_get(booking, "overlaps"));
    print_jobs(json_object_get(booking, "running_jobs"));
}

/* Describes the booking whose next occurrence is RESERVATION, and whose parts are among PARTS. */
static json_t *describe(const BookingContext *context, const GPtrArray *parts,
                        const Reservation *reservation)
{
    json_t *booking = calendar_describe(context->calendar, reservation);
    series_describe(parts, reservation, booking);
    return booking;
}

static void list(const BookingContext *context)
{
    g_autoptr(json_t) bookings = json_array();
    const GPtrArray *all = context->calendar->reservations;
    for (guint i = 0; i < all->len; i++) {
        const Reservation *reservation = all->pdata[i];
        if (reservation->is_maintenance == context->command->is_maintenance &&
            series_is_next(all, reservation))
            json_array_append_new(bookings, describe(context, all, reservation));
    }
    if (context->options->json)
        cli_print_json(bookings);
    else if (!json_array_size(bookings))
        puts(context->command->is_maintenance ? "No maintenance is booked."
                                              : "No GPUs are booked.");
    for (size_t i = 0; !context->options->json && i < json_array_size(bookings); i++)
        print_booking(i ? "\n" : "", json_array_get(bookings, i), context->command->is_maintenance);
}

static void report(const BookingContext *context, const char *verb, const GPtrArray *parts,
                   GPtrArray *notes)
{
    const Reservation *reservation = parts->pdata[0];
    g_autoptr(json_t) booking = describe(context, parts, reservation);
    if (context->options->next)
        json_object_set_new(booking, "every", json_null());
    if (notes && json_array_size(json_object_get(booking, "running_jobs")))
        words_add(notes, "jobs that already run there are left running; end them with scancel, or "
                         "requeue them with 'scontrol requeue'");
    if (context->options->json) {
        json_object_set_new(booking, "notes", notes ? object_from_words(notes) : json_array());
        json_object_set_new(booking, "dry_run", json_boolean(context->options->dry_run));
        cli_print_json(booking);
        return;
    }
    print_booking(verb, booking, reservation->is_maintenance);
    if (notes)
        cli_print_notes(notes);
}

/* Returns a Reservation for each of TIMES. The first one gives the name and the NOTES. */
static GPtrArray *plan_parts(const BookingContext *context, const GArray *times, GPtrArray *notes,
                             GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)reservation_free);
    g_autoptr(GPtrArray) unsaid = words_new();
    g_autofree char *name = NULL;
    for (guint i = 0; i < times->len; i++) {
        const SeriesPart *time = &g_array_index(times, SeriesPart, i);
        Reservation *part = reservation_new();
        g_ptr_array_add(parts, part);
        *part = (Reservation){.start = MAX(time->period.start, clock_now()),
                              .end = time->period.end,
                              .is_maintenance = context->command->is_maintenance,
                              .recurrence = time->recurrence};
        if (!context->command->plan(context->calendar, context->instance, part, i ? unsaid : notes,
                                    error)) {
            if (time->day && i)
                g_prefix_error(error, "on %s: ", time->day);
            return NULL;
        }
        if (!name)
            name = g_strdup(part->name);
        g_free(part->name);
        part->name = series_name_part(name, time->day);
    }
    return g_steal_pointer(&parts);
}

/* Creates all of PARTS, or none. */
static gboolean create_parts(char **env, const GPtrArray *parts, GError **error)
{
    for (guint i = 0; i < parts->len; i++) {
        if (reservations_create(env, parts->pdata[i], error))
            continue;
        while (i-- > 0)
            reservations_delete(env, ((const Reservation *)parts->pdata[i])->name, NULL);
        return FALSE;
    }
    return TRUE;
}

static GArray *read_times(const Options *options, gboolean joins_late, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    SeriesOptions when = {options->from, options->until, options->length, options->every,
                          options->last};
    return series_read_options(&when, now, joins_late, error);
}

static gboolean book(const BookingContext *context, GError **error)
{
    /* Only a shared cluster has a monitor, which does what series_upkeep.h describes. */
    gboolean has_upkeep = machine_is_shared(context->instance->machine);
    if (context->options->last && !has_upkeep)
        return error_fail(error, "a personal cluster cannot end a booking on a last day; leave "
                                 "--last out, and cancel the booking then");
    g_autoptr(GArray) times = read_times(context->options, has_upkeep, error);
    if (!times)
        return FALSE;
    g_autoptr(GPtrArray) notes = words_new();
    g_autoptr(GPtrArray) parts = plan_parts(context, times, notes, error);
    if (!parts)
        return FALSE;
    if (!context->options->dry_run && !create_parts(context->env, parts, error))
        return FALSE;
    report(context, context->options->dry_run ? "Would book " : "Booked ", parts, notes);
    return TRUE;
}

/* Slurm does not delete a reservation that has jobs, and does not say which they are. */
static gboolean check_unused(const BookingContext *context, const Reservation *reservation,
                             GError **error)
{
    g_autoptr(GPtrArray) jobs = reservations_list_jobs(context->env, reservation->name, error);
    if (!jobs)
        return FALSE;
    if (!jobs->len)
        return TRUE;
    g_autoptr(GString) named = g_string_new(NULL);
    for (guint i = 0; i < MIN(jobs->len, JOBS_SHOWN_MAX); i++) {
        const ReservationJob *job = jobs->pdata[i];
        g_string_append_printf(named, "%s%s of %s", i ? ", " : "", job->id, job->user);
    }
    return error_fail(error,
                      "jobs run or wait in this booking: %s%s\nLet them finish, or end them "
                      "with: scancel --reservation=%s",
                      named->str, jobs->len > JOBS_SHOWN_MAX ? " and more" : "", reservation->name);
}

static gboolean cancel_part(const BookingContext *context, const Reservation *part, GError **error)
{
    if (context->options->next && !recurrence_is_last(&part->recurrence, reservation_period(part)))
        return reservations_skip(context->env, part->name, error);
    return reservations_delete(context->env, part->name, error);
}

/* Says how much of RESERVATION's booking goes when NAME is cancelled. */
static const char *name_extent(const Options *options, const Reservation *reservation,
                               const char *name)
{
    g_autofree char *booking = calendar_name_of(reservation);
    if (options->next)
        return "one occurrence of ";
    gboolean has_day = reservation->name[strlen(booking)] == '.';
    return has_day && g_ascii_strcasecmp(name, booking) != 0 ? "one weekday of " : "";
}

static gboolean cancel(const BookingContext *context, const char *name, GError **error)
{
    const Options *options = context->options;
    const Reservation *reservation = calendar_find(context->calendar, name);
    if (!reservation)
        return error_fail(error, "nothing called '%s' is booked; see 'tarn %s list'", name,
                          context->command->name);
    if (reservation->is_maintenance != context->command->is_maintenance)
        return error_fail(error, "'%s' is another kind of booking; use 'tarn %s cancel'", name,
                          reservation->is_maintenance ? "maintenance" : "reserve");
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (guint i = 0; i < context->calendar->reservations->len; i++) {
        Reservation *each = context->calendar->reservations->pdata[i];
        gboolean is_sibling =
            calendar_is_same_booking(each, reservation) && calendar_is_called(each, name);
        if (each == reservation || (is_sibling && !options->next))
            g_ptr_array_add(parts, each);
    }
    for (guint i = 0; i < parts->len; i++)
        if (!check_unused(context, parts->pdata[i], error))
            return FALSE;
    for (guint i = 0; !options->dry_run && i < parts->len; i++)
        if (!cancel_part(context, parts->pdata[i], error))
            return FALSE;
    g_autofree char *verb = g_strconcat(options->dry_run ? "Would cancel " : "Cancelled ",
                                        name_extent(options, reservation, name), NULL);
    report(context, verb, parts, NULL);
    return TRUE;
}

/* Books if IS_BOOKING, or cancels the booking NAME if that is given, or lists the bookings. */
static gboolean act(const BookingCommand *command, const Options *options, gboolean is_booking,
                    const char *name, GError **error)
{
    gboolean changes = (is_booking || name) && !options->dry_run;
    g_autoptr(Instance) instance = changes ? cli_administer(0, error) : cli_open_instance(error);
    if (!instance)
        return FALSE;
    g_autofree char *conf = machine_path(instance->machine, STATE_ETC "/slurm.conf");
    if (!g_file_test(conf, G_FILE_TEST_EXISTS))
        return cli_say_down(instance, error);
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(Calendar) calendar = calendar_load(env, instance->machine->members, error);
    if (!calendar)
        return FALSE;
    BookingContext context = {command, options, instance, calendar, env};
    if (is_booking)
        return book(&context, error);
    if (name)
        return cancel(&context, name, error);
    list(&context);
    return TRUE;
}

static gboolean has_values(const GOptionEntry *entries)
{
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        if (entry->arg == G_OPTION_ARG_STRING && *(char **)entry->arg_data)
            return TRUE;
    return FALSE;
}

static const char *check_usage(const BookingCommand *command, const Options *options,
                               const char *const *args, gboolean is_booking)
{
    if (args[0] && !g_str_equal(args[0], "list") && !g_str_equal(args[0], "cancel"))
        return "the verbs are 'list' and 'cancel'; to book, give options alone";
    if (args[0] && is_booking)
        return "'list' and 'cancel' take none of the options for booking";
    if (args[0] && g_str_equal(args[0], "cancel") != (args[1] != NULL))
        return "'cancel' takes a booking's name, and 'list' takes nothing";
    if (options->next && g_strcmp0(args[0], "cancel") != 0)
        return "--next goes with 'cancel NAME'";
    if (!is_booking)
        return NULL;
    if (options->last && !options->every)
        return "--last ends a booking that recurs; say how, as in --every week";
    if (options->every && !options->from)
        return "say when each occurrence starts, as in --from 'mon 9:00'";
    if (command->is_maintenance && !options->from)
        return "say when it starts, as in --from 'tomorrow 8:00' or --from now";
    if (!options->until == !options->length)
        return "say when it ends, with either --until TIME or --for LENGTH";
    return command->check();
}

int bookings_run(const BookingCommand *command, char **argv)
{
    g_auto(Options) options = {0};
    const GOptionEntry common[] = {
        {.long_name = "from", .arg = G_OPTION_ARG_STRING, .arg_data = &options.from},
        {.long_name = "until", .arg = G_OPTION_ARG_STRING, .arg_data = &options.until},
        {.long_name = "for", .arg = G_OPTION_ARG_STRING, .arg_data = &options.length},
        {.long_name = "every", .arg = G_OPTION_ARG_STRING, .arg_data = &options.every},
        {.long_name = "last", .arg = G_OPTION_ARG_STRING, .arg_data = &options.last},
        {.long_name = "next", .arg_data = &options.next},
        {.long_name = "dry-run", .arg_data = &options.dry_run},
        {.long_name = "json", .arg_data = &options.json},
    };
    g_autoptr(GArray) all = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    g_array_append_vals(all, common, G_N_ELEMENTS(common));
    for (const GOptionEntry *entry = command->options; entry->long_name; entry++)
        g_array_append_vals(all, entry, 1);
    const GOptionEntry *entries = &g_array_index(all, GOptionEntry, 0);
    const char *const *args = cli_parse(&(CliSpec){command->name, entries, 0, 2, FALSE}, argv);

    gboolean is_booking = has_values(entries);
    const char *problem = check_usage(command, &options, args, is_booking);
    if (problem)
        return cli_usage(command->name, "%s", problem);
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;

    /* The controller repeats a booking by its own clock. */
    if (options.every)
        g_unsetenv("TZ");
    g_autoptr(GError) error = NULL;
    /* Wrong times are reported even where no cluster runs. */
    g_autoptr(GArray) times = is_booking ? read_times(&options, TRUE, &error) : NULL;
    if (error)
        return cli_fail(error);
    if (!act(command, &options, is_booking, args[0] ? args[1] : NULL, &error))
        return cli_fail(error);
    return CLI_FINE;
}
