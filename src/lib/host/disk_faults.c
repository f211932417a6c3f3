#include "lib/host/disk_faults.h"

#include "lib/base/run.h"
#include "lib/base/system_files.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <mntent.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define TIMEOUT 20
#define DISKS_MAX 256
#define NAME_MAX_LENGTH 80
/* A disk replaces a few sectors in its normal life. */
#define REPLACED_SECTORS_MAX 100

/* These are the numbers of ATA's attributes. */
enum {
    REALLOCATED = 5,
    PENDING = 197,
    UNCORRECTABLE = 198
};

/* Takes ownership of the three texts. */
static void add_fault(json_t *faults, const char *name, char *subject, char *fault, char *remedy)
{
    json_object_set_new(faults, name,
                        json_pack("{so so so}", "subject", object_from_bytes(subject), "fault",
                                  object_from_bytes(fault), "remedy", object_from_bytes(remedy)));
    g_free(subject);
    g_free(fault);
    g_free(remedy);
}

/* Numbers are read as reals, since smartctl prints some that no 64 bits hold. */
static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Makers give some numbers other meanings, which smartctl tells by their names. It also puts first
 * in "string" the part of a raw value that is the count. */
static gint64 read_attribute(const json_t *answer, int id, const char *name)
{
    const json_t *table = json_object_get(json_object_get(answer, "ata_smart_attributes"), "table");
    for (size_t i = 0; i < json_array_size(table); i++) {
        const json_t *row = json_array_get(table, i);
        if ((int)number_of(row, "id") == id && strstr(object_text(row, "name"), name))
            return text_number(object_text(json_object_get(row, "raw"), "string"));
    }
    return 0;
}

static char *find_symptom(const json_t *answer)
{
    const json_t *nvme = json_object_get(answer, "nvme_smart_health_information_log");
    gint64 unreadable = MAX(read_attribute(answer, PENDING, "Pending"),
                            read_attribute(answer, UNCORRECTABLE, "Uncorrectable"));
    double replaced = MAX((double)read_attribute(answer, REALLOCATED, "Realloc"),
                          number_of(answer, "scsi_grown_defect_list"));
    if (json_is_false(json_object_get(json_object_get(answer, "smart_status"), "passed")))
        return g_strdup("it fails its own SMART check");
    if (unreadable > 0)
        return g_strdup_printf("it cannot read %" G_GINT64_FORMAT " sector%s", unreadable,
                               words_plural(unreadable));
    if (replaced >= REPLACED_SECTORS_MAX)
        return g_strdup_printf("it has replaced %.0f bad sectors", replaced);
    if (number_of(nvme, "percentage_used") >= 100)
        return g_strdup_printf("it has had %.0f%% of the writes that it is made for",
                               number_of(nvme, "percentage_used"));
    return NULL;
}

void disk_faults_read_smart(json_t *faults, const char *device, const json_t *answer)
{
    g_autofree char *symptom = find_symptom(answer);
    if (!symptom && !json_object_get(answer, "smart_status"))
        json_object_set_new(faults, device, json_null());
    if (!symptom)
        return;
    g_autofree char *model = text_excerpt(object_text(answer, "model_name"), NAME_MAX_LENGTH);
    g_autofree char *serial = text_excerpt(object_text(answer, "serial_number"), NAME_MAX_LENGTH);
    add_fault(
        faults, device,
        g_strdup_printf("the disk %s (%s%sserial number %s)", device, model, *model ? ", " : "",
                        *serial ? serial : "unknown"),
        g_strconcat("is failing: ", symptom, NULL),
        g_strdup_printf(
            "see that its data has a backup, and replace it; 'smartctl -x %s' says more", device));
}

/* smartctl exits with a failure for a failing disk, so its output is kept apart. */
typedef struct {
    Running *running;
    int output;
} Question;

static Question ask_smartctl(char **env, const char *const *argv)
{
    int output = memfd_create("smartctl", MFD_CLOEXEC);
    Run run = {.argv = argv, .env = env, .timeout = 1, .sink = output};
    return (Question){output < 0 ? NULL : run_start(&run, NULL), output};
}

/* Waits until the monotonic time END, which all questions of one round share. */
static json_t *read_answer(Question question, gint64 end)
{
    files_autoclose int output = question.output;
    if (!question.running)
        return NULL;
    run_await(question.running, MAX(end - g_get_monotonic_time(), 0) / G_USEC_PER_SEC);
    run_finish(question.running, NULL, NULL);
    if (lseek(output, 0, SEEK_SET) < 0)
        return NULL;
    return json_loadfd(output, JSON_DECODE_INT_AS_REAL, NULL);
}

/* The disks behind one RAID controller have one name, and differ in their type. */
static char *name_disk(const json_t *device)
{
    const char *type = object_text(device, "type");
    return strchr(type, ',') ? g_strconcat(object_text(device, "name"), " -d ", type, NULL)
                             : g_strdup(object_text(device, "name"));
}

static gboolean has_program(const char *name)
{
    g_autofree char *path = system_files_program(name);
    return path != NULL;
}

gboolean disk_faults_has_smart_disks(void)
{
    g_autoptr(GPtrArray) scsi = files_match("/sys/block/sd*");
    g_autoptr(GPtrArray) nvme = files_match("/sys/block/nvme*");
    return scsi->len || nvme->len;
}

