#include "host/homes.h"

#include "base/error.h"
#include "base/words.h"
#include "host/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define SKELETON "/etc/skel"

static void furnish(int directory, const char *skeleton, uid_t uid, gid_t gid)
{
    g_autoptr(GPtrArray) names = files_list(skeleton);
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *path = g_build_filename(skeleton, *name, NULL);
        files_autoclose int from = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        struct stat status;
        if (from < 0 || fstat(from, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        files_autoclose int to = openat(directory, *name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                        status.st_mode & 0755);
        if (to >= 0 && (sendfile(to, from, NULL, status.st_size) < 0 || fchown(to, uid, gid) < 0))
            unlinkat(directory, *name, 0);
    }
}

gboolean homes_make(const char *area, const char *name, uid_t uid, gid_t gid, mode_t mode,
                    const char *skeleton, GError **error)
{
    g_autofree char *path = g_build_filename(area, name, NULL);
    struct stat status;
    if (lstat(path, &status) == 0)
        return TRUE;
    g_autofree char *draft = g_strdup_printf("%s/.tarn-XXXXXX", area);
    files_autoclose int directory =
        g_mkdtemp(draft) ? open(draft, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (directory < 0)
        return error_errno(error, "cannot make %s", path);
    if (skeleton)
        furnish(directory, skeleton, uid, gid);
    if (fchown(directory, uid, gid) == 0 && fchmod(directory, mode) == 0 &&
        rename(draft, path) == 0)
        return TRUE;
    error_errno(error, "cannot make %s for its owner", path);
    files_remove_tree(draft, NULL);
    return FALSE;
}

/* The area's path, if the site has it and it is mounted. */
static const char *ready_area(const Site *site, const Target *target, const char *name)
{
    const StorageArea *area = site_find_area(site, name);
    return area && mounts_state(area, target) == AREA_READY ? area->path : NULL;
}

static void make_for_people(const json_t *census, const char *area, gboolean is_home,
                            GError **error)
{
    const char *name = NULL;
    json_t *person = NULL;
    json_object_foreach (census_people(census), name, person)
        if (!homes_make(area, name, object_number(person, "uid"), object_number(person, "gid"),
                        0700, is_home && !census_is_kind(person, "local") ? SKELETON : NULL, error))
            return;
}

/* A course's leader writes and its students read. All of another project's members write. */
static void make_for_projects(const json_t *census, const char *area, gboolean for_courses,
                              GError **error)
{
    const char *name = NULL;
    json_t *project = NULL;
    json_object_foreach (census_projects(census), name, project) {
        const json_t *leader =
            for_courses ? census_person(census, object_text(project, "leader")) : NULL;
        if (object_flag(project, "open") && object_flag(project, "course") == for_courses &&
            !homes_make(area, name, object_number(leader, "uid"), object_number(project, "gid"),
                        for_courses ? 02750 : 02770, NULL, error))
            return;
    }
}

void homes_update(const json_t *census, const Site *site, const Target *target, GPtrArray *notes)
{
    for (const char *const *name = WORDS("home", "scratch", "class", "project", "depot"); *name;
         name++) {
        const char *area = ready_area(site, target, *name);
        g_autoptr(GError) error = NULL;
        if (area && g_strv_contains(WORDS("home", "scratch"), *name))
            make_for_people(census, area, g_str_equal(*name, "home"), &error);
        else if (area)
            make_for_projects(census, area, g_str_equal(*name, "class"), &error);
        if (error)
            words_add(notes, "%s; make people's directories on the file server", error->message);
    }
}
