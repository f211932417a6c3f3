#include "lib/host/command_links.h"

#include "lib/base/files.h"
#include "lib/base/words.h"
#include "lib/state/programs.h"

#include <errno.h>
#include <unistd.h>

#define LINKS "/usr/local/bin"

static void link_if_free(const char *program, const char *name)
{
    g_autofree char *link = g_build_filename(LINKS, name, NULL);
    if (symlink(program, link) < 0 && errno != EEXIST)
        g_printerr("tarn: cannot make %s: %s\n", link, g_strerror(errno));
}

/* The package has put tarn's own commands in /usr/bin, and the tarball has not. Another
 * package's seff or sq may be there too. */
static void link_own(const Machine *machine)
{
    for (const char *const *name = WORDS("tarn", PROGRAM_ALIASES, PROGRAM_COMMON_NAMES); *name;
         name++) {
        g_autofree char *packaged = g_build_filename("/usr/bin", *name, NULL);
        g_autofree char *program = g_build_filename(machine->root, STATE_BIN, *name, NULL);
        g_autofree char *link = g_build_filename(LINKS, *name, NULL);
        g_autofree char *linked = g_file_read_link(link, NULL);
        if (access(packaged, F_OK) < 0)
            link_if_free(program, *name);
        else if (g_strcmp0(linked, program) == 0)
            unlink(link);
    }
}

void command_links_link(const Machine *machine)
{
    g_autofree char *directory = machine_path(machine, STATE_RUNTIME "/bin");
    g_autoptr(GPtrArray) names = files_list(directory);
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *program = g_build_filename(directory, *name, NULL);
        link_if_free(program, *name);
    }
    link_own(machine);
}

void command_links_unlink(const Machine *machine)
{
    g_autofree char *run = machine_path(machine, STATE_RUN "/");
    g_autoptr(GPtrArray) links = files_match(LINKS "/*");
    for (const char *const *link = words_of(links); *link; link++) {
        g_autofree char *program = g_file_read_link(*link, NULL);
        if (program && g_str_has_prefix(program, run))
            unlink(*link);
    }
}
