/* This module runs a program as the user, and collects what it prints. */
#include "daemon/session/session_parts.h"
#include "lib/base/reader.h"
#include "lib/base/run.h"
#include "lib/base/share.h"
#include "lib/base/words.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void prepare_child(gpointer error_output)
{
    signal(SIGPIPE, SIG_DFL);
    dup2(GPOINTER_TO_INT(error_output), STDERR_FILENO);
}

static char *read_descriptor(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return g_strdup("");
    return text;
}

char **user_command_environment(const Instance *instance)
{
    return g_environ_setenv(session_environment(instance), "LOGIN",
                            instance->machine->platform->uses_owner_environment ? "" : "-l", TRUE);
}

GPtrArray *user_command_login_words(const char *directory)
{
    GPtrArray *argv = words_new();
    words_extend(argv, WORDS("sh", "-c", share_text("portal/in-login"), "in-login", directory));
    return argv;
}

gboolean user_command_run(const Instance *instance, const UserCommand *command, GError **error)
{
    g_autoptr(GPtrArray) argv =
        command->directory ? user_command_login_words(command->directory) : words_new();
    g_auto(GStrv) env = user_command_environment(instance);
    gboolean is_tarn = g_str_equal(command->argv[0], "tarn");
    if (is_tarn) {
        g_ptr_array_add(argv, machine_path(instance->machine, STATE_BIN "/tarn"));
        words_add(argv, "--state=%s", instance->state);
        if (reader_is_in_portal())
            words_add(argv, "--in-portal");
    }
    words_extend(argv, command->argv + is_tarn);
    files_autoclose int output = memfd_create("output", MFD_CLOEXEC);
    files_autoclose int error_output = memfd_create("complaints", MFD_CLOEXEC);
    g_autoptr(GError) failure = NULL;
    Run run = {.argv = words_of(argv),
               .env = env,
               .input = command->input,
               .timeout = command->timeout,
               .sink = output,
               .setup = prepare_child,
               .setup_data = GINT_TO_POINTER(error_output)};
    gboolean is_done = run_to_end(&run, NULL, &failure);
    g_autofree char *printed = read_descriptor(output);
    g_autofree char *error_text = g_strchomp(read_descriptor(error_output));
    const char *reason = *error_text ? error_text : printed;
    gsize prefix = g_str_has_prefix(reason, "tarn: ") ? strlen("tarn: ") : 0;
    if (!is_done)
        error_set(error, "%s", *reason ? reason + prefix : failure->message);
    if (command->output)
        *command->output = g_steal_pointer(&printed);
    if (command->error_output)
        *command->error_output = g_steal_pointer(&error_text);
    return is_done;
}

json_t *user_command_ask(const Instance *instance, const UserCommand *command, GError **error)
{
    g_autofree char *printed = NULL;
    g_autoptr(GError) failure = NULL;
    UserCommand own = *command;
    own.output = &printed;
    user_command_run(instance, &own, &failure);
    g_autoptr(json_t) answer = json_loads(printed, 0, NULL);
    if (!answer || (failure && !json_array_size(answer)))
        return http_fail(error, TARN_ERROR_FAILED, "%s",
                         failure ? failure->message : "the answer was malformed");
    return g_steal_pointer(&answer);
}
