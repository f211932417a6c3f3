#include "lib/gpu/xid.h"

#include "lib/base/files.h"
#include "lib/base/json_objects.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/gpu/gpu_checks.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* The log is a ring, so the last record of each device and code is kept here until the next boot.
 */
#define FOUND_DIR "/run/tarn/xids"
#define FORGIVEN_DIR "/run/tarn/xids-forgiven"
/* An older tarn keeps one error for the whole machine, as its record's number and a message. */
#define OLD_FOUND_FILE "/run/tarn/xid"
#define OLD_FORGIVEN_FILE "/run/tarn/xid-forgiven"
#define RECORD_MAX 16384
#define RECOVERY_ACTION 154
#define FIRST_NVLINK5 144
#define LAST_NVLINK5 150
#define REMEDY                                                                                     \
    "reboot it ('tarn node reboot --when-idle'), or reset the GPU and run 'tarn node resume'"

typedef struct {
    guint code;
    XidScope scope;
    const char *meaning;
} XidMeaning;

/* These are the errors for which NVIDIA's Xid catalogue asks for a reset or a reboot. */
static const XidMeaning errors[] = {
    {46, XID_GPU, "it stopped processing"},
    {48, XID_GPU, "a double-bit ECC error"},
    {62, XID_GPU, "its microcontroller halted"},
    {64, XID_GPU, "a bad memory row could not be replaced"},
    {74, XID_NODE, "an NVLink error"},
    {79, XID_NODE, "it fell off the bus"},
    {95, XID_GPU, "an uncontained ECC error"},
    {109, XID_GPU, "a context switch timed out"},
    {110, XID_GPU, "a security fault"},
    {119, XID_GPU, "its firmware timed out"},
    {120, XID_GPU, "a firmware error"},
    {136, XID_NODE, "an NVLink failed to train"},
    {140, XID_GPU, "an unrecovered ECC error"},
    {143, XID_GPU, "it failed to start"},
    {155, XID_NODE, "an NVLink went down"},
    {156, XID_GPU, "a part of it was retired"},
    {158, XID_GPU, "a fatal timeout"},
    {0, XID_HARMLESS, ""},
};

/* Xid 154 names one of these actions, which are those of nvmlDeviceGpuRecoveryAction_t. */
static const XidMeaning actions[] = {
    {1, XID_GPU, "it needs a reset"},
    {2, XID_NODE, "the machine needs a reboot"},
    {3, XID_NODE, "traffic between the GPUs must stop"},
    {4, XID_GPU, "it needs a reset"},
    {0, XID_HARMLESS, ""},
};

static XidMeaning look_up(const XidMeaning *table, guint64 code)
{
    while (table->code && table->code != code)
        table++;
    return *table;
}

/* DETAIL is what follows the code. It may start with a program's name, which its owner chooses, so
 * only a word in the driver's own place counts. */
static XidMeaning judge(gboolean is_of_switch, guint code, const char *detail)
{
    if (is_of_switch && g_str_has_prefix(detail, " Fatal"))
        return (XidMeaning){code, XID_SWITCH, "a fatal error"};
    if (is_of_switch)
        return look_up(errors, 0);
    if (code >= FIRST_NVLINK5 && code <= LAST_NVLINK5 && text_matches(detail, " Fatal +XC\\d"))
        return (XidMeaning){code, XID_NODE, "a fatal NVLink error"};
    const char *action = g_strrstr(detail, " to 0x");
    if (code == RECOVERY_ACTION && action)
        return look_up(actions, g_ascii_strtoull(action + strlen(" to 0x"), NULL, 16));
    return look_up(errors, code);
}

gboolean xid_parse(const char *record, Xid *xid)
{
    enum {
        SEQUENCE = 1,
        SOURCE,
        ADDRESS,
        CODE,
        DETAIL
    };
    if (!strstr(record, "Xid"))
        return FALSE;
    g_auto(GStrv) parts =
        g_regex_split_simple("^[0-7],(\\d+),[^;]*;(NVRM: |nvidia-nvswitch\\d+: S)Xid "
                             "\\((?:PCI:)?([[:xdigit:]:.]+)[^)]*\\): (\\d+),",
                             record, G_REGEX_RAW, 0);
    if (g_strv_length(parts) <= DETAIL)
        return FALSE;
    guint code = text_number(parts[CODE]);
    XidMeaning meaning = judge(g_str_has_suffix(parts[SOURCE], "S"), code, parts[DETAIL]);
    *xid = (Xid){.sequence = text_number(parts[SEQUENCE]),
                 .code = code,
                 .scope = meaning.scope,
                 .meaning = meaning.meaning};
    g_strlcpy(xid->address, parts[ADDRESS], sizeof xid->address);
    return TRUE;
}

