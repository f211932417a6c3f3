#include "lib/site/site_load.h"

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/site/section_hooks.h"
#include "lib/site/section_packages.h"
#include "lib/site/section_slurm.h"
#include "lib/site/sections.h"

#include <stdio.h>

#define PROJECTS_MAX 5000

/* Returns the text of KEY on one line, or NULL. */
static char *read_project_text(Section *section, const char *key, guint limit)
{
    const Value *value = section_get(section, key);
    const char *text = field_text(value, "Computer vision", section->findings);
    if (!text)
        return NULL;
    if (!text_is_prose(text, limit)) {
        g_autofree char *remedy = g_strdup_printf("write up to %u characters", limit);
        findings_add(section->findings, value->place, remedy,
                     "the %s is too long, or has control characters", key);
        return NULL;
    }
    g_autoptr(GPtrArray) words = words_split(text, " \t\r\n");
    return words_join(words, " ");
}

static void read_project(Site *site, GHashTable *seen, const Value *key, const Value *settings,
                         Findings *findings)
{
    g_autofree char *name = field_name(key, findings);
    g_auto(Section) section = section_open(settings, "projects.*", "a project", findings);
    Amount share = section_amount(&section, "share");
    g_autofree char *renamed_from = field_name(section_get(&section, "renamed_from"), findings);
    g_autofree char *title = read_project_text(&section, "title", SITE_MAX_TITLE);
    g_autofree char *description = read_project_text(&section, "description", SITE_MAX_DESCRIPTION);
    static const char *const ways[] = {"unlisted", "open", "with-code"};
    const Value *requests = section_get(&section, "requests");
    guint way =
        requests ? field_choice(requests, section_schema(&section, "requests"), findings) : 0;
    if (!name)
        return;
    Project *project = site_add_project(site, name);
    project->title = g_steal_pointer(&title);
    project->description = g_steal_pointer(&description);
    project->requests = requests ? ways[way] : NULL;
    project->renamed_from = g_steal_pointer(&renamed_from);
    project->share = share.value;
    if (!g_hash_table_add(seen, project->name))
        findings_add(findings, key->place, "keep one of them", "project '%s' is given twice", name);
}

/* VALUE is either a list of names, or a map from names to settings. */
static void read_projects(Site *site, const Value *value, Findings *findings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = field_names(value, "projects", PROJECTS_MAX, findings);
    for (guint i = 0; i < names->len; i++)
        read_project(site, seen, names->pdata[i], field_settings(value, i), findings);
    if (!site->projects->len)
        site_add_project(site, schema_key("", "projects")->default_text);
}

static void read_site(Site *site, const Value *root, Findings *findings)
{
    g_auto(Section) section = section_open(root, "", "the site file", findings);
    const Value *version = section_need(&section, "version", G_STRINGIFY(SITE_VERSION));
    if (version && field_count(version, 1, G_MAXINT, findings).value > SITE_VERSION)
        findings_add(findings, version->place,
                     "write 'version: " G_STRINGIFY(SITE_VERSION) "', or use a newer tarn",
                     "this tarn does not know version %s", version->text);
    site->name = field_name(section_need(&section, "name", "lab"), findings);
    sections_read_head(site, section_get(&section, "head"), findings);
    sections_read_nodes(site, section_need(&section, "nodes", "{gpu1: {cores: 16, memory: 64 GB}}"),
                        findings);
    sections_read_login(site, section_get(&section, "login"), findings);
    read_projects(site, section_get(&section, "projects"), findings);
    sections_read_people(site, section_get(&section, "people"), findings);
    sections_read_mail(&site->mail, section_get(&section, "mail"), findings);
    sections_read_reports(&site->reports, section_get(&section, "reports"), findings);
    sections_read_scheduling(site, section_get(&section, "scheduling"), findings);
    sections_read_storage(site, section_get(&section, "storage"), findings);
    sections_read_backup(site, section_get(&section, "backup"), findings);
    sections_read_software(site, section_get(&section, "software"), findings);
    section_packages_read(site->packages, section_get(&section, "packages"), findings);
    sections_read_network(site, section_get(&section, "network"), findings);
    sections_read_portal(site, section_get(&section, "portal"), findings);
    sections_read_guide(&site->guide, section_get(&section, "guide"), findings);
    section_hooks_read(site, section_get(&section, "hooks"), findings);
    extras_read(site, section_get(&section, "slurm"), findings);
}

Site *site_parse(const char *bytes, gsize length, Findings *findings)
{
    g_autoptr(Document) document = document_parse(bytes, length, findings);
    if (!document)
        return NULL;
    if (document->root->kind == VALUE_EMPTY) {
        findings_add(findings, (Place){0}, "start one with 'tarn init'", "the site file is empty");
        return NULL;
    }
    g_autoptr(Site) site = site_new();
    site->text = g_strdup(findings->text);
    read_site(site, document->root, findings);
    sections_check_limits(site, findings);
    return findings->count ? NULL : g_steal_pointer(&site);
}

GBytes *site_read(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autofree char *bytes = g_malloc(DOCUMENT_MAX_BYTES + 1);
    gsize length = fread(bytes, 1, DOCUMENT_MAX_BYTES + 1, file);
    if (ferror(file)) {
        error_errno(error, "cannot read %s", path);
        fclose(file);
        return NULL;
    }
    fclose(file);
    return g_bytes_new_take(g_steal_pointer(&bytes), length);
}

Site *site_load(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = site_read(path, error);
    if (!bytes)
        return NULL;
    g_autoptr(Findings) findings = findings_new(path);
    Site *site = site_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), findings);
    if (!site)
        findings_fail(findings, "the site file", error);
    return site;
}
