/* This rule finds programs that were built for another architecture than the job's nodes have. */
#include "feature/check/rules.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILES_MAX 200

/* Returns the architecture of the program at PATH. Returns NULL if the file is not an ELF program,
 * or is in a directory of which each machine has its own copy. */
static const char *architecture_of(const char *path)
{
    static const struct {
        guint machine;
        const char *name;
    } machines[] = {{EM_X86_64, "x86_64"},
                    {EM_AARCH64, "aarch64"},
                    {EM_PPC64, "ppc64le"},
                    {EM_RISCV, "riscv64"},
                    {EM_S390, "s390x"}};
    g_autofree char *real = realpath(path, NULL);
    if (!real ||
        text_matches(real, "^/(usr|s?bin|lib\\w*|var/lib|opt|etc|snap|cvmfs|proc|sys|dev)/") ||
        !g_file_test(real, G_FILE_TEST_IS_REGULAR))
        return NULL;
    files_autoclose int fd = open(real, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Elf32_Ehdr header;
    if (read(fd, &header, sizeof header) != sizeof header)
        return NULL;
    if (memcmp(&header, "\xcf\xfa\xed\xfe", SELFMAG) == 0)
        return "macOS";
    guint machine = header.e_ident[EI_DATA] == ELFDATA2MSB ? GUINT16_FROM_BE(header.e_machine)
                                                           : GUINT16_FROM_LE(header.e_machine);
    for (guint i = 0; i < G_N_ELEMENTS(machines) && memcmp(&header, ELFMAG, SELFMAG) == 0; i++)
        if (machines[i].machine == machine)
            return machines[i].name;
    return NULL;
}

static gboolean may_build(const Command *command)
{
    return command_is(command,
                      "[cg]?make|ninja|meson|configure|cargo|go|rustc|nvcc|bazel|(ba)?sh|.*\\.sh|"
                      "\\S*(cc|\\+\\+|clang|fort(ran)?|cxx|f90)(-\\d+)?|\x01");
}

static void check_program(Check *check, const Command *command, const char *word,
                          const GPtrArray *architectures, Severity most)
{
    g_autofree char *path = body_path(command->directory, word);
    const char *built = body_is_known(path) ? architecture_of(path) : NULL;
    for (guint i = 0; built && i < architectures->len; i++) {
        const char *needed = architectures->pdata[i];
        gboolean suits_some = words_contain(architectures, built);
        if (g_str_equal(needed, built))
            continue;
        g_autofree char *remedy =
            suits_some
                ? g_strconcat("add --constraint=", built, NULL)
                : g_strdup_printf("build it again on an %s node, as in sinteractive", needed);
        check_findings_add(
            check->findings,
            MIN(command_severity(command), suits_some ? MIN(most, SEVERITY_WARNING) : most),
            "architecture", command->line,
            "%.200s is a program for %s, and %s nodes are %s, where it fails with 'Exec format "
            "error'\n%s",
            word, built, suits_some ? "some of the job's" : "the job's", needed, remedy);
    }
}

void rules_check_programs(Check *check, const Body *body, const JobRequest *request)
{
    g_autoptr(GPtrArray) architectures = rules_architectures(request);
    g_autoptr(GHashTable) mentioned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* Any earlier command, or an earlier job, might replace the program. */
    Severity most = request_text(request, "dependency") ? SEVERITY_WARNING : SEVERITY_ERROR;
    for (guint i = 0, files = 0; i < body->commands->len && files < FILES_MAX; i++) {
        const Command *command = body->commands->pdata[i];
        int at = rules_find_program(command);
        const char *word = at < 0 ? "" : command_word(command, at);
        const char *slash = strrchr(word, '/');
        /* srun also looks in the working directory, and a shell does not. */
        if ((slash || at > 0) && !g_hash_table_contains(mentioned, slash ? slash + 1 : word)) {
            files++;
            check_program(check, command, word, architectures, most);
        }
        if (may_build(command))
            return;
        if (command_is_inert(command) && !command->writes->len)
            continue;
        most = SEVERITY_WARNING;
        for (guint j = MAX(at, 0) + 1; j < command->words->len; j++)
            g_hash_table_add(mentioned, g_path_get_basename(command_word(command, j)));
    }
}
