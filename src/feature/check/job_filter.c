#include "feature/check/job_filter.h"

#include "feature/check/precompiled_lua.h"
#include "lib/base/duration.h"
#include "lib/base/luajson.h"
#include "lib/base/reader.h"
#include "lib/base/share.h"
#include "lib/base/words.h"
#include "lib/render/render.h"

#include <lauxlib.h>
#include <lualib.h>
#include <string.h>

#define GARBAGE_KILOBYTES (32 << 10)

struct Filter {
    CheckContext *check_context;
    lua_State *lua;
};

static int load_file(lua_State *lua)
{
    const CheckContext *check_context = lua_touserdata(lua, lua_upvalueindex(1));
    const char *path = lua_tostring(lua, 1);
    for (const PrecompiledLua *file = precompiled_lua; file->path; file++) {
        if (g_str_equal(file->path, path)) {
            luaL_loadbuffer(lua, file->bytecode, file->length, path);
            return 1;
        }
    }
    g_autofree char *source = g_strconcat("slurm", path, NULL);
    g_autofree char *name = g_strconcat("@", path, NULL);
    g_autofree char *table = g_str_equal(path, "/partitions.lua")
                                 ? render_policy(check_context->site, check_context->machine)
                                 : NULL;
    const char *text = table ? table : share_text(source);
    luaL_loadbuffer(lua, text, strlen(text), name);
    return 1;
}

Filter *job_filter_new(CheckContext *check_context)
{
    Filter *filter = g_new(Filter, 1);
    lua_State *lua = luaL_newstate();
    *filter = (Filter){check_context, lua};
    /* Nothing that the filter loads is garbage, so collection waits for job_filter_run(). */
    lua_gc(lua, LUA_GCSTOP, 0);
    luaL_openlibs(lua);
    lua_pushlightuserdata(lua, check_context);
    lua_pushcclosure(lua, load_file, 1);
    lua_setglobal(lua, "load_file");
    if (luaL_dostring(lua, "load_file('/in_check.lua')()"))
        g_error("%s", lua_tostring(lua, -1));
    return filter;
}

void job_filter_free(Filter *filter)
{
    lua_close(filter->lua);
    g_free(filter);
}

/* Describes the site's partitions to the filter, which needs them only for notices about
 * bookings. */
static json_t *describe_partitions(const Site *site)
{
    json_t *partitions = json_object();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        g_autofree char *nodes = site_hostlist(site_partition_nodes(site, partition));
        json_object_set_new(partitions, partition->name,
                            json_pack("{ss si}", "nodes", nodes, "default_time",
                                      (int)(partition->default_time.value / DURATION_MINUTE)));
    }
    return partitions;
}

json_t *job_filter_run(Filter *filter, const json_t *job)
{
    CheckContext *check_context = filter->check_context;
    const json_t *reservations = NULL;
    const json_t *budgets = NULL;
    if (!check_context->precedes_submission) {
        reservations = check_context_reservations(check_context);
        budgets = check_context_ask_accountd(check_context, "project balances");
    }
    g_autoptr(json_t) known =
        json_pack("{sO? sO? so?}", "reservations", reservations, "budgets", budgets, "partitions",
                  json_object_size(reservations) ? describe_partitions(check_context->site) : NULL);
    /* Just before a submission, counting the caller's jobs is worth its time only for an array. */
    if (!check_context->precedes_submission || json_object_get(job, "array_inx"))
        json_object_set(known, "backlog", (json_t *)check_context_backlog(check_context));
    const char *user =
        json_object_get(job, "user_name") ? object_text(job, "user_name") : g_get_user_name();
    g_autofree char *project = g_ascii_strdown(
        object_text(job, json_object_get(job, "account") ? "account" : "default_account"), -1);
    json_object_set_new(known, "limits", check_context_limits(check_context, user, project));
    json_object_set_new(known, "in_portal", json_boolean(reader_is_in_portal()));
    if (lua_gc(filter->lua, LUA_GCCOUNT, 0) > GARBAGE_KILOBYTES)
        lua_gc(filter->lua, LUA_GCRESTART, 0);
    lua_getglobal(filter->lua, "submit");
    luajson_push(filter->lua, job);
    luajson_push(filter->lua, known);
    lua_pcall(filter->lua, 2, 1, 0);
    return luajson_pop(filter->lua);
}

GPtrArray *job_filter_features(Filter *filter)
{
    lua_getglobal(filter->lua, "features");
    g_autoptr(json_t) features = luajson_pop(filter->lua);
    return words_split(json_string_value(features), " ");
}
