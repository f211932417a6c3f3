/* This rule finds `module load` commands for modules that the job's nodes do not have. */
#include "feature/check/rules.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/render/modules_conf.h"

#include <string.h>
#include <unistd.h>

#define KIND "module"

typedef enum {
    FOUND_NOT,
    FOUND_PERHAPS,
    FOUND_UNBUILT, /* the site declares it, and it is not installed yet */
    FOUND_OWN,     /* one of tarn's modules, which makes no others available */
    FOUND_OTHER,
} Found;

/* These are the directories in which Lmod would look for modules on nodes of one architecture. */
typedef struct {
    Check *check;
    const char *architecture;
    GPtrArray *paths;   /* words; the first is tarn's tree */
    const char *unseen; /* a directory of modules that cannot be read here */
} ModuleSearch;

GPtrArray *rules_architectures(const JobRequest *request)
{
    GPtrArray *found = words_new();
    for (size_t i = 0; i < json_array_size(request->nodes); i++) {
        const char *features = object_text(json_array_get(request->nodes, i), "features");
        g_autofree char *first = g_strndup(features, strcspn(features, " "));
        if (!words_contain(found, first))
            words_add(found, "%s", first);
    }
    return found;
}

static void add_foreign(ModuleSearch *search, const GPtrArray *paths)
{
    for (const char *const *path = words_of(paths); *path; path++) {
        if (search->check->check_context->is_live && access(*path, R_OK) == 0)
            words_add(search->paths, "%s", *path);
        else
            search->unseen = *path;
    }
}

static void add_search_paths(ModuleSearch *search)
{
    const CheckContext *check_context = search->check->check_context;
    const Tree *tree = software_tree(&check_context->site->software, search->architecture);
    if (check_context->is_live) {
        g_autofree char *root = render_software_root(check_context->site, check_context->machine);
        words_add(search->paths, "%s/%s/" RENDER_TREE_MODULES, root, search->architecture);
        words_add(search->paths, "%s/.modules/%s", g_get_home_dir(), search->architecture);
    }
    /* A job keeps what `module use` added, unless it goes to another architecture. */
    const char *inherited = g_getenv("MODULEPATH");
    g_autoptr(GPtrArray) own = words_split(inherited, ":");
    for (guint i = 0; check_context->is_live && i < own->len; i++)
        if (g_strcmp0(check_context->machine->architecture, search->architecture) == 0 &&
            !words_contain(search->paths, own->pdata[i]) &&
            !g_str_has_suffix(own->pdata[i], STATE_SOFTWARE "/modules"))
            words_add(search->paths, "%s", words_of(own)[i]);
    if (tree)
        add_foreign(search, tree->module_paths);
    add_foreign(search, check_context->site->software.cvmfs.module_paths);
}

/* As in Lmod, 3.12 stands for 3.12.11 too. */
static gboolean starts_version(const char *start, const char *whole)
{
    return g_str_has_prefix(whole, start) && strchr(".-_", whole[strlen(start)]);
}

static Found find_declared(const ModuleSearch *search, const char *wanted, GPtrArray *names)
{
    const CheckContext *check_context = search->check->check_context;
    const GPtrArray *recipes = check_context->site->software.recipes;
    const char *slash = strchr(wanted, '/');
    g_autofree char *name = g_strndup(wanted, strcspn(wanted, "/"));
    Found found = FOUND_NOT;
    for (guint i = 0; i < recipes->len; i++) {
        const Recipe *recipe = recipes->pdata[i];
        if (!recipe_is_for(recipe, search->architecture))
            continue;
        g_ptr_array_add(names, slash ? recipe_title(recipe) : g_strdup(recipe->name));
        if (g_str_equal(recipe->name, name) &&
            (!slash || !recipe->version || g_str_equal(slash, "/default") ||
             starts_version(slash + 1, recipe->version) ||
             starts_version(recipe->version, slash + 1)))
            found =
                check_context->is_live && check_context->machine->platform->uses_outside_services
                    ? FOUND_UNBUILT
                    : FOUND_OWN;
    }
    return found;
}

/* Looks for the module WANTED in DIRECTORY. NAMES gets the modules that are there, for
 * suggestions. */
static Found find_in(const char *directory, const char *wanted, GPtrArray *names,
                     gboolean *has_name)
{
    g_autofree char *parent = g_path_get_dirname(wanted);
    g_autofree char *last = g_path_get_basename(wanted);
    g_autofree char *inner = g_build_filename(directory, parent, NULL);
    gboolean has_version = !g_str_equal(parent, ".");
    g_autoptr(GPtrArray) entries = files_list(inner);
    g_autoptr(GPtrArray) top = files_list(directory);
    Found found = words_contain(top, ".modulerc") || words_contain(top, ".modulerc.lua") ||
                          words_contain(entries, ".modulerc")
                      ? FOUND_PERHAPS
                      : FOUND_NOT;
    *has_name = *has_name || (has_version && entries->len);
    const GPtrArray *shown = entries->len ? entries : top;
    for (guint i = 0; i < shown->len; i++) {
        char *entry = shown->pdata[i];
        if (g_str_has_suffix(entry, ".lua"))
            entry[strlen(entry) - strlen(".lua")] = '\0';
        /* Core holds Lmod's own modules. */
        if (*entry != '.' && !g_str_equal(entry, "Core"))
            words_add(names, "%s%s%s", has_version && entries->len ? parent : "",
                      has_version && entries->len ? "/" : "", entry);
        if (entries->len &&
            (has_version ? starts_version(last, entry) || g_str_equal(last, "default")
                         : g_str_equal(last, entry)))
            found = FOUND_OTHER;
    }
    return found;
}