/* Returns the last record of each device and code that matters, by the name of its file. */
static json_t *read_log(FILE *log)
{
    json_t *last = json_object();
    char line[RECORD_MAX];
    while (fgets(line, sizeof line, log)) {
        Xid xid;
        /* A later Xid 154 may withdraw an earlier one. */
        if (!xid_parse(line, &xid) || (xid.scope == XID_HARMLESS && xid.code != RECOVERY_ACTION))
            continue;
        g_autofree char *name = g_strdup_printf("%s-%03u", xid.address, xid.code);
        json_object_set_new(last, name, object_from_bytes(line));
    }
    return last;
}

/* A read fails unless a whole record fits in BUFFER. */
static FILE *open_log(char buffer[RECORD_MAX])
{
    int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *log = fd < 0 ? NULL : fdopen(fd, "r");
    if (log)
        setvbuf(log, buffer, _IOFBF, RECORD_MAX);
    return log;
}

GArray *xid_list_after(guint64 sequence)
{
    char buffer[RECORD_MAX];
    FILE *log = open_log(buffer);
    if (!log)
        return NULL;
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Xid));
    char line[RECORD_MAX];
    while (fgets(line, sizeof line, log)) {
        Xid xid;
        const char *number = strchr(line, ',');
        if (number && (guint64)text_number(number + 1) > sequence && xid_parse(line, &xid))
            g_array_append_val(found, xid);
    }
    fclose(log);
    return found;
}

static void scan(void)
{
    char buffer[RECORD_MAX];
    FILE *log = open_log(buffer);
    if (!log)
        return;
    g_autoptr(json_t) last = read_log(log);
    fclose(log);
    const char *name = NULL;
    json_t *record = NULL;
    json_object_foreach (last, name, record) {
        g_autofree char *path = g_build_filename(FOUND_DIR, name, NULL);
        files_update(path, json_string_value(record), 0644, NULL, NULL);
    }
}

static guint64 leading_number(const char *path)
{
    g_autofree char *text = files_peek(path);
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static gboolean read_record(const char *directory, const char *name, Xid *xid)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *record = files_peek(path);
    return record && xid_parse(record, xid);
}

static gboolean is_forgiven(const char *name, const Xid *xid)
{
    Xid forgiven;
    if (read_record(FORGIVEN_DIR, name, &forgiven) && xid->sequence <= forgiven.sequence)
        return TRUE;
    return xid->sequence <= leading_number(OLD_FORGIVEN_FILE);
}

/* Returns TRUE if XID takes one GPU out of service, and the node can go on without that. */
static gboolean spares_other_gpus(const Xid *xid)
{
    return xid->scope == XID_GPU && !gpu_check_has_nvswitch();
}

static void add_fault(const Xid *xid, GPtrArray *faults)
{
    if (xid->scope == XID_SWITCH) {
        faults_add(faults, "gpu-xid", "reboot it ('tarn node reboot --when-idle')",
                   "the NVSwitch at PCI:%s reported SXid %u: %s", xid->address, xid->code,
                   xid->meaning);
        return;
    }
    g_autofree char *subject = g_strconcat("the GPU at PCI:", xid->address, NULL);
    g_autofree char *predicate = g_strdup_printf("reported Xid %u: %s", xid->code, xid->meaning);
    faults_add_gpu(faults, "gpu-xid", REMEDY,
                   &(FaultyGpu){xid->address, subject, spares_other_gpus(xid)}, predicate);
}

void xid_check(GPtrArray *faults)
{
    scan();
    g_autoptr(GPtrArray) names = files_list(FOUND_DIR);
    for (const char *const *name = words_of(names); *name; name++) {
        Xid xid;
        if (read_record(FOUND_DIR, *name, &xid) && xid.scope != XID_HARMLESS &&
            !is_forgiven(*name, &xid))
            add_fault(&xid, faults);
    }
    g_autofree char *old = files_peek(OLD_FOUND_FILE);
    if (old && strchr(old, ' ') &&
        leading_number(OLD_FOUND_FILE) > leading_number(OLD_FORGIVEN_FILE))
        faults_add(faults, "gpu-xid", REMEDY, "%s", strchr(old, ' ') + 1);
}

void xid_dismiss(const char *bus_id)
{
    scan();
    g_autoptr(GPtrArray) names = files_list(FOUND_DIR);
    for (const char *const *name = words_of(names); *name; name++) {
        if (bus_id && g_ascii_strncasecmp(bus_id, *name, strcspn(*name, "-")) != 0)
            continue;
        Xid xid;
        if (!bus_id && read_record(FOUND_DIR, *name, &xid) && spares_other_gpus(&xid))
            continue;
        g_autofree char *found = g_build_filename(FOUND_DIR, *name, NULL);
        g_autofree char *forgiven = g_build_filename(FORGIVEN_DIR, *name, NULL);
        g_autofree char *record = files_peek(found);
        if (record)
            files_write(forgiven, record, 0644, NULL);
    }
    if (!bus_id)
        files_copy(OLD_FOUND_FILE, OLD_FORGIVEN_FILE, 0644, NULL);
}