json_t *disk_faults_of_disks(void)
{
    if (!has_program("smartctl"))
        return NULL;
    g_auto(GStrv) env = run_system_environment();
    gint64 end = g_get_monotonic_time() + (gint64)TIMEOUT * G_USEC_PER_SEC;
    g_autoptr(json_t) scan =
        read_answer(ask_smartctl(env, WORDS("smartctl", "--json", "--scan")), end);
    if (!scan)
        return NULL;
    const json_t *devices = json_object_get(scan, "devices");
    Question questions[DISKS_MAX];
    size_t count = MIN(json_array_size(devices), DISKS_MAX);
    for (size_t i = 0; i < count; i++) {
        const json_t *device = json_array_get(devices, i);
        /* A scan calls a SATA disk "scsi", and smartctl finds its real type only by itself. */
        const char *type = object_text(device, "type");
        questions[i] =
            ask_smartctl(env, WORDS("smartctl", "--json", "--nocheck=standby", "--info", "--health",
                                    "--attributes", "--device", strchr(type, ',') ? type : "auto",
                                    object_text(device, "name")));
    }
    json_t *faults = json_object();
    for (size_t i = 0; i < count; i++) {
        g_autoptr(json_t) answer = read_answer(questions[i], end);
        g_autofree char *name = name_disk(json_array_get(devices, i));
        disk_faults_read_smart(faults, name, answer);
    }
    return faults;
}

/* ENTRY is an array's lines. The first lists its disks, with "(F)" after one that has failed. The
 * second has "[3/2] [U_U]" if two of three disks work. */
static void read_array(json_t *faults, const char *entry)
{
    g_autofree char *name = g_strndup(entry, strcspn(entry, " "));
    g_autoptr(GRegex) regex = g_regex_new("\\[(\\d+)/(\\d+)\\] \\[[U_]+\\]", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    gboolean is_counted = g_regex_match(regex, entry, 0, &match);
    g_autofree char *wanted = is_counted ? g_match_info_fetch(match, 1) : g_strdup("0");
    g_autofree char *working = is_counted ? g_match_info_fetch(match, 2) : g_strdup("0");
    char *fault = NULL;
    if (text_matches(entry, "^\\S+ : broken"))
        fault = g_strdup("has failed");
    else if (text_number(working) < text_number(wanted))
        fault = g_strdup_printf("is degraded: %s of its %s disks work%s", working, wanted,
                                text_number(working) == 1 ? "s" : "");
    else if (strstr(entry, "(F)"))
        fault = g_strdup("has a disk that has failed");
    if (!fault)
        return;
    add_fault(faults, name, g_strconcat("the RAID array ", name, NULL), fault,
              strstr(entry, "recovery")
                  ? g_strdup("it is being rebuilt; /proc/mdstat shows how far that is")
                  : g_strdup_printf("replace the disk that 'mdadm --detail /dev/%s' names", name));
}

json_t *disk_faults_read_mdstat(const char *text)
{
    json_t *faults = json_object();
    g_auto(GStrv) entries = g_regex_split_simple("\\n(?=\\S)", text, G_REGEX_RAW, 0);
    for (char **entry = entries; *entry; entry++)
        if (text_matches(*entry, "^md\\w+ : "))
            read_array(faults, *entry);
    return faults;
}

json_t *disk_faults_of_md(void)
{
    g_autofree char *text = files_peek("/proc/mdstat");
    return disk_faults_read_mdstat(text ? text : "");
}

json_t *disk_faults_read_zpools(const char *text)
{
    json_t *faults = json_object();
    g_autoptr(GPtrArray) lines = words_split(text, "\n");
    for (const char *const *line = words_of(lines); *line; line++) {
        const char *health = strchr(*line, '\t');
        if (!health || g_str_equal(health + 1, "ONLINE"))
            continue;
        g_autofree char *name = g_strndup(*line, health - *line);
        add_fault(faults, name, g_strconcat("the ZFS pool ", name, NULL),
                  g_strconcat("is ", health + 1, NULL),
                  g_strdup_printf("do what 'zpool status %s' says", name));
    }
    return faults;
}

json_t *disk_faults_of_zfs(void)
{
    if (!has_program("zpool"))
        return json_object();
    g_autofree char *printed = NULL;
    if (!run_system(WORDS("zpool", "list", "-H", "-o", "name,health"), TIMEOUT, &printed, NULL))
        return NULL;
    return disk_faults_read_zpools(printed);
}

static char *read_btrfs_uuid(const char *path)
{
    files_autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct btrfs_ioctl_fs_info_args info = {0};
    if (fd < 0 || ioctl(fd, BTRFS_IOC_FS_INFO, &info) < 0)
        return NULL;
    GString *uuid = g_string_new(NULL);
    for (guint i = 0; i < BTRFS_FSID_SIZE; i++)
        g_string_append_printf(uuid, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                               info.fsid[i]);
    return g_string_free(uuid, FALSE);
}

static void read_btrfs(json_t *faults, const char *path)
{
    g_autofree char *uuid = read_btrfs_uuid(path);
    if (!uuid || json_object_get(faults, uuid))
        return;
    g_autofree char *pattern = g_strdup_printf("/sys/fs/btrfs/%s/devinfo/*/missing", uuid);
    g_autoptr(GPtrArray) files = files_match(pattern);
    guint missing = 0;
    for (const char *const *file = words_of(files); *file; file++) {
        g_autofree char *value = files_peek(*file);
        missing += g_strcmp0(value, "1") == 0;
    }
    if (missing)
        add_fault(faults, uuid, g_strconcat("the btrfs file system at ", path, NULL),
                  g_strdup_printf("is degraded: it lacks %u of its %u disks", missing, files->len),
                  g_strdup("replace the disk that 'btrfs filesystem show' misses"));
}

json_t *disk_faults_of_btrfs(void)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return NULL;
    json_t *faults = json_object();
    for (const struct mntent *mount; (mount = getmntent(table));)
        if (g_str_equal(mount->mnt_type, "btrfs"))
            read_btrfs(faults, mount->mnt_dir);
    endmntent(table);
    return faults;
}
