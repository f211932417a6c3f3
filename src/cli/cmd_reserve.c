/* `tarn reserve` books GPUs for users or a project. booking_command.h has its verbs. */
#include "cli/booking_command.h"
#include "feature/booking/choose_gpus.h"
#include "feature/limits/limit_table.h"
#include "lib/base/error.h"
#include "lib/base/json_objects.h"
#include "lib/base/words.h"
#include "lib/state/user_directory_file.h"
#include "lib/users/user_directory.h"

#include <pwd.h>

#define GPUS_MAX 1000000

static char *name;
static char *count;
static char *type;
static char *nodes;
static char *users;
static char *project;
static guint64 gpus;

static const char *check(void)
{
    if (!count || !g_ascii_string_to_unsigned(count, 10, 1, GPUS_MAX, &gpus, NULL))
        return "say how many GPUs, as in --gpus 8";
    if (!users == !project)
        return "say who holds them, with either --users NAME,... or --project NAME";
    if (name && !g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_-]{0,39}\\z", name, 0, 0))
        return "--name takes up to 40 letters, digits, '-' and '_'";
    return NULL;
}

static gboolean check_choice(const char *what, const char *given, const GPtrArray *known,
                             GError **error)
{
    if (words_contain(known, given))
        return TRUE;
    g_autofree char *hint = known->len ? words_suggest(given, words_of(known)) : NULL;
    return error_fail(error, "no %s is called '%s'; %s", what, given,
                      hint ? hint : "the site file names none");
}

/* Also adds the holders whom USER_DIRECTORY knows to PEOPLE. A personal cluster has no directory.
 */
static gboolean set_holders(const UserDirectory *user_directory, const Site *site,
                            Reservation *reservation, GPtrArray *people, GError **error)
{
    g_autoptr(GPtrArray) listed = words_split(users, ", \t\r\n");
    reservation->users = words_join(listed, ",");
    reservation->accounts = g_ascii_strdown(project ? project : "", -1);
    for (guint i = 0; users && i < MAX(listed->len, 1); i++) {
        const char *user = listed->len ? listed->pdata[i] : "";
        if (!getpwnam(user))
            return error_fail(error, "no user is called '%s'; give login names", user);
        Person *person = user_directory_person(user_directory, user);
        if (person)
            g_ptr_array_add(people, person);
    }
    g_autoptr(GPtrArray) projects = words_new();
    for (guint i = 0; i < site->projects->len; i++)
        words_add(projects, "%s", ((const Project *)site->projects->pdata[i])->name);
    const GPtrArray *made = user_directory_projects(user_directory);
    for (guint i = 0; i < made->len; i++) {
        const DirectoryProject *entry = made->pdata[i];
        if (entry->is_open && !words_contain(projects, entry->name))
            words_add(projects, "%s", entry->name);
    }
    if (!project)
        return TRUE;
    return check_choice("project", reservation->accounts, projects, error);
}

static void add_notes(const Calendar *calendar, const Site *site, const BookingRequest *request,
                      const Reservation *reservation, GPtrArray *notes)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    calendar_add_nodes(calendar, reservation->nodes, chosen);
    guint booked = 0;
    gboolean needs_partition = FALSE;
    const char *account = request->project;
    g_autoptr(GPtrArray) partitions = words_new();
    for (guint i = 0; i < calendar->nodes->len; i++) {
        const ReservationNode *node = calendar->nodes->pdata[i];
        if (!g_hash_table_contains(chosen, node))
            continue;
        booked += node->gpus;
        const Partition *partition = choose_partition(site, node, request);
        if (!account && partition->accounts->len)
            account = partition->accounts->len == 1 ? partition->accounts->pdata[0] : "PROJECT";
        needs_partition =
            needs_partition || (partition->kind == PARTITION_NAMED && !partition->is_default);
        if (!words_contain(partitions, partition->name))
            words_add(partitions, "%s", partition->name);
    }
    if (reservation_is_partial(reservation))
        words_add(notes,
                  "the other GPUs and cores of %s stay open to everyone. Slurm cannot reserve "
                  "memory, so jobs there share it",
                  reservation->nodes);
    else if (booked > request->gpus)
        words_add(notes,
                  "these nodes share their GPUs, have several types or a capped one, or give jobs "
                  "whole nodes, so "
                  "they are booked "
                  "whole: this holds %u GPUs where you asked for %u",
                  booked, request->gpus);
    g_autofree char *list = words_join(partitions, ",");
    words_add(notes, "holders use it with: sbatch --reservation=%s%s%s%s%s --gpus=1 job.sh",
              reservation->name, account ? " --account=" : "", account ? account : "",
              needs_partition ? " --partition=" : "", needs_partition ? list : "");
    words_add(notes, "jobs in it end when it does, and the site's limits%s still hold",
              site->max_gpus_per_user.value || site->max_gpus_per_project.value
                  ? ", such as those on the GPUs of a user or project,"
                  : "");
}

static gboolean plan(const Calendar *calendar, const Instance *instance, Reservation *reservation,
                     GPtrArray *notes, GError **error)
{
    if (name && calendar_find(calendar, name))
        return error_fail(error, "'%s' is already booked; cancel it, or choose another name", name);
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    g_autoptr(UserDirectory) user_directory = user_directory_load(instance, NULL);
    g_autoptr(GPtrArray) people = g_ptr_array_new();
    if (!set_holders(user_directory, site, reservation, people, error))
        return FALSE;
    g_autoptr(GPtrArray) types = site_gpu_types(site->nodes);
    g_autofree char *wanted = type ? g_ascii_strdown(type, -1) : NULL;
    if (wanted && !check_choice("type of GPU", wanted, types, error))
        return FALSE;
    g_autoptr(GPtrArray) rules = limit_table_load_rules(instance->machine);
    g_autoptr(GPtrArray) capped = bounds_list_capped_types(site, rules);
    BookingRequest request = {gpus,
                              wanted,
                              nodes,
                              project ? reservation->accounts : NULL,
                              reservation_period(reservation),
                              reservation->recurrence.days,
                              capped,
                              people};
    if (!choose_gpus(calendar, site, &request, reservation, error))
        return FALSE;
    reservation->name =
        name ? g_strdup(name) : calendar_free_name(calendar, "gpus", reservation->start);
    add_notes(calendar, site, &request, reservation, notes);
    return TRUE;
}

int cmd_reserve(char **argv)
{
    const GOptionEntry options[] = {
        {.long_name = "name", .arg = G_OPTION_ARG_STRING, .arg_data = &name},
        {.long_name = "gpus", .arg = G_OPTION_ARG_STRING, .arg_data = &count},
        {.long_name = "type", .arg = G_OPTION_ARG_STRING, .arg_data = &type},
        {.long_name = "nodes", .arg = G_OPTION_ARG_STRING, .arg_data = &nodes},
        {.long_name = "users", .arg = G_OPTION_ARG_STRING, .arg_data = &users},
        {.long_name = "project", .arg = G_OPTION_ARG_STRING, .arg_data = &project},
        {0},
    };
    return bookings_run(&(BookingCommand){"reserve", FALSE, options, check, plan}, argv);
}
