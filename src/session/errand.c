/* Running a program as the user. */
#include "base/run.h"
#include "base/share.h"
#include "base/words.h"
#include "session/parts.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void prepare(gpointer complaints)
{
    signal(SIGPIPE, SIG_DFL);
    dup2(GPOINTER_TO_INT(complaints), STDERR_FILENO);
}

static char *text_in(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

char **errand_environment(const Instance *instance)
{
    return g_environ_setenv(session_environment(instance), "LOGIN",
                            instance->target->owner ? "" : "-l", TRUE);
}

GPtrArray *errand_login_words(const char *directory)
{
    GPtrArray *argv = words_new();
    words_extend(argv, WORDS("sh", "-c", share_text("portal/in-login"), "in-login", directory));
    return argv;
}

gboolean errand_run(const Instance *instance, const Errand *errand, GError **error)
{
    g_autoptr(GPtrArray) argv =
        errand->directory ? errand_login_words(errand->directory) : words_new();
    g_auto(GStrv) env = errand_environment(instance);
    gboolean is_tarn = g_str_equal(errand->argv[0], "tarn");
    if (is_tarn) {
        g_ptr_array_add(argv, target_path(instance->target, TARGET_BIN "/tarn"));
        words_add(argv, "--state=%s", instance->state);
    }
    words_extend(argv, errand->argv + is_tarn);
    files_autoclose int output = memfd_create("output", MFD_CLOEXEC);
    files_autoclose int complaints = memfd_create("complaints", MFD_CLOEXEC);
    g_autoptr(GError) failure = NULL;
    Run run = {.argv = words_of(argv),
               .env = env,
               .input = errand->input,
               .timeout = errand->timeout,
               .sink = output,
               .setup = prepare,
               .setup_data = GINT_TO_POINTER(complaints)};
    gboolean is_done = run_to_end(&run, NULL, &failure);
    g_autofree char *printed = text_in(output);
    g_autofree char *said = g_strchomp(text_in(complaints));
    const char *reason = *said ? said : printed;
    if (!is_done)
        error_fail(error, "%s",
                   !*reason ? failure->message
                            : reason + (g_str_has_prefix(reason, "tarn: ") ? strlen("tarn: ") : 0));
    if (errand->output)
        *errand->output = g_steal_pointer(&printed);
    if (errand->complaints)
        *errand->complaints = g_steal_pointer(&said);
    return is_done;
}

json_t *errand_ask(const Instance *instance, const Errand *errand, GError **error)
{
    g_autofree char *printed = NULL;
    g_autoptr(GError) failure = NULL;
    Errand own = *errand;
    own.output = &printed;
    errand_run(instance, &own, &failure);
    json_t *answer = json_loads(printed, 0, NULL);
    if (!answer || (failure && !json_array_size(answer)))
        error_fail(error, "%s", failure ? failure->message : "the answer was malformed");
    if (*error)
        g_clear_pointer(&answer, json_decref);
    return answer;
}
