#include "people/person.h"

#include "base/files.h"
#include "base/words.h"

#define USERDB "/run/userdb"

static void person_free(gpointer data)
{
    Person *person = data;
    g_free(person->name);
    g_free(person->project);
    g_free(person);
}

GPtrArray *person_list_new(void)
{
    return g_ptr_array_new_with_free_func(person_free);
}

void person_list_add(GPtrArray *people, const char *name, uid_t uid, const char *project)
{
    Person *person = g_new(Person, 1);
    *person = (Person){g_strdup(name), uid, g_strdup(project)};
    g_ptr_array_add(people, person);
}

static char *directory_in(const Person *person, const Site *site, const char *area)
{
    return g_build_filename(site_find_area(site, area)->path, person->name, NULL);
}

/* nss-systemd finds a record by name through its file, and by id through a link to it. */
static gboolean write_record(const Person *person, const char *kind, const json_t *record,
                             GError **error)
{
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    g_autofree char *by_name = g_strdup_printf(USERDB "/%s.%s", person->name, kind);
    g_autofree char *by_id = g_strdup_printf(USERDB "/%u.%s", person->uid, kind);
    return files_write(by_name, text, 0644, error) && files_link(by_name, by_id, error);
}

gboolean person_publish(const Person *person, const Site *site, GError **error)
{
    g_autofree char *home = directory_in(person, site, "home");
    json_int_t id = person->uid;
    g_autoptr(json_t) user =
        json_pack("{ss sI sI ss ss ss}", "userName", person->name, "uid", id, "gid", id,
                  "homeDirectory", home, "shell", "/bin/bash", "disposition", "regular");
    g_autoptr(json_t) group = json_pack("{ss sI}", "groupName", person->name, "gid", id);
    return write_record(person, "group", group, error) && write_record(person, "user", user, error);
}

gboolean person_make_directories(const Person *person, const Site *site, GError **error)
{
    for (const char *const *area = WORDS("home", "scratch"); *area; area++) {
        g_autofree char *path = directory_in(person, site, *area);
        if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
            !files_make_dir(path, 0700, person->name, error))
            return FALSE;
    }
    return TRUE;
}