static Found find(const ModuleSearch *search, const char *wanted, GPtrArray *names)
{
    const Tree *tree =
        software_tree(&search->check->check_context->site->software, search->architecture);
    for (guint i = 0; tree && i < tree->names->len; i++) {
        const char *name = tree->names->pdata[i];
        if (g_str_has_prefix(name, wanted) && strchr("/", name[strlen(wanted)]))
            return FOUND_OWN;
        words_add(names, "%s", name);
    }
    Found found = g_str_equal(wanted, "use.own") ? FOUND_OTHER : FOUND_NOT;
    gboolean has_name = FALSE;
    for (guint i = 0; found < FOUND_OWN && i < search->paths->len; i++) {
        Found here = find_in(search->paths->pdata[i], wanted, names, &has_name);
        found = MAX(found, here == FOUND_OTHER && !i ? FOUND_OWN : here);
    }
    return found || has_name ? found : find_declared(search, wanted, names);
}

static char *explain_absence(const ModuleSearch *search, const char *wanted, const GPtrArray *names,
                             gboolean *is_sure)
{
    const Software *software = &search->check->check_context->site->software;
    const Tree *own = software_tree(software, search->architecture);
    for (guint i = 0; i < SOFTWARE_TREES; i++) {
        const Tree *tree = &software->trees[i];
        if (tree != own && words_contain(tree->names, wanted))
            return g_strdup_printf(
                "%s is the software for %s, and cannot be loaded on the job's %s "
                "nodes\n%s%s",
                wanted, tree->architecture, search->architecture,
                own && own->names->len ? "load " : "remove the line",
                own && own->names->len ? words_of(own->names)[0] : "");
    }
    *is_sure = !search->unseen;
    g_autofree char *hint = names->len ? words_suggest(wanted, words_of(names)) : NULL;
    g_autofree char *doubt =
        search->unseen ? g_strdup_printf(", unless it is in %s, which is not here", search->unseen)
                       : NULL;
    if (search->unseen && !search->check->check_context->is_live)
        return NULL;
    return g_strdup_printf("the job's %s nodes have no module '%.80s'%s\n%s", search->architecture,
                           wanted, doubt ? doubt : "",
                           hint ? hint : "'module avail' lists what there is");
}

/* Checks the loading of one module. Returns FALSE if, after it, the job may have modules that tarn
 * cannot know of. */
static gboolean check_load(const ModuleSearch *search, const Command *command, const char *wanted,
                           Severity most)
{
    if (!body_is_known(wanted) || strstr(wanted, ".."))
        return FALSE;
    g_autoptr(GPtrArray) names = words_new();
    Found found = find(search, wanted, names);
    Severity severity = MIN(command_severity(command), most);
    gboolean is_sure = TRUE;
    g_autofree char *text = found ? NULL : explain_absence(search, wanted, names, &is_sure);
    if (text)
        check_findings_add(search->check->findings,
                           is_sure ? severity : MIN(severity, SEVERITY_WARNING), KIND,
                           command->line, "%s", text);
    else if (found == FOUND_UNBUILT)
        check_findings_add(search->check->findings, MIN(severity, SEVERITY_WARNING), KIND,
                           command->line,
                           READER_ENDING("the module %.80s is not installed for %s yet\n",
                                         "an administrator sees why with 'tarn software list'",
                                         "ask for it on the page Requests"),
                           wanted, search->architecture);
    return found != FOUND_OTHER && found != FOUND_PERHAPS;
}

static gboolean check_command(const ModuleSearch *search, const Command *command, Severity most)
{
    guint at = 1;
    while (g_str_has_prefix(command_word(command, at), "-") && !command_is(command, "ml"))
        at++;
    const char *verb = command_word(command, at);
    gboolean is_short =
        command_is(command, "ml") &&
        !text_matches(verb, "^(load|add|swap|sw|switch|purge|reset|list|av(ail)?|spider|"
                            "show|help|whatis|unload|rm|del|use|unuse|restore|r|save|"
                            "try-load|key(word)?|-\\w|--.*)\\z");
    if (!is_short && !text_matches(verb, "^(load|add|swap|sw|switch)\\z"))
        return body_is_known(verb) && !text_matches(verb, "^(use|restore|r|try-.*|-.*)\\z");
    if (!is_short)
        at += *verb == 's' && *command_word(command, at + 2) ? 2 : 1;
    for (; at < command->words->len; at++) {
        g_autofree char *wanted = g_strdup(command_word(command, at));
        if (g_str_has_suffix(wanted, "/"))
            wanted[strlen(wanted) - 1] = '\0';
        if (!*wanted || *wanted == '-')
            continue;
        if (g_str_has_suffix(wanted, ".lua") || *wanted == '/')
            return FALSE;
        if (!check_load(search, command, wanted, most))
            return FALSE;
    }
    return TRUE;
}

void rules_check_modules(Check *check, const Body *body, const JobRequest *request)
{
    g_autoptr(GPtrArray) architectures = rules_architectures(request);
    if (body_assigns(body, "^(MODULEPATH|LMOD_)"))
        return;
    for (const char *const *architecture = words_of(architectures); *architecture; architecture++) {
        g_autoptr(GPtrArray) paths = words_new();
        ModuleSearch search = {check, *architecture, paths, NULL};
        gboolean has_paths = FALSE;
        /* A login shell reads the user's own files, which may add modules. */
        Severity most =
            architectures->len > 1 || check->script->is_login ? SEVERITY_WARNING : SEVERITY_ERROR;
        for (guint i = 0; i < body->commands->len; i++) {
            const Command *command = body->commands->pdata[i];
            if (!command_is(command, "module|ml") || check->findings->len >= CHECK_FINDINGS_MAX / 2)
                continue;
            if (!has_paths)
                add_search_paths(&search);
            has_paths = TRUE;
            if (!check_command(&search, command, most))
                break;
        }
    }
}
