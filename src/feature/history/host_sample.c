#include "feature/history/host_sample.h"

#include "lib/base/text.h"
#include "lib/base/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SECTOR 512
#define KIB 1024

/* These are the places of the fields in a line of each file. */
enum {
    STAT_IDLE = 4,
    STAT_IO_WAIT = 5,
    STAT_STEAL = 8,
    DISK_NAME = 2,
    DISK_READ = 5,
    DISK_WRITTEN = 9,
    NETWORK_RECEIVED = 1,
    NETWORK_SENT = 9,
};

static GPtrArray *read_lines(const char *root, const char *file)
{
    g_autofree char *path = g_strconcat(root, file, NULL);
    g_autofree char *text = files_peek(path);
    return words_split(text, "\n");
}

static void count(json_t *counters, const char *key, const char *number, gint64 unit)
{
    json_object_set_new(counters, key,
                        json_integer(object_number(counters, key) + text_number(number) * unit));
}

static void count_ticks(json_t *counters, const char *root)
{
    g_autoptr(GPtrArray) lines = read_lines(root, "/proc/stat");
    g_autoptr(GPtrArray) fields = words_split(*words_of(lines), " ");
    for (guint i = 1; i < fields->len && i <= STAT_STEAL; i++) {
        count(counters, "ticks", fields->pdata[i], 1);
        count(counters, "busy", fields->pdata[i], i != STAT_IDLE && i != STAT_IO_WAIT);
    }
}

/* Only a piece of hardware has a device. Whatever is built on one would count its bytes again. */
static gboolean is_hardware(const char *root, const char *class, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/sys/%s/%s/device", root, class, name);
    return access(path, F_OK) == 0;
}

/* A path to an NVMe namespace, such as nvme0c0n1, repeats the namespace's own counts. */
static void count_disks(json_t *counters, const char *root)
{
    g_autoptr(GPtrArray) lines = read_lines(root, "/proc/diskstats");
    for (const char *const *line = words_of(lines); *line; line++) {
        g_autoptr(GPtrArray) fields = words_split(*line, " ");
        if (fields->len <= DISK_WRITTEN || !is_hardware(root, "block", fields->pdata[DISK_NAME]) ||
            text_matches(fields->pdata[DISK_NAME], "^nvme\\d+c"))
            continue;
        count(counters, "disk_read", fields->pdata[DISK_READ], SECTOR);
        count(counters, "disk_written", fields->pdata[DISK_WRITTEN], SECTOR);
    }
}

static void count_network(json_t *counters, const char *root, gboolean only_hardware)
{
    g_autoptr(GPtrArray) lines = read_lines(root, "/proc/net/dev");
    for (const char *const *line = words_of(lines); *line; line++) {
        g_autoptr(GPtrArray) fields = words_split(*line, " :");
        if (!strchr(*line, ':') || fields->len <= NETWORK_SENT ||
            g_str_equal(fields->pdata[0], "lo"))
            continue;
        if (only_hardware && !is_hardware(root, "class/net", fields->pdata[0]))
            continue;
        count(counters, "received", fields->pdata[NETWORK_RECEIVED], 1);
        count(counters, "sent", fields->pdata[NETWORK_SENT], 1);
    }
}

/* Returns by how much the counter KEY has grown, or -1 if that is not known. */
static gint64 growth_of(const json_t *before, const json_t *now, const char *key)
{
    if (!json_object_get(before, key) || !json_object_get(now, key))
        return -1;
    return MAX(object_number(now, key) - object_number(before, key), -1);
}

static void add_rates(const Round *round, const json_t *before, const json_t *now)
{
    gint64 ticks = growth_of(before, now, "ticks");
    gint64 busy = growth_of(before, now, "busy");
    if (ticks > 0 && busy >= 0)
        json_object_set_new(
            round->sample, "cpu",
            json_real(rint(1600.0 * (double)MIN(busy, ticks) / (double)ticks) / 16));
    for (const char *const *key = WORDS("disk_read", "disk_written", "received", "sent"); *key;
         key++) {
        gint64 bytes = growth_of(before, now, *key);
        if (bytes >= 0)
            json_object_set_new(round->sample, *key,
                                json_integer(llround((double)bytes / round->elapsed)));
    }
}

static void add_memory(const Round *round, const char *root)
{
    g_autoptr(json_t) sizes = json_object();
    g_autoptr(GPtrArray) lines = read_lines(root, "/proc/meminfo");
    for (const char *const *line = words_of(lines); *line; line++) {
        g_autoptr(GPtrArray) fields = words_split(*line, " :");
        if (fields->len > 1 && g_str_has_prefix(*line, "Mem"))
            count(sizes, fields->pdata[0], fields->pdata[1], KIB);
    }
    if (!json_object_get(sizes, "MemAvailable"))
        return;
    gint64 total = object_number(sizes, "MemTotal");
    json_object_set_new(round->sample, "memory_size", json_integer(total));
    json_object_set_new(round->sample, "memory",
                        json_integer(total - object_number(sizes, "MemAvailable")));
}

/* Returns the topmost directory above PATH that is on the same file system, or NULL. */
static char *find_mount_point(const char *path)
{
    struct stat own, above;
    char *point = realpath(path, NULL);
    while (point && !g_str_equal(point, "/") && stat(point, &own) == 0) {
        g_autofree char *parent = g_path_get_dirname(point);
        if (stat(parent, &above) < 0 || above.st_dev != own.st_dev)
            break;
        g_free(point);
        point = g_steal_pointer(&parent);
    }
    return point;
}

static void add_disks(const Round *round)
{
    const Machine *machine = round->instance->machine;
    g_autoptr(json_t) seen = json_object();
    for (const char *const *path = WORDS("/", round->instance->dir, machine->job_dirs); *path;
         path++) {
        g_autofree char *point = find_mount_point(*path);
        struct stat status;
        struct statvfs disk;
        if (!point || stat(point, &status) < 0 || statvfs(point, &disk) < 0 || !disk.f_blocks)
            continue;
        g_autofree char *device = g_strdup_printf("%" G_GUINT64_FORMAT, (guint64)status.st_dev);
        if (json_object_get(seen, device))
            continue;
        json_object_set_new(seen, device, json_true());
        json_object_set_new(
            object_child(round->sample, "disks"), point,
            round_describe_space(disk.f_frsize, disk.f_blocks, disk.f_bfree, disk.f_bavail));
    }
}

void host_sample_take(const Round *round, const char *root)
{
    json_t *counters = json_object();
    count_ticks(counters, root);
    count_disks(counters, root);
    count_network(counters, root, TRUE);
    /* A container has only virtual interfaces. */
    if (!json_object_get(counters, "sent"))
        count_network(counters, root, FALSE);
    if (round->elapsed > 0)
        add_rates(round, json_object_get(round->state, "host"), counters);
    json_object_set_new(round->state, "host", counters);
    add_memory(round, root);
    add_disks(round);
}
